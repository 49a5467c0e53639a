// Does the same work on every run, in two loops: about a quarter of a second.
static volatile unsigned long state = 1;

__attribute__((noinline)) static void multiply(void) {
	for (long i = 0; i < 60000000; i++)
		state = state * 6364136223846793005 + 1;
}

__attribute__((noinline)) static void shift(void) {
	for (long i = 0; i < 30000000; i++)
		state ^= state << 13;
}

int main(void) {
	multiply();
	shift();
}
