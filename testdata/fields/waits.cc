// Loops that each wait for one field, behind the containers and pointers of the standard library.
#include <atomic>
#include <cstdint>
#include <ctime>
#include <memory>
#include <vector>

#define LOOP extern "C" __attribute__((noinline)) uint64_t
constexpr uint64_t N = 1 << 21, STEPS = 20000;

namespace shop {
struct Linked { Linked *next; };
struct Price { uint64_t net, tax; };
struct Item : Linked { Price price; char name[40]; };
template <class T> struct Tally { std::atomic<T> hits, misses; };
}

static uint64_t mix(uint64_t x) { return (x ^ (x >> 29)) * 0x9e3779b97f4a7c15u + 1; }

LOOP chase(shop::Linked *&last) {
  auto *p = last;
  for (uint64_t i = 0; i < STEPS; i++) p = p->next;
  last = p;
  return 0;
}

LOOP probe(const std::vector<shop::Item> &items, uint64_t x) {
  for (uint64_t i = 0; i < STEPS; i++) x = mix(x + items[x >> 43].price.tax);
  return x;
}

LOOP count(const std::unique_ptr<shop::Tally<long>> &tally) {
  for (uint64_t i = 0; i < 16 * STEPS; i++) tally->misses.fetch_add(1, std::memory_order_relaxed);
  return 0;
}

int main() {
  std::vector<shop::Item> items(N);
  for (uint64_t i = 0; i < N; i++) items[i].next = &items[(i * 1664525 + 1013904223) % N];
  auto tally = std::make_unique<shop::Tally<long>>();
  shop::Linked *last = &items[0];
  uint64_t x = 1;
  for (auto end = std::clock() + CLOCKS_PER_SEC * 3 / 10; std::clock() < end;) x = chase(last) + probe(items, x) + count(tally);
  return x == 0;
}
