// An MPI program in which rank r takes 5,000 × (r + 1) page faults on one line.
#include <mpi.h>

#include "pages.h"

int main(int argc, char **argv) {
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	long count = 5000 * (rank + 1);
	volatile char *pages = fresh_pages(count);
	for (long i = 0; i < count; i++)
		pages[i * page_size] = 1; // line:touch
	return MPI_Finalize();
}
