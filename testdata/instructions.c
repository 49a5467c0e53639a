// Runs 100 million instructions on arm64, in a loop of 100. Most are nops, which cost an emulator no time.
int main(void) {
	long rounds = 1000000;
	__asm__ volatile("1: .rept 98\n nop\n .endr\n subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
	return 0;
}
