// Package perfsys is the narrow set of system calls through which the sampler
// reaches perf_event, so that a test can stand in a kernel for any CPU.
package perfsys

import (
	"context"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Kernel serves perf_event descriptors. Its errors are unix.Errno values.
type Kernel interface {
	Open(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (fd int, err error)
	// Map returns size bytes: the control page, then the ring.
	Map(fd, size int) ([]byte, error)
	// MapAux returns a ring's AUX area, whose place must have been written to the control page.
	MapAux(fd, offset, size int) ([]byte, error)
	Unmap(memory []byte) error
	// Ioctl serves ENABLE, DISABLE and SET_OUTPUT.
	Ioctl(fd int, request uint, arg int) error
	ID(fd int) (uint64, error)
	Read(fd int, buf []byte) (int, error)
	// Poll may return early for any reason.
	Poll(fds []unix.PollFd, timeout time.Duration) error
	Close(fd int) error
}

type contextKey struct{}

// With returns a context in which the sampler uses k. It travels this way to
// stay out of the sampler's public API.
func With(ctx context.Context, k Kernel) context.Context {
	return context.WithValue(ctx, contextKey{}, k)
}

// From returns the kernel given to With, or else Linux.
func From(ctx context.Context) Kernel {
	if k, ok := ctx.Value(contextKey{}).(Kernel); ok {
		return k
	}
	return linux{}
}

type linux struct{}

func (linux) Open(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
	return unix.PerfEventOpen(attr, pid, cpu, group, flags|unix.PERF_FLAG_FD_CLOEXEC)
}

func (linux) Map(fd, size int) ([]byte, error) {
	return unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// A writable mapping tells the kernel not to overwrite what is unread.
func (linux) MapAux(fd, offset, size int) ([]byte, error) {
	return unix.Mmap(fd, int64(offset), size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func (linux) Unmap(memory []byte) error { return unix.Munmap(memory) }

func (linux) Ioctl(fd int, request uint, arg int) error { return unix.IoctlSetInt(fd, request, arg) }

func (linux) ID(fd int) (id uint64, err error) {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return 0, errno
	}
	return id, nil
}

func (linux) Read(fd int, buf []byte) (int, error) { return unix.Read(fd, buf) }

func (linux) Close(fd int) error { return unix.Close(fd) }
