// Prints each SIGINT, and at SIGTERM exits with their number. With the argument
// "own" it leaves its parent's process group, as timeout does.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (argc > 1 && !strcmp(argv[1], "own"))
		setpgid(0, 0);
	printf("parent %d\n", getppid());
	int interrupts = 0;
	for (int signal; !sigwait(&set, &signal) && signal == SIGINT;)
		printf("interrupt %d\n", ++interrupts);
	return interrupts;
}
