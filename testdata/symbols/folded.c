// never_called and really_hot have identical code. stands_alone has two more names.
#include "pages.h"

#ifndef LINKAGE
#define LINKAGE
#endif

LINKAGE NOINLINE void never_called(volatile char *p, int n) {
	for (long i = 0; i < n; i++) p[i * 4096] = 1;
}

LINKAGE NOINLINE void really_hot(volatile char *p, int n) {
	for (long i = 0; i < n; i++) p[i * 4096] = 1;
}

NOINLINE void stands_alone(void) { TOUCH(200); }
void weak_alias_of_it(void) __attribute__((weak, alias("stands_alone")));
#ifdef STRONG_ALIAS
void strong_alias_of_it(void) __attribute__((alias("stands_alone")));
#endif

int main(int argc, char **argv) {
	char *p = fresh(300);
	if (argc > 5) never_called(p, argc);
	really_hot(p, 300 * argc);
	stands_alone();
}
