// A pointer chase over 256 MiB. Each step loads a line that no cache holds and
// no prefetcher can foresee, and the program makes hardly any other load.
#include <stdio.h>
#include <stdlib.h>

enum { NODES = (256 << 20) / 64 };

struct node {
	struct node *next;
	char rest_of_line[56];
};

volatile long visits;

__attribute__((noinline)) void link_nodes(struct node *nodes) {
	// This generator has the full period, so the nodes form one cycle.
	for (unsigned long i = 0; i < NODES; i++)
		nodes[i].next = &nodes[(i * 1664525 + 1013904223) % NODES]; // line:store
}

// The loop is one line, so that a sample which comes a little late stays on it.
__attribute__((noinline)) struct node *chase(struct node *p, long steps) {
	while (steps-- > 0) p = p->next; // line:chase
	return p;
}

__attribute__((noinline)) void visit(void) {
	visits++; // line:visit
}

int main(int argc, char **argv) {
	struct node *nodes = aligned_alloc(sizeof *nodes, NODES * sizeof *nodes);
	if (!nodes)
		return 1;
	link_nodes(nodes);
	struct node *end = chase(nodes, argc > 1 ? atol(argv[1]) : 4 * NODES);
	visit(); // line:call
	printf("%td\n", end - nodes); // line:elsewhere
}
