// Touches neither its environment nor its stack, so every run counts the same.
// Build it with -static -nostdlib -fomit-frame-pointer.
static volatile unsigned cells[1 << 18];

static inline void leave(void) {
#ifdef __x86_64__
	__asm__ volatile("syscall" : : "a"(231), "D"(0));
#else
	__asm__ volatile("mov x8, 94; mov x0, 0; svc 0");
#endif
}

void _start(void) {
	for (unsigned i = 0, random = 1; i < 100000; i++) {
		random = random * 1664525 + 1013904223;
		if (random >> 13 & 1)
			cells[random >> 14] = i;
		else
			(void)cells[random >> 14];
	}
	leave();
}
