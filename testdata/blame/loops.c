// Loops in which the line marked with the loop's name does nearly all the waiting.
// Usage: loops NAME MILLISECONDS, of CPU time.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LOOP __attribute__((noinline)) uint64_t
enum { NODES = 1 << 21, BITS = 1 << 20 };

struct node { uint64_t key; struct node *next; uint64_t rounds; char rest[40]; };

static struct node *at;
static unsigned char bits[BITS];
uint64_t counter, watched, ones, zeros;

LOOP chase(long steps) {
  struct node *p = at;
  uint64_t sum = 0;
  while (steps--) {
    p = p->next; // line:chase
    sum = sum * 3 + 1;
  }
  at = p;
  return sum;
}

// The load is the last of its loop, and may come right before the loop's test.
LOOP walk(long steps) {
  struct node *p = at;
  while (steps-- > 0)
    p = p->next; // line:walk
  at = p;
  return 0;
}

// The load is part of a compare, which is fused with the branch to the loop's head.
LOOP find(struct node *p, uint64_t key) {
  do {
    p = p->next;
  } while (p->key != key); // line:find
  return (uint64_t)p;
}

// The load comes right before the head of an inner loop.
LOOP nested(long steps) {
  struct node *p = at;
  uint64_t sum = 0, rounds;
  while (steps--) {
    rounds = 2 + (sum >> 63);
    __asm__ volatile("" : "+r"(rounds));
    p = ((volatile struct node *)p)->next; // line:nested
    do {
      __asm__ volatile("" : "+r"(sum));
    } while (--rounds);
  }
  at = p;
  return sum;
}

LOOP divide(long steps) {
  uint64_t x = steps;
  while (steps--) {
    x = UINT64_MAX / x; // line:divide
    x |= 3;
  }
  return x;
}

LOOP atomic(long steps) {
  uint64_t x = 1;
  while (steps--) {
    __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); // line:atomic
    x = x * 3 + 1;
  }
  return x;
}

// Mispredicted branches, one of whose successors has another predecessor.
LOOP guess(long steps) {
  for (long i = 0; i < steps; i++) {
    if (bits[i]) // line:guess
      *(volatile uint64_t *)&ones = i;
  }
  return 0;
}

LOOP either(long steps) {
  for (long i = 0; i < steps; i++) {
    if (bits[i]) // line:either
      __asm__ volatile("# one");
    else
      *(volatile uint64_t *)&zeros = i;
  }
  return 0;
}

// This one never waits, though a load comes right before it.
LOOP spin(long steps) {
  uint64_t sum = *(volatile uint64_t *)&counter;
  do {
    __asm__ volatile("" : "+r"(sum));
  } while (--steps); // line:spin
  return sum;
}

// Nor does this one, which spends its time in three small functions.
LOOP once(uint64_t x) { return x * 3 + 1; }
LOOP twice(uint64_t x) { return (x * 5 + 1) ^ (x >> 7); }
LOOP calls(long steps) {
  uint64_t x = 1;
  while (steps--) x = twice(twice(once(x)));
  return x;
}

LOOP watch(long steps) {
  for (long i = 0; i < steps; i++) {
    if (bits[i] | 1)
      *(volatile uint64_t *)&watched = i; // line:watch
    __asm__ volatile("");
  }
  return 0;
}

static void link_nodes(void) {
  struct node *nodes = at = calloc(NODES, sizeof *nodes);
  for (uint64_t i = 0; i < NODES; i++)
    nodes[i] = (struct node){i, &nodes[(i * 1664525 + 1013904223) % NODES]};
}

static uint64_t search(long steps) {
  uint64_t key = at->key;
  while (steps--) key = (key * 1664525 + 1013904223) % NODES;
  at = (struct node *)find(at, key);
  return key;
}

int main(int argc, char **argv) {
  static const struct { const char *name; uint64_t (*run)(long); int needs_nodes; } loops[] = {
      {"chase", chase, 1}, {"walk", walk, 1}, {"find", search, 1}, {"nested", nested, 1}, {"divide", divide},
      {"atomic", atomic},  {"guess", guess},  {"either", either},  {"spin", spin},        {"watch", watch},
      {"calls", calls}};
  uint64_t x = 1;
  for (int i = 0; i < BITS; i++) bits[i] = (x = x * 6364136223846793005u + 1442695040888963407u) >> 63;
  for (size_t i = 0; argc == 3 && i < sizeof loops / sizeof *loops; i++) {
    if (strcmp(argv[1], loops[i].name) && (strcmp(argv[1], "all") || loops[i].run == watch)) continue;
    if (loops[i].needs_nodes && !at) link_nodes();
    clock_t end = clock() + atol(argv[2]) * (CLOCKS_PER_SEC / 1000);
    do x += loops[i].run(loops[i].needs_nodes || loops[i].run == watch ? 20000 : BITS);
    while (clock() < end);
  }
  return x == 1;
}
