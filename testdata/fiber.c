// Page faults in a fiber whose functions keep frame records only in part. The fiber
// inherits the frame pointer of start, so a walk of the records leads on to maker and main.
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

#define WITH_RECORD __attribute__((noipa, optimize("no-omit-frame-pointer")))
#define WITHOUT_RECORD __attribute__((noipa, optimize("omit-frame-pointer")))
#define USE(x) __asm__ volatile("" : : "r"(x) : "memory")
enum { PAGES = 100, PAGE = 1 << 16 };

// Its frame is larger than the shortest stack copy.
WITH_RECORD void touch(void) {
	char frame[400];
	volatile char *pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)pages, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (int i = 0; i < PAGES; i++)
		pages[i * PAGE] = 1;
	USE(frame);
}

WITHOUT_RECORD void in_fiber(void) {
	touch();
	USE(0);
}

WITH_RECORD void start(void) {
	static char stack[1 << 16];
	static ucontext_t home, away;
	getcontext(&away);
	away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	away.uc_link = &home;
	makecontext(&away, in_fiber, 0);
	swapcontext(&home, &away);
	USE(0);
}

WITH_RECORD void maker(void) {
	start();
	USE(0);
}

int main(void) {
	maker();
	USE(0);
}
