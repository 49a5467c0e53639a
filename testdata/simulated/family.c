// Makes a known number of loads on one line, under a function for each way of
// starting a thread, a process or a program.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int cell;

__attribute__((noipa)) static void load(int times) {
	while (times--)
		(void)cell; // line:load
}

#define STAGE(name, times) \
	__attribute__((noipa)) static void *name(void *unused) { load(times); cell = 0; return unused; }

STAGE(before, 1000)
STAGE(in_thread, 2000)
STAGE(in_child, 4000)
STAGE(in_spawned, 8000)
STAGE(after, 16000)
STAGE(replaced, 32000)

// Callgrind's dump before this fork finds calls that a signal has interrupted.
static void fork_in_handler(int signal) {
	if (!fork()) {
		in_child(0);
		_exit(0);
	}
}

int main(int argc, char **argv) {
	const char *role = argc > 1 ? argv[1] : "";
	if (!strcmp(role, "spawned")) {
		in_spawned(0);
		return 0;
	}
	if (!strcmp(role, "replaced")) {
		replaced(0);
		if (!fork()) // its dumps get the same numbers as those before the exec
			_exit(0);
		wait(0);
		return 0;
	}
	before(0);
	if (!strcmp(role, "raw")) {
		if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
			in_child(0);
		wait(0);
		return 0;
	}
	load(300); // line:first
	load(100); // line:second

	pthread_t thread;
	pthread_create(&thread, 0, in_thread, 0);
	pthread_join(thread, 0);
	signal(SIGUSR1, fork_in_handler);
	raise(SIGUSR1);
	wait(0);
	char *spawned[] = {argv[0], "spawned", 0};
	posix_spawn(0, argv[0], 0, 0, spawned, (char *[]){0});
	wait(0);
	after(0);
	execl(argv[0], argv[0], "replaced", (char *)0);
	return 1;
}
