#include "_cgo_export.h"

#define KEEP __attribute__((noipa))
#define USE(x) __asm__ volatile("" : : "r"(x) : "memory")

KEEP void c_spin(void) {
	for (long i = 0; i < 2000000; i++)
		USE(i);
}

KEEP void c_inner(int back) {
	char frame[300];
	USE(frame);
	if (back)
		callback();
	else
		c_spin();
	USE(frame);
}

KEEP void c_outer(int back) {
	c_inner(back);
	USE(0);
}
