// Runs each kind of frame once under walk, for a test that stops at every instruction.
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define USE(x) __asm__ volatile("" : : "r"(x) : "memory")

static volatile int three = 3;

KEEP int frameless(int n) {
	USE(n);
	return n * 7;
}

KEEP int saves_registers(int a, int b, int c) {
	int x = frameless(a), y = frameless(b), z = frameless(c);
	return frameless(x) + frameless(y) + frameless(z) + a + b + c;
}

KEEP int returns_early(int n) { return n < 3 ? n : saves_registers(n, n + 1, n + 2) + 1; }

KEEP int jumps(int n) { return frameless(n + 1); }

KEEP int recurses(int n) {
	int below = n ? recurses(n - 1) : 0;
	USE(below);
	return below;
}

KEEP void grows(int n) {
	char *block = alloca(n * 16);
	USE(block);
	USE(frameless(n));
}

KEEP void large(int n) {
	char block[6000];
	USE(block);
	USE(frameless(n));
	USE(block);
}

KEEP void copies(int n) {
	static char from[300], to[300];
	USE(from);
	memcpy(to, from, n * 100);
	USE(to);
}

KEEP int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

KEEP void handler(int number) {
	USE(frameless(number));
}

// through_libc goes where only whole stack copies can follow.
KEEP void through_libc(void) {
	int numbers[] = {4, 1, 3, 2, 5};
	struct timespec now;
	qsort(numbers, 5, sizeof *numbers, compare);
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	raise(SIGUSR1);
	USE(numbers);
}

KEEP void walk(int whole) {
	USE(returns_early(three - 1));
	USE(returns_early(three));
	USE(jumps(three));
	USE(recurses(three));
	grows(three);
	large(three);
	copies(three);
	if (whole)
		through_libc();
	USE(0);
}

// gcc needs a third register for this frame on amd64.
KEEP void realigns(int n) {
	_Alignas(64) char aligned[64];
	char *block = alloca(n * 16);
	USE(aligned);
	USE(block);
	USE(frameless(n));
	USE(block);
}

// With -fstack-clash-protection, a loop touches each page of this frame.
KEEP void probes(void) {
	char block[40000];
	USE(block);
}

KEEP void spawns(void) {
	if (vfork() == 0)
		_exit(0);
}

int main(int argc, char **argv) {
	signal(SIGUSR1, handler);
	sigset_t child; // the tracer would take its signal for a call
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	// A frame-pointer chain cannot cross the dynamic linker, so it binds memcpy first.
	if (argc == 1)
		copies(three);
	walk(argc > 1);
	realigns(three);
	probes();
	spawns();
	USE(argv);
	return 0;
}
