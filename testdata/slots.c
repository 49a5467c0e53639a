// Gives a scripted recording real addresses and lines. It is never run.
#define AT(label) __asm__ volatile(#label ": nop")

void mixed(void) {
	AT(at_memory);     // line:memory
	AT(at_mispredict); // line:mispredict
	AT(at_retire);     // line:retire
	AT(at_mixed_end);  // line:mixed_end
}

void sprawl(void) {
	AT(at_fetch);      // line:fetch
	AT(at_sprawl_end); // line:sprawl_end
}

int main(void) {}
