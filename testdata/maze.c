// Takes a given number of page faults, each at the end of one of 8^5 call paths.
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 1024, DEPTH = 5 };

typedef void step(char *page, unsigned path, int depth);
static step *const steps[8];

// The empty asm keeps each call from becoming a jump, and the functions from being merged.
#define STEP(n) \
	__attribute__((noinline)) static void step##n(char *page, unsigned path, int depth) { \
		if (depth == 1) \
			*page = n; \
		else \
			steps[path % 8](page, path / 8, depth - 1); \
		asm volatile("" ::"i"(n) : "memory"); \
	}
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
static step *const steps[8] = {step0, step1, step2, step3, step4, step5, step6, step7};

int main(int argc, char **argv) {
	char *pages = mmap(0, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0, faults = atol(argv[1]); i < faults; i++) {
		if (i % PAGES == 0)
			madvise(pages, PAGES * PAGE, MADV_DONTNEED);
		unsigned path = rand();
		steps[path % 8](pages + i % PAGES * PAGE, path / 8, DEPTH);
	}
}
