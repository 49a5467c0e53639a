// Takes nearly all its page faults inside the library, under three lines. An argument shrinks the first.
#include <map>
#include <string>
#include <vector>

static void fill(std::map<int, long> &rates, int n) {
	for (int i = 0; i < n; i++)
		rates[i] = i; // line:first
}

int main(int argc, char **) {
	static std::map<int, long> rates;
	fill(rates, argc > 1 ? 10000 : 150000);
	std::vector<long> zeros(200000); // line:second
	std::string text(1000000, 'x'); // line:third
	asm volatile("" : : "r"(zeros.data()), "r"(text.data()) : "memory");
}
