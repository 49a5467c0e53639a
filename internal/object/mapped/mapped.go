// Package mapped puts files in memory, and survives their being cut short there.
package mapped

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// ErrShrunk is the result of touching a page that its file no longer has.
var ErrShrunk = errors.New("it was cut short while it was being read")

// Guard runs code that reads mapped bytes. Another process can change them
// between a check and a use, so a failed bounds check is an error too: one
// that wraps a runtime.Error.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrShrunk
		case runtime.Error:
			err = fmt.Errorf("reading it failed: %w", cause)
		default:
			panic(cause)
		}
	}()
	return read()
}

// Each guards and runs job(0) to job(n-1) on all CPUs. A job that fails does
// not stop the others; the result is the error of the lowest one.
func Each(n int, job func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = Guard(func() error { return job(i) })
		}
	}
	var helpers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return cmp.Or(errs...)
}
