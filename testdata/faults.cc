// Takes 60,000, 30,000 and 10,000 page faults on three lines, through an inlined template.
#include "pages.h"

namespace store {
template <long Count> struct Pages {
	volatile char *start = fresh_pages(Count);
	~Pages() { release_pages(start, Count); }

	__attribute__((always_inline)) void touch() {
		for (long i = 0; i < Count; i++)
			start[i * page_size] = 1; // line:inlined
	}
};
} // namespace store

int main() {
	store::Pages<60000>().touch(); // line:60000
	store::Pages<30000>().touch(); // line:30000
	store::Pages<10000>().touch(); // line:10000
}
