// Sums 8 bytes of each 256.
#include <numeric>
#include <vector>

struct Order { long id; double price; int customer; char note[232]; };

__attribute__((noinline)) double revenue(const std::vector<Order> &orders) {
  return std::accumulate(orders.begin(), orders.end(), 0.0, [](double sum, const Order &o) { return sum + o.price; });
}

int main() {
  std::vector<Order> orders(4000);
  for (int i = 0; i < 20; i++) orders[i].price = revenue(orders) + 1;
  return orders[0].price != 1;
}
