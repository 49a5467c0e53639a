// Memory that takes exactly one fault for each page on its first touch.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static long page_size;

static inline volatile char *fresh_pages(long count) {
	page_size = sysconf(_SC_PAGESIZE);
	void *pages = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		abort();
	madvise(pages, count * page_size, MADV_NOHUGEPAGE);
	return (volatile char *)pages;
}

static inline void release_pages(volatile char *pages, long count) {
	munmap((void *)pages, count * page_size);
}
