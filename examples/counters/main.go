// Counters has two goroutines that each count in a field of their own, and still
// slow each other down, to give hwprof something to find. With -padded the
// fields lie in different cache lines.
package main

import (
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
)

type meter struct {
	sent     atomic.Int64
	received atomic.Int64
}

type paddedMeter struct {
	sent     atomic.Int64
	_        [128]byte
	received atomic.Int64
}

func main() {
	n := flag.Int("n", 30_000_000, "each goroutine counts to `N`")
	padded := flag.Bool("padded", false, "keep the counters apart: the fix")
	flag.Parse()

	if *padded {
		m := new(paddedMeter)
		together(*n, m.send, m.receive)
		fmt.Println(m.sent.Load() + m.received.Load())
	} else {
		m := new(meter)
		together(*n, m.send, m.receive)
		fmt.Println(m.sent.Load() + m.received.Load())
	}
}

func (m *meter) send()    { m.sent.Add(1) }
func (m *meter) receive() { m.received.Add(1) }

func (m *paddedMeter) send()    { m.sent.Add(1) }
func (m *paddedMeter) receive() { m.received.Add(1) }

// together repeats each task n times, in a goroutine of its own.
func together(n int, tasks ...func()) {
	var wg sync.WaitGroup
	for _, task := range tasks {
		wg.Go(func() {
			for range n {
				task()
			}
		})
	}
	wg.Wait()
}
