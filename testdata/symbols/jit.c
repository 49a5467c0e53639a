// Takes 1,000 page faults in code that it generates at 0x70000000, then waits
// for its input to end. With two arguments it forks first: parent and child
// each print their id, and give the code their argument as its name unless that is empty.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "../pages.h"

#ifdef __x86_64__
static const unsigned char store_and_return[] = {0xc6, 0x07, 0x01, 0xc3};
#else
static const unsigned store_and_return[] = {0x3900001f, 0xd65f03c0};
#endif

static void name_code(const char *name) {
	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	printf("%d\n", getpid());
	FILE *map = *name ? fopen(path, "w") : 0;
	if (map) {
		fprintf(map, "70000000 10 %s\n", name);
		fclose(map);
	}
}

int main(int argc, char **argv) {
	char *code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (argc == 3)
		name_code(argv[fork() ? 1 : 2]);
	memcpy(code, store_and_return, sizeof store_and_return);
	__builtin___clear_cache(code, code + sizeof store_and_return);
	volatile char *pages = fresh_pages(1000);
	for (long i = 0; i < 1000; i++)
		((void (*)(volatile char *))code)(pages + i * page_size);
	wait(0);
	char byte;
	return read(0, &byte, 1) < 0;
}
