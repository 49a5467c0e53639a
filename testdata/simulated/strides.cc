// Loads one number from each of 100,000 cache lines that it has not touched.
namespace grid {
template <typename T> __attribute__((noinline)) T walk(const volatile T *cells, int lines) {
	T total = 0;
	for (int i = 0; i < lines; i++)
		total += cells[i * 64 / sizeof(T)]; // line:inner
	return total;
}
}

static long cells[100000 * 8];

int main() { return grid::walk(cells + 8, 99999) + grid::walk(cells, 1); }
