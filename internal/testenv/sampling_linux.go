package testenv

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sampling skips the test where the kernel refuses perf_event_open to this user.
func Sampling(t testing.TB) {
	t.Helper()
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Bits: unix.PerfBitExcludeKernel}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		Missing(t, "perf_event_open ("+err.Error()+")")
	}
	_ = unix.Close(fd)
}
