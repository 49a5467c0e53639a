// Faults in 500 pages by one field, and writes another 500 times.
#include <sys/mman.h>

enum { TIMES = 500, LARGEST_PAGE = 65536 };

struct page { long id, stamp; char rest[LARGEST_PAGE - 16]; };
struct tally { int hits, misses; };

_Alignas(8) volatile struct tally totals = {1};

__attribute__((noinline)) void touch(struct page *pages) {
  for (int i = 0; i < TIMES; i++) pages[i].stamp = i;
}

__attribute__((noinline)) void count(void) {
  for (int i = 0; i < TIMES; i++) totals.misses = i;
}

int main(void) {
  struct page *pages = mmap(0, TIMES * sizeof *pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, TIMES * sizeof *pages, MADV_NOHUGEPAGE);
  totals.hits = 0; // takes the fault on its page
  touch(pages);
  count();
}
