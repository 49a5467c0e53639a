// Runs generated code from a file that is mapped twice, and prints its own process id.
// Usage: memfd|unlinked-before|unlinked-after|kept PATH, or closed LIBRARY, which
// puts unnamed code where the function "known" of a library was before dlclose.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pages.h"

#ifdef __x86_64__
static const unsigned char code[] = {0xc6, 0x07, 0x01, 0xc3}; // movb $1, (%rdi); ret
#else
static const unsigned code[] = {0x3900001f, 0xd65f03c0}; // strb wzr, [x0]; ret
#endif

static char *over_closed(const char *path) {
	void *library = dlopen(path, RTLD_NOW);
	char *was = dlsym(library, "known");
	dlclose(library);
	long page = sysconf(_SC_PAGESIZE);
	mmap(was - (long)was % page, page, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	return memcpy(was, code, sizeof code);
}

static char *in_file(const char *how, const char *path) {
	int fd = strcmp(how, "memfd") == 0 ? memfd_create(path, 0) : open(path, O_RDWR | O_CREAT, 0600);
	if (strcmp(how, "unlinked-before") == 0) unlink(path);
	if (ftruncate(fd, 8192)) _exit(2);
	char *text = mmap(0, 8192, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0), name[64];
	if (strcmp(how, "unlinked-after") == 0) unlink(path);
	memcpy((char *)mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) + 64, code, sizeof code);
	sprintf(name, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(name, "w");
	fprintf(map, "%lx 10 generated\n", (long)text + 64);
	fclose(map);
	return text + 64;
}

int main(int argc, char **argv) {
	char *text = strcmp(argv[1], "closed") == 0 ? over_closed(argv[2]) : in_file(argv[1], argv[2]), *memory = fresh(300);
	__builtin___clear_cache(text, text + sizeof code);
	for (int i = 0; i < 300; i++) ((void (*)(char *))text)(memory + i * 4096);
	printf("%d\n", getpid());
}
