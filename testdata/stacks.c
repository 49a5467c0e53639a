// Spends its time under call chains that are known from the source.
// usage: stacks MODE ROUNDS
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// KEEP keeps a function whole, and USE after a call keeps it from becoming a jump.
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define USE(x) __asm__ volatile("" : : "r"(x) : "memory")

static long rounds;

KEEP void spin(long n) {
	for (long i = 0; i < n; i++)
		USE(i);
}

KEEP int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

KEEP void sort(void) {
	static int numbers[20000];
	unsigned seed = 1;
	for (int i = 0; i < 20000; i++)
		numbers[i] = (seed = seed * 1103515245 + 12345) >> 8;
	qsort(numbers, 20000, sizeof *numbers, compare);
	USE(numbers);
}

KEEP void leaf(void) {
	spin(2000000);
	USE(0);
}

KEEP void copy(void) {
	static char from[1 << 16], to[1 << 16];
	volatile size_t size = sizeof to;
	USE(from);
	for (int i = 0; i < 400; i++) {
		memcpy(to, from, size);
		USE(to);
	}
}

KEEP void tell_time(void) {
	struct timespec now;
	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void handler(int number) {
	spin(2000000);
	USE(number);
}

KEEP void interrupted(void) {
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	USE(0);
}

KEEP void descend(int depth) {
	char frame[200];
	USE(frame);
	if (depth > 1)
		descend(depth - 1);
	else
		spin(2000000);
	USE(frame);
}

// deep takes more than 32K of stack, and less than 56K.
KEEP void deep(void) {
	descend(200);
	USE(0);
}

// skips has no frame record, under callers that may have one. A walk of the frame pointers passes over its caller.
#ifndef __clang__
__attribute__((optimize("omit-frame-pointer")))
#endif
KEEP void skips(void) {
	char frame[200];
	USE(frame);
	leaf();
	USE(frame);
}

static void (*work)(void);

KEEP void inner(void) {
	work();
	USE(0);
}

KEEP void *outer(void *unused) {
	for (long i = 0; i < rounds; i++)
		inner();
	return unused;
}

int main(int argc, char **argv) {
	const struct {
		const char *name;
		void (*work)(void);
	} modes[] = {{"sort", sort}, {"threads", sort}, {"leaf", leaf}, {"copy", copy}, {"time", tell_time}, {"signal", interrupted}, {"deep", deep},
		     {"skip", skips}};
#ifdef LARGE_MAIN
	char frame[200000];
	USE(frame);
#endif
	for (size_t i = 0; argc == 3 && i < sizeof modes / sizeof *modes; i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			work = modes[i].work;
	if (!work)
		return 2;
	rounds = atol(argv[2]);
	if (strcmp(argv[1], "threads") != 0)
		return outer(NULL) == argv;

	cpu_set_t allowed;
	static pthread_t threads[CPU_SETSIZE];
	sched_getaffinity(0, sizeof allowed, &allowed);
	for (int i = 0; i < CPU_COUNT(&allowed); i++)
		pthread_create(&threads[i], NULL, outer, NULL);
	for (int i = 0; i < CPU_COUNT(&allowed); i++)
		pthread_join(threads[i], NULL);
	return 0;
}
