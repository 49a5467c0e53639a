// Takes 60,000, 30,000 and 10,000 page faults on three lines, each by touching
// that many fresh pages once.
//
//	faults             in the main thread
//	faults threads     each line in a thread of its own
//	faults fork        in a forked child
//	faults exec        in a child that runs this program anew
//	faults dlopen LIB  in LIB, which is this file built as a shared library
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "pages.h"

__attribute__((noinline)) static void *touch_most(void *unused) {
	volatile char *pages = fresh_pages(60000);
	for (long i = 0; i < 60000; i++)
		pages[i * page_size] = 1; // line:60000
	release_pages(pages, 60000);
	return unused;
}

__attribute__((noinline)) static void *touch_some(void *unused) {
	volatile char *pages = fresh_pages(30000);
	for (long i = 0; i < 30000; i++)
		pages[i * page_size] = 1; // line:30000
	release_pages(pages, 30000);
	return unused;
}

__attribute__((noinline)) static void *touch_few(void *unused) {
	volatile char *pages = fresh_pages(10000);
	for (long i = 0; i < 10000; i++)
		pages[i * page_size] = 1; // line:10000
	release_pages(pages, 10000);
	return unused;
}

__attribute__((noinline)) int touch_all(void) {
	return touch_most(NULL) || touch_some(NULL) || touch_few(NULL);
}

static int in_threads(void) {
	void *(*jobs[])(void *) = {touch_most, touch_some, touch_few};
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int in_child(const char *program) {
	if (fork() == 0)
		_exit(program ? execl(program, program, (char *)NULL) : touch_all());
	int status;
	wait(&status);
	return status != 0;
}

static int in_library(const char *path) {
	void *library = dlopen(path, RTLD_NOW);
	return !library || ((int (*)(void))dlsym(library, "touch_all"))();
}

int main(int argc, char **argv) {
	if (argc < 2)
		exit(touch_all());
	if (!strcmp(argv[1], "threads"))
		return in_threads();
	if (!strcmp(argv[1], "dlopen"))
		return in_library(argv[2]);
	return in_child(strcmp(argv[1], "exec") ? NULL : argv[0]);
}
