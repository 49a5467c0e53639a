// Replaces the text of hot by a copy at the same address, as loaders for huge pages do, and calls it.
// Usage: mremap|memfd [wait]. With wait, it prints a line after the move and calls hot without end.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pages.h"

NOINLINE void hot(void) { TOUCH(300); }

int main(int argc, char **argv) {
	unsigned long low = 0, high = 0, own = (unsigned long)hot;
	char line[512];
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx", &low, &high) == 2 && !(low <= own && own < high)) {}
	char *text = (char *)low;
	size_t size = high - low;
	if (strcmp(argv[1], "memfd") == 0) {
		int fd = memfd_create("text", 0);
		if (write(fd, text, size) < 0) return 2;
		mmap(text, size, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0);
	} else {
		void *copy = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		mremap(memcpy(copy, text, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text);
		mprotect(text, size, PROT_READ | PROT_EXEC);
	}
	if (argc < 3) {
		hot();
		return 0;
	}
	puts("moved");
	fflush(stdout);
	for (;;) {
		hot();
		usleep(20000);
	}
}
