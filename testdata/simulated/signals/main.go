// Signals does what makes Go handle signals, on many threads: it recovers from
// nil dereferences, waits for children, and has a loop preempted. Then it makes
// known numbers of misses, and prints its name and GODEBUG.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
)

type order struct {
	price, tax int
	_          [6]int // one cache line each
}

//go:noinline
func prices(orders []order) (sum int) {
	for i := range orders {
		sum += orders[i].price // line:one
	}
	return sum
}

//go:noinline
func mixed(a, b []order) (sum int) {
	for i := range min(len(a), len(b)) {
		sum += a[i].price + b[i].tax // line:two
	}
	return sum
}

func taxes(orders []order) (sum int) {
	for i := range orders {
		sum += orders[i].tax // line:inlined
	}
	return sum
}

//go:noinline
func twice(a, b []order) int {
	first := taxes(a)
	return first + taxes(b)
}

//go:noinline
func dereference(p *int) (value int) {
	defer func() { _ = recover() }()
	return *p
}

func main() {
	if len(os.Args) > 1 {
		return
	}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			dereference(nil)
			if i < 2 && exec.Command(os.Args[0], "child").Run() != nil {
				os.Exit(1)
			}
		})
	}
	group.Wait()

	var spinning atomic.Bool
	go func() {
		for spinning.Store(true); spinning.Load(); { //nolint:revive // a loop without calls, which only a signal can preempt
		}
	}()
	for !spinning.Load() {
		runtime.Gosched()
	}
	runtime.GC() // it ends only if a signal stops the loop
	spinning.Store(false)

	a, b := make([]order, 20000), make([]order, 20000)
	fmt.Println(prices(a)+mixed(a, b)+twice(a, b), os.Args[0], os.Getenv("GODEBUG"))
}
