// Does what its arguments say, in order: each is a word and a number, as in
// "touch=10000". The word "serve" reads more from standard input, and answers
// "ok" once when it is ready and then after each.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "pages.h"

#define ACTION __attribute__((noipa)) static void

ACTION touch(long count) {
	volatile char *pages = fresh_pages(count);
	for (long i = 0; i < count; i++)
		pages[i * page_size] = 1; // line:touch
	release_pages(pages, count);
}

ACTION other(long count) {
	volatile char *pages = fresh_pages(count);
	for (long i = 0; i < count; i++)
		pages[i * page_size] = 2; // line:other
	release_pages(pages, count);
}

volatile long watched;

ACTION store(long count) {
	for (long i = 0; i < count; i++)
		watched = i;
}

// heavy and light have the same loop, so their cycles follow their arguments.
ACTION heavy(long turns) {
	while (turns--)
		__asm__ volatile("");
}

ACTION light(long turns) {
	while (turns--)
		__asm__ volatile("");
}

// split spends 75% of some million turns in heavy, and 25% in light.
ACTION split(long millions) {
	for (int i = 0; i < 10; i++) {
		heavy(millions * 75000);
		light(millions * 25000);
	}
}

// phases does the work of split with one change of function.
ACTION phases(long millions) {
	heavy(millions * 750000);
	light(millions * 250000);
}

// timed prints the nanoseconds of the median of so many equal pieces of work.
ACTION timed(long pieces) {
	long took[pieces];
	for (long i = 0; i < pieces; i++) {
		struct timespec from, to;
		clock_gettime(CLOCK_MONOTONIC, &from);
		// Each step waits for the last, so a busy sibling core changes its pace little.
		for (unsigned long x = 3, turns = 3000000; turns--; x *= x)
			__asm__ volatile("" : "+r"(x));
		clock_gettime(CLOCK_MONOTONIC, &to);
		long span = (to.tv_sec - from.tv_sec) * 1000000000 + to.tv_nsec - from.tv_nsec, j = i;
		for (; j > 0 && took[j - 1] > span; j--)
			took[j] = took[j - 1];
		took[j] = span;
	}
	printf("%ld\n", took[pieces / 2]);
}

// spin uses so many milliseconds of CPU time.
ACTION spin(long milliseconds) {
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		heavy(1000000);
}

ACTION zeros(long megabytes) {
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);
	while (megabytes--)
		if (read(fd, buffer, sizeof buffer) < 0)
			abort();
}

ACTION getppids(long count) {
	while (count--)
		syscall(SYS_getppid);
}

static cpu_set_t allowed;

// pin moves to the nth CPU that it may use, counting round.
ACTION pin(long n) {
	n %= CPU_COUNT(&allowed);
	for (int cpu = 0;; cpu++)
		if (CPU_ISSET(cpu, &allowed) && n-- == 0) {
			cpu_set_t one;
			CPU_ZERO(&one);
			CPU_SET(cpu, &one);
			sched_setaffinity(0, sizeof one, &one);
			return;
		}
}

// hop takes 100 faults on each of so many visits to a CPU.
ACTION hop(long visits) {
	for (long i = 0; i < visits; i++) {
		pin(i);
		touch(100);
		heavy(100000);
	}
}

static pthread_barrier_t all_started;

static void *touch_hundred(void *unused) {
	pthread_barrier_wait(&all_started);
	touch(100);
	return unused;
}

ACTION crowd(long count) {
	pthread_t threads[count];
	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, touch_hundred, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static atomic_long tickets, served;

// Each thread of a chain starts the next, so one that a profiler misses hides all the rest.
static void *link_of_chain(void *unused) {
	if (atomic_fetch_sub(&tickets, 1) > 0) {
		touch(1);
		served++;
	}
	pthread_t next;
	while (pthread_create(&next, NULL, link_of_chain, NULL))
		usleep(100);
	pthread_detach(pthread_self());
	return unused;
}

ACTION chains(long count) {
	for (pthread_t first; count--;)
		pthread_create(&first, NULL, link_of_chain, NULL);
}

// relay makes the next threads of the chains take one fault each.
ACTION relay(long count) {
	for (served = 0, tickets = count; served < count;)
		usleep(1000);
}

ACTION forks(long count) {
	while (count--) {
		if (fork() == 0) {
			touch(1);
			_exit(0);
		}
		wait(NULL);
	}
}

// detach goes on in a grandchild, some milliseconds after the process has ended.
ACTION detach(long milliseconds) {
	if (fork() != 0)
		_exit(0);
	setsid();
	close(1);
	close(2);
	usleep(milliseconds * 1000);
}

// maps makes the kernel announce so many mappings of code.
ACTION maps(long count) {
	while (count--)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

// library runs touch_all of $LIBRARY, which is faults.c, if the number is not 0.
ACTION library(long run) {
	int (*touch_all)(void) = dlsym(dlopen(getenv("LIBRARY"), RTLD_NOW), "touch_all");
	if (run && touch_all())
		abort();
}

// naps leaves the CPU so many times, after a little work each.
ACTION naps(long count) {
	while (count--) {
		heavy(5000);
		usleep(50);
	}
}

ACTION rest(long milliseconds) { usleep(milliseconds * 1000); }
ACTION crash(long address) { *(volatile char *)address = 0; }
ACTION quit(long status) { exit(status); }

static void obey(const char *command);

ACTION serve(long unused) {
	for (char command[64]; puts("ok"), fflush(stdout), scanf("%63s", command) == 1;)
		obey(command);
	exit(unused);
}

static void *serve_in_thread(void *main_thread) {
	pthread_join((pthread_t)main_thread, NULL);
	serve(0);
	return NULL;
}

// orphan ends the main thread, and serves from another.
ACTION orphan(long unused) {
	pthread_t thread;
	pthread_create(&thread, NULL, serve_in_thread, (void *)pthread_self());
	pthread_exit((void *)unused);
}

static void obey(const char *command) {
#define ENTRY(name) {#name, name}
	static const struct {
		const char *word;
		void (*action)(long);
	} actions[] = {
		ENTRY(touch), ENTRY(other), ENTRY(store), ENTRY(split), ENTRY(phases), ENTRY(timed), ENTRY(spin), ENTRY(zeros), ENTRY(getppids),
		ENTRY(pin), ENTRY(hop), ENTRY(crowd), ENTRY(chains), ENTRY(relay), ENTRY(forks), ENTRY(detach),
		ENTRY(maps), ENTRY(library), ENTRY(naps), ENTRY(rest), ENTRY(crash), ENTRY(quit), ENTRY(serve), ENTRY(orphan),
	};
	size_t length = strcspn(command, "=");
	for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
		if (strlen(actions[i].word) == length && !strncmp(actions[i].word, command, length))
			return actions[i].action(command[length] ? atol(command + length + 1) : 0);
	abort();
}

int main(int argc, char **argv) {
	sched_getaffinity(0, sizeof allowed, &allowed);
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
}
