// Two goroutines count to N, in the form that the first argument names.
package main

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"
)

type meter struct{ sent, received atomic.Int64 }

type paddedMeter struct {
	sent     atomic.Int64
	_        [128]byte
	received atomic.Int64
}

type slot struct {
	hits  atomic.Int64
	limit int64 //nolint:unused // it only takes up room
}

var (
	stats meter // the linker aligns it to its size
	n     int
)

//go:noinline
func send(m *meter, n int) {
	for range n {
		m.sent.Add(1) // line:add
	}
}

//go:noinline
func receive(m *meter, n int) {
	for range n {
		m.received.Add(1)
	}
}

//go:noinline
func hit(slots []slot, id int) {
	for range 2 * n / len(slots) {
		slots[id].hits.Add(1)
	}
}

//go:noinline
func add(counter *atomic.Int64) {
	for range n {
		counter.Add(1)
	}
}

//go:noinline
func look(counter *atomic.Int64) (sum int64) { //nolint:unparam // returning the sum keeps the loads
	for range 8 * n {
		sum += counter.Load()
	}
	return sum
}

func together(tasks ...func()) {
	var wg sync.WaitGroup
	for _, task := range tasks {
		wg.Go(task)
	}
	wg.Wait()
}

func main() {
	n, _ = strconv.Atoi(os.Args[2])
	m, padded, slots := new(meter), new(paddedMeter), make([]slot, 4)
	switch os.Args[1] {
	case "heap":
		together(func() { send(m, n) }, func() { receive(m, n) })
	case "global":
		together(func() { send(&stats, n) }, func() { receive(&stats, n) })
	case "array": // with more goroutines than CPUs, they move between threads
		together(func() { hit(slots, 0) }, func() { hit(slots, 1) }, func() { hit(slots, 2) }, func() { hit(slots, 3) })
	case "padded":
		together(func() { add(&padded.sent) }, func() { add(&padded.received) })
	case "readonly":
		together(func() { look(&m.sent) }, func() { look(&m.received) })
	case "same":
		together(func() { send(m, n) }, func() { send(m, n) })
	case "handed":
		const turns = 100
		there, back := make(chan *meter), make(chan *meter)
		together(func() {
			for range turns {
				send(m, n/turns)
				there <- m
				<-back
			}
		}, func() {
			for range turns {
				receive(<-there, n/turns)
				back <- m
			}
		})
	default:
		os.Exit(2)
	}
}
