package process

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// OnDisposableThread calls work on a thread of its own, and returns once that thread has ended.
// It is for work that leaves a mark on its thread, such as perf events to inherit
// or the role of a tracer.
func OnDisposableThread(work func() error) error {
	type result struct {
		tid int
		err error
	}
	done := make(chan result)
	go func() {
		runtime.LockOSThread() // Go ends a thread whose goroutine returns locked
		tid := unix.Gettid()
		if tid != unix.Getpid() {
			done <- result{tid, work()}
			return
		}
		// But it only parks the main thread. Holding that one gets us another.
		defer runtime.UnlockOSThread()
		done <- result{0, OnDisposableThread(work)}
	}()
	r := <-done
	for r.tid != 0 && unix.Tgkill(unix.Getpid(), r.tid, 0) == nil {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
	}
	return r.err
}
