// The C++ form of pages.c. Tests also add a lambda, which renumbers the others.
#include <sys/mman.h>
#include <unistd.h>

#ifndef INLINING
#define INLINING always_inline
#endif

// edit
namespace {

volatile char *fresh(long bytes) {
	void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	return static_cast<volatile char *>(pages);
}

template <typename T> struct Toucher {
	long size;
	__attribute__((INLINING)) void helper(volatile T *pages, long count) const {
		for (long i = 0; i < count; i++)
			pages[i * size] = 1;
	}
};

__attribute__((noinline)) void hot(long size) {
	volatile char *a = fresh(9000 * size), *b = fresh(9000 * size), *c = fresh(9000 * size);
	// closure
	// edit
	[=]() __attribute__((INLINING)) {
		for (long i = 0; i < 3000; i++)
			a[i * size] = 1;
	}();
	// edit
	for (long i = 0; i < 4000; i++) b[i * size] = 1; // line:doubled
	Toucher<char>{size}.helper(c, 3000);
}

} // namespace

int main() { hot(sysconf(_SC_PAGESIZE)); }
