// Functions whose short names are alike. Each takes its own number of page faults.
#include "pages.h"

NOINLINE void f(int) { TOUCH(100); }
NOINLINE void f(double) { TOUCH(200); }

template <class T> NOINLINE void g() { TOUCH(100 * sizeof(T) / 4); }
template <> NOINLINE void g<char>() { TOUCH(400); }

NOINLINE void lambdas() {
	auto first = [] { TOUCH(500); };
	auto second = [] { TOUCH(600); };
	first();
	second();
}

NOINLINE void step() {
	TOUCH(700);
#pragma omp parallel num_threads(1)
	{
		TOUCH(800);
#pragma omp task
		TOUCH(900);
	}
#pragma omp parallel num_threads(1)
	TOUCH(1000);
}

int main() {
	f(1);
	f(1.0);
	g<int>();
	g<long>();
	g<char>();
	lambdas();
	step();
}
