// With "fault", goes on after a handler of SIGSEGV has made a page writable.
// With "stack", a thread handles a signal on a stack that lies above its own.
// Either way it then makes 1,000 loads on one line.
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { size = 4096, count = size / sizeof(long) };
static volatile long *page;

static void unprotect(int signal) { mprotect((void *)page, size, PROT_READ | PROT_WRITE); }

// The sum is in a register that changes just before each store, and again after it.
__attribute__((noipa)) static long fill(volatile long *to, long sum) {
	for (int i = 0; i < count; i++) {
		sum = sum * 3 % 1001;
		to[i] = sum;
		sum += i;
	}
	return sum;
}

static void *signalled(void *stack) {
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 16}, 0);
	raise(SIGUSR1);
	return 0;
}

int main(int argc, char **argv) {
	char stack[1 << 16];
	static long plain[count];
	page = mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(argv[1], "stack")) {
		sigaction(SIGUSR1, &(struct sigaction){.sa_handler = unprotect, .sa_flags = SA_ONSTACK}, 0);
		pthread_t thread;
		pthread_create(&thread, 0, signalled, stack);
		pthread_join(thread, 0);
	} else {
		signal(SIGSEGV, unprotect);
	}
	int differ = fill(page, 7) != fill(plain, 7);
	volatile long *p = page;
	for (int i = 0; i < 1000; i++)
		differ |= *p != 21; // line:load
	return differ;
}
