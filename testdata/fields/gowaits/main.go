// Loops that each wait for one field.
package main

import (
	"os"
	"runtime/debug"
	"sync/atomic"
)

const n, steps = 1 << 21, 20000

type price struct{ net, tax uint64 } //nolint:unused // a neighbour that must not get the name

type item[T any] struct {
	next *item[T]
	price
	spare [5]T //nolint:unused // a neighbour that must not get the name
}

type meter struct{ received, sent atomic.Int64 } //nolint:unused // a neighbour that must not get the name

func mix(x uint64) uint64 { return (x^x>>29)*0x9e3779b97f4a7c15 + 1 }

//go:noinline
func chase(p *item[int]) *item[int] {
	for range steps {
		p = p.next
	}
	return p
}

//go:noinline
func probe(items []item[int], x uint64) uint64 {
	for range steps {
		x = mix(x + items[x>>43].tax)
	}
	return x
}

//go:noinline
func count(m *meter) {
	for range 16 * steps {
		m.sent.Add(1)
	}
}

func main() {
	debug.SetGCPercent(-1)
	items := make([]item[int], n)
	for i := range items {
		items[i].next = &items[(i*1664525+1013904223)%n]
	}
	last, x, m := &items[0], uint64(1), new(meter)
	for range 40 {
		last, x = chase(last), probe(items, x)
		count(m)
	}
	if x == 0 {
		os.Exit(1)
	}
}
