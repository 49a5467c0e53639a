// Sums 1024 x 1024 doubles by columns, or by rows with -DBY_ROWS.
#include <stdio.h>

enum { N = 1024 };
static _Alignas(64) volatile double m[N][N];

#ifdef BY_ROWS
#define AT(i, j) m[i][j]
#else
#define AT(i, j) m[j][i]
#endif

__attribute__((noinline)) static double walk(void) {
	double total = 0;
	for (int i = 0; i < N; i++)
		for (int j = 0; j < N; j++)
			total += AT(i, j); // line:inner
	return total;
}

int main(void) {
	for (int i = 0; i < N; i++)
		for (int j = 0; j < N; j++)
			m[i][j] = 1; // line:fill
	printf("%.0f\n", walk());
}
