// Loops that each wait for one field. They take turns until each has had some 100 ms.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LOOP __attribute__((noinline)) uint64_t
enum { N = 1 << 21, STEPS = 20000 };

struct node { uint64_t weight; char name[48]; struct node *next; };
struct slot { uint64_t key, value, spare[6]; };
struct rate { uint64_t base, factor; };
struct tally { uint64_t hits, misses; };

struct tally totals;
static struct node *last;

static uint64_t mix(uint64_t x) { return (x ^ (x >> 29)) * 0x9e3779b97f4a7c15u + 1; }

LOOP chase(struct node *p) {
  for (int i = 0; i < STEPS; i++) p = p->next;
  last = p;
  return 0;
}

LOOP scatter(struct slot *table, uint64_t x) {
  for (int i = 0; i < 8 * STEPS; i++, x = mix(x)) table[x >> 43].value = x;
  return x;
}

// An interrupt names the second load, which never misses.
LOOP probe(volatile struct slot *table, volatile struct rate *rate, uint64_t x) {
  for (int i = 0; i < STEPS; i++) {
    uint64_t key = table[x >> 43].key, factor = rate->factor;
    x = mix(x + (key ^ factor));
  }
  return x;
}

LOOP count(void) {
  for (int i = 0; i < 16 * STEPS; i++) __atomic_fetch_add(&totals.misses, 1, __ATOMIC_RELAXED);
  return 0;
}

// No variable of memset says what it fills.
LOOP clear(char *buffer, long size) {
  memset(buffer, 1, size);
  return buffer[size / 2];
}

int main(int argc, char **argv) {
  struct node *nodes = last = calloc(N, sizeof *nodes);
  struct slot *table = calloc(N, sizeof *table);
  char *scratch = malloc(argc << 23);
  struct rate rate = {1, argc};
  for (uint64_t i = 0; i < N; i++) nodes[i].next = &nodes[(i * 1664525 + 1013904223) % N], table[i].key = i;
  uint64_t x = 1;
  for (clock_t end = clock() + CLOCKS_PER_SEC * 2 / 5; clock() < end;)
    x = chase(last) + probe(table, &rate, scatter(table, x)) + count() + clear(scratch, argc << 23);
  return x == 0;
}
