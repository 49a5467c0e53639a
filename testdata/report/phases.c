// Takes 30,000 page faults, sleeps for 300 ms, then takes 10,000 more.
#include <sys/mman.h>
#include <unistd.h>

static volatile char *fresh_pages(long size) {
	char *pages = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

__attribute__((noinline)) void load(long page) {
	volatile char *table = fresh_pages(30000 * page);
	for (long i = 0; i < 30000; i++)
		table[i * page] = 1; // line:load
}

__attribute__((noinline)) void solve(long page) {
	volatile char *result = fresh_pages(10000 * page);
	for (long i = 0; i < 10000; i++)
		result[i * page] = 2; // line:solve
}

int main(void) {
	long page = sysconf(_SC_PAGESIZE);
	load(page);
	usleep(300000);
	solve(page);
	return 0;
}
