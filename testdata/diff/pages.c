// Takes 4,000 page faults on one line and 3,000 on each of two others. Tests
// rebuild it with comments in place of each "edit" line, and with other counts.
#include <sys/mman.h>
#include <unistd.h>

#ifndef INLINING
#define INLINING always_inline
#endif

// edit
static volatile char *fresh(long bytes) {
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	return (volatile char *)pages;
}

__attribute__((INLINING)) static inline void helper(volatile char *pages, long count, long size) {
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
}

__attribute__((noinline)) static void hot(long size) {
	volatile char *a = fresh(9000 * size), *b = fresh(9000 * size), *c = fresh(9000 * size);
	// edit
	for (long i = 0; i < 3000; i++)
		a[i * size] = 1;
	// edit
	for (long i = 0; i < 4000; i++) b[i * size] = 1; // line:doubled
	helper(c, 3000, size);
}

int main(void) { hot(sysconf(_SC_PAGESIZE)); }
