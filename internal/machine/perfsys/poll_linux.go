package perfsys

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (linux) Poll(fds []unix.PollFd, timeout time.Duration) error {
	limit := unix.NsecToTimespec(timeout.Nanoseconds())
	errno := blockInPpoll(unsafe.SliceData(fds), len(fds), &limit)
	if errno != 0 && errno != unix.EINTR {
		return errno
	}
	return nil
}

// blockInPpoll is ppoll(2), announced to Go's scheduler as a call that will block.
//
// The scheduler takes any other system call for a short one. Its monitor thread then wakes some sixty
// times in the first 10 ms to see whether the call has returned, and each time may preempt the profiled program.
// Go's own poller has no such cost, but cannot wait for a set of perf events: a nested epoll would
// use up their readiness, which the kernel reports only once.
//
// Between the two runtime calls the stack must not grow, and the race detector must not run.
//
//go:nosplit
//go:norace
func blockInPpoll(fds *unix.PollFd, count int, limit *unix.Timespec) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(fds)), uintptr(count), uintptr(unsafe.Pointer(limit)), 0, 0, 0)
	exitsyscall()
	return errno
}

// The runtime's source promises to keep these two for other packages.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
