// Runs 100 million instructions in a loop of two, on arm64.
int main(void) {
	long rounds = 50000000;
	__asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
	return 0;
}
