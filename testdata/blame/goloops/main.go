// Goloops has loops in which the line marked with the loop's name does nearly all the waiting.
// Usage: goloops all ROUNDS
package main

import (
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
)

type node struct {
	next *node
	_    [56]byte
}

var (
	counter atomic.Uint64
	result  uint64 //nolint:unused // writing it keeps the work from being optimised away
)

//go:noinline
func chase(p *node, steps int) (*node, uint64) {
	var sum uint64
	for range steps {
		p = p.next // line:chase
		sum = sum*3 + 1
	}
	return p, sum
}

//go:noinline
func probe(table []uint64, steps int) uint64 {
	x := uint64(1)
	for range steps {
		x += table[x>>40] // line:probe
		x = (x ^ x>>29) * 0x9e3779b97f4a7c15
	}
	return x
}

//go:noinline
func count(steps int) (x uint64) {
	for range steps {
		counter.Add(1) // line:count
		x = x*3 + 1
	}
	return x
}

//go:noinline
func guess(bits []bool) {
	for i := range bits {
		if bits[i] { // line:guess
			result = uint64(i)
		}
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[2])
	nodes, table, bits := make([]node, 1<<21), make([]uint64, 1<<24), make([]bool, 200_000)
	for i := range nodes {
		nodes[i].next = &nodes[(i*1664525+1013904223)%len(nodes)]
	}
	for i := range table {
		table[i] = 1
	}
	for i := range bits {
		bits[i] = rand.N(2) == 0
	}
	_, result = chase(&nodes[0], rounds*8_000)
	result = probe(table, rounds*8_000) + count(rounds*150_000)
	for range rounds {
		guess(bits)
	}
}
