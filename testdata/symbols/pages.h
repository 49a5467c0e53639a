// TOUCH(n) takes exactly n page faults where it stands.
#include <sys/mman.h>

#define NOINLINE __attribute__((noinline))

static inline __attribute__((always_inline)) char *fresh(long pages) {
	char *p = (char *)mmap(0, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(p, pages * 4096, MADV_NOHUGEPAGE);
	return p;
}

#define TOUCH(n) do { volatile char *p = fresh(n); for (long i = 0; i < (n); i++) p[i * 4096] = 1; } while (0)
