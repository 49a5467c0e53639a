// Loops in which the line marked with the loop's name does nearly all the waiting.
// Usage: loops all MILLISECONDS, of CPU time for each.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <vector>

#define LOOP __attribute__((noinline)) uint64_t

struct Node { Node *next; char rest[56]; };

Node *at;
std::vector<uint64_t> table(1 << 24, 1);
std::atomic<uint64_t> counter;
unsigned char bits[1 << 20];
volatile uint64_t ones;

LOOP chase(long steps) {
  Node *p = at;
  uint64_t sum = 0;
  while (steps--) {
    p = p->next; // line:chase
    sum = sum * 3 + 1;
  }
  at = p;
  return sum;
}

LOOP probe(long steps) {
  static uint64_t last = 1;
  uint64_t x = last;
  while (steps--) {
    x += table[x >> 40]; // line:probe
    x = (x ^ (x >> 29)) * 0x9e3779b97f4a7c15u;
  }
  return last = x;
}

LOOP atomic(long steps) {
  uint64_t x = 1;
  while (steps--) {
    counter.fetch_add(1); // line:atomic
    x = x * 3 + 1;
  }
  return x;
}

LOOP guess(long steps) {
  for (long i = 0; i < steps; i++) {
    if (bits[i]) // line:guess
      ones = i;
  }
  return 0;
}

int main(int, char **argv) {
  std::vector<Node> nodes(1 << 21);
  for (uint64_t i = 0; i < nodes.size(); i++) nodes[i].next = &nodes[(i * 1664525 + 1013904223) % nodes.size()];
  at = nodes.data();
  uint64_t x = 1;
  for (auto &bit : bits) bit = (x = x * 6364136223846793005u + 1442695040888963407u) >> 63;
  for (auto loop : {chase, probe, atomic, guess})
    for (clock_t end = clock() + atol(argv[2]) * (CLOCKS_PER_SEC / 1000); clock() < end;) x += loop(sizeof bits);
  return x == 1;
}
