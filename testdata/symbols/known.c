// Takes 600, 300 and 100 page faults in three functions, all through one
// inlined call. It is C and C++. With an argument, it then waits for its input to end.
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static inline __attribute__((always_inline)) void touch(volatile char *byte) {
	*byte = 1; // line:touch
}

static long page;
static volatile int sink;

static volatile char *fresh(long pages) {
	page = sysconf(_SC_PAGESIZE);
	void *memory = mmap(0, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	return (volatile char *)memory;
}

// --gc-sections drops this and leaves its lines at address 0, from where they
// reach over the code that stays.
void unused(void) {
	sink = 1;
	__asm__ volatile(".skip 65536");
	sink = 2;
}

KEEP static void most(void) {
	volatile char *memory = fresh(600);
	for (long i = 0; i < 600; i++)
		touch(memory + i * page); // line:600
}

KEEP __attribute__((cold)) static void unlikely(void) { sink++; }

// gcc moves the loop to some.cold.
KEEP static void some(void) {
	if (sink == 0) {
		unlikely();
		volatile char *memory = fresh(300);
		for (long i = 0; i < 300; i++)
			touch(memory + i * page); // line:300
	}
	sink = 0;
}

KEEP void few(void) {
	volatile char *memory = fresh(100);
	for (long i = 0; i < 100; i++)
		touch(memory + i * page); // line:100
}

#ifndef MAIN
#define MAIN main
#endif

int MAIN(int argc, char **argv) {
	most();
	some();
	few();
	char byte;
	if (argc > 1 && write(1, "done\n", 5) == 5)
		while (read(0, &byte, 1) > 0) {
		}
	return 0;
}
