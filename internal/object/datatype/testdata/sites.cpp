// Access sites whose data the program knows: see truth_linux_amd64_test.go.
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <vector>

#ifdef __clang__
#define SITE extern "C" __attribute__((noinline))
#else
#define SITE extern "C" __attribute__((noipa))
#endif
enum { N = 19 };

namespace shop {
struct Price { double net, tax; double gross() const { return net * tax; } };
struct Item { long id; Price price; int stock; std::atomic<int> sold; std::unique_ptr<Item> spare; };
struct Shelf { struct Label { int row, column; } label; std::array<Price, 4> prices; std::vector<double> weights; std::shared_ptr<Item> best; };
template <class T> struct Box { char tag; T value; Box *next; };
} // namespace shop
using namespace shop;

struct Shape { long id; virtual long area() const { return id; } };
struct Tinted { int red, green; };
struct Square : Shape, Tinted { long side; long area() const override { return side * red; } };
struct Circle : Shape { double radius; long id; };
namespace { struct Tally { std::atomic<long> hits, misses; }; }
namespace shop { Tally tally; std::vector<long> counts; }

SITE double site_vector(const std::vector<Item> &items) { double s = 0; for (auto &item : items) s += item.price.tax * item.stock; return s; }
SITE long site_index(std::vector<Item> &items, size_t i) { items[i].stock++; return items[i + 1].id + items.back().id + items[i].sold++; }
SITE double site_method(const Item &item) { return item.price.gross(); }
SITE long site_unique(const Item &item) { return item.spare->id + item.spare->stock; }
SITE long site_shared(const std::shared_ptr<Item> &best) { return best->stock + best->price.net; }
SITE double site_shelf(Shelf &shelf, int i) { shelf.label.column = i; return shelf.prices[i].tax + shelf.weights[i] + shelf.best->id + shelf.label.row; }
SITE double site_weights(const std::vector<double> &weights) { double s = 0; for (size_t i = 0; i < weights.size(); i++) s = s * s + weights[i]; return s; }
SITE double site_boxes(const Box<Price> *a, const Box<int> *b) { double s = 0; for (; a; a = a->next, b = b->next) s += a->value.net + b->value + a->tag; return s; }
SITE long site_virtual(const Shape &shape) { return shape.area() + shape.id; }
SITE long site_derived(const Square &square) { return square.id + square.green + square.side; }
SITE long site_second_base(const Tinted &tinted) { return tinted.red + static_cast<const Square &>(tinted).side + static_cast<const Square &>(tinted).id; }
SITE double site_downcast(Shape *shape, bool round) { return round ? static_cast<Circle *>(shape)->radius : static_cast<Square *>(shape)->side; }
SITE long site_shadowed(Circle &circle) { return circle.id * circle.Shape::id; }
SITE long site_member_pointer(Square &square, long Square::*member) { return square.*member; }
SITE double site_map(const std::map<int, Price> &prices, int key) { return prices.find(key)->second.tax; }
SITE double site_list(const std::list<Price> &prices) { double s = 0; for (auto &p : prices) s += p.tax; return s; }
SITE long site_lambda(std::vector<Item> &items) { long s = 0; auto add = [&](const Item &item) { s += item.id; }; for (auto &item : items) add(item); return s; }
SITE long site_globals(int i) { tally.hits++; return tally.misses.load() + counts[i]++; }

static void know(const volatile void *at, size_t size, const char *outer, const char *name) { printf("%p %zu %s%s\n", at, size, outer, name); }
#define KNOW(p, outer, member) know(&(p)->member, sizeof (p)->member, outer, "." #member)
#define ARRAY(v, name) know(v.data(), v.size() * sizeof v[0], "@", name)
static void know(const Price *p, const char *outer) { KNOW(p, outer, net); KNOW(p, outer, tax); KNOW(p, "shop::Price", net); KNOW(p, "shop::Price", tax); }
static void know(Item *p) {
  KNOW(p, "shop::Item", id); KNOW(p, "shop::Item", stock); KNOW(p, "shop::Item", sold); KNOW(p, "shop::Item", spare);
  know(&p->price, "shop::Item.price");
}
static void know(Shape *p, const char *outer) { know(p, 8, outer, "._vptr"); know(p, 8, "Shape", "._vptr"); KNOW(p, "Shape", id); }

int main() {
  auto &items = *new std::vector<Item>(N);
  for (auto &item : items) item.spare.reset(new Item()), know(&item), know(item.spare.get());
  auto &shelf = *new Shelf{{}, {}, std::vector<double>(N), std::make_shared<Item>()};
  KNOW(&shelf, "shop::Shelf", label.row); KNOW(&shelf, "shop::Shelf", label.column); know(shelf.best.get());
  for (auto &price : shelf.prices) know(&price, "shop::Shelf.prices");
  auto a = new Box<Price>[2]();
  auto b = new Box<int>[2]();
  a->next = a + 1, b->next = b + 1;
  for (int i = 0; i < 2; i++) {
    KNOW(a + i, "shop::Box<shop::Price>", tag); KNOW(a + i, "shop::Box<shop::Price>", next); know(&a[i].value, "shop::Box<shop::Price>.value");
    KNOW(b + i, "shop::Box<int>", value); KNOW(b + i, "shop::Box<int>", next);
  }
  auto square = new Square();
  auto circle = new Circle();
  know(square, "Square"); KNOW(square, "Square", id); KNOW(square, "Square", red); KNOW(square, "Square", green); KNOW(square, "Square", side);
  KNOW(square, "Tinted", red); KNOW(square, "Tinted", green);
  know(circle, "Circle"); KNOW(circle, "Circle", radius); KNOW(circle, "Circle", id); KNOW(circle, "Circle", Shape::id);
  auto &map = *new std::map<int, Price>;
  auto &list = *new std::list<Price>(3);
  for (int i = 0; i < N; i++) map[i];
  // The names of the library's nodes and pairs differ between compilers, so these give only how they end.
  for (auto &entry : map) {
    know(&entry.second, "*.second"); KNOW(&entry, "*", first);
    auto node = map.find(entry.first)._M_node;
    KNOW(node, "*", _M_left); KNOW(node, "*", _M_right);
  }
  for (auto at = list.begin(); at != list.end(); ++at) know(&*at, "*._M_storage"), KNOW(at._M_node, "*", _M_next);
  counts.resize(N);
  KNOW(&tally, "Tally", hits); KNOW(&tally, "Tally", misses); know(&tally, sizeof tally, "@", "shop::tally");
  ARRAY(items, "items"); ARRAY(shelf.weights, "weights"); ARRAY(shelf.weights, "shop::Shelf.weights[]"); ARRAY(counts, "shop::counts");
  // An inlined or called function knows no more than the container's type.
  ARRAY(shelf.weights, "std::vector<double, std::allocator<double> >[]");
  know(a, 2 * sizeof *a, "@", "a"); know(b, 2 * sizeof *b, "@", "b");
  fflush(stdout);

  raise(SIGUSR1);
  volatile double sink = 0;
  volatile int two = 2;
  sink += site_vector(items) + site_index(items, two) + site_method(items[1]) + site_unique(items[1]) + site_shared(shelf.best);
  sink += site_shelf(shelf, two) + site_weights(shelf.weights) + site_boxes(a, b) + site_virtual(*square) + site_virtual(*circle);
  sink += site_derived(*square) + site_second_base(*square) + site_downcast(square, !two) + site_downcast(circle, two);
  sink += site_shadowed(*circle) + site_member_pointer(*square, &Square::side) + site_map(map, two) + site_map(map, 8 * two);
  sink += site_list(list) + site_lambda(items) + site_globals(two);
  raise(SIGUSR1);
}
