// Takes 1,000 page faults in code that it generates at 0x70000000, then waits for its input to end.
#include <string.h>

#include "../pages.h"

#ifdef __x86_64__
static const unsigned char store_and_return[] = {0xc6, 0x07, 0x01, 0xc3};
#else
static const unsigned store_and_return[] = {0x3900001f, 0xd65f03c0};
#endif

int main(void) {
	char *code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	memcpy(code, store_and_return, sizeof store_and_return);
	__builtin___clear_cache(code, code + sizeof store_and_return);
	volatile char *pages = fresh_pages(1000);
	for (long i = 0; i < 1000; i++)
		((void (*)(volatile char *))code)(pages + i * page_size);
	char byte;
	return read(0, &byte, 1) < 0;
}
