// Two threads count to N, in the form that the first argument names.
#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace net {
struct Meter { std::atomic<long> sent{0}, received{0}; };
struct PaddedMeter { alignas(128) std::atomic<long> sent{0}; alignas(128) std::atomic<long> received{0}; };
struct Slot { std::atomic<long> hits{0}; long limit = 0; };
alignas(64) Meter stats;
}  // namespace net

static long n;

template <class M> [[gnu::noipa]] void send(M& m) {
  for (long i = 0; i < n; i++) m.sent++;
}
template <class M> [[gnu::noipa]] void receive(M& m) {
  for (long i = 0; i < n; i++) m.received++;
}
[[gnu::noipa]] void hit(net::Slot& slot) {
  for (long i = 0; i < n; i++) slot.hits++;
}
[[gnu::noipa]] void look(const std::atomic<long>& counter) {
  for (long i = 0; i < 8 * n; i++) counter.load();
}

template <class A, class B> void together(A first, B second) {
  std::thread one(first), other(second);
  one.join();
  other.join();
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::string form = argv[1];
  n = std::atol(argv[2]);
  auto m = std::make_unique<net::Meter>();
  auto padded = std::make_unique<net::PaddedMeter>();
  std::vector<net::Slot> slots(8);
  auto* slot = &slots[(64 - reinterpret_cast<size_t>(slots.data()) % 64) % 64 / sizeof(net::Slot)];
  if (form == "heap") together([&] { send(*m); }, [&] { receive(*m); });
  else if (form == "global") together([] { send(net::stats); }, [] { receive(net::stats); });
  else if (form == "array") together([&] { hit(slot[0]); }, [&] { hit(slot[1]); });
  else if (form == "padded") together([&] { send(*padded); }, [&] { receive(*padded); });
  else if (form == "readonly") together([&] { look(m->sent); }, [&] { look(m->received); });
  else if (form == "same") together([&] { send(*m); }, [&] { send(*m); });
  else if (form == "handed") {
    n /= 20;
    for (int i = 0; i < 20; i++) {
      std::thread([&] { send(*m); }).join();
      std::thread([&] { receive(*m); }).join();
    }
  } else return 2;
}
