package testenv

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// samplingRefusal says why this user cannot open perf events, if so.
func samplingRefusal() error {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Bits: unix.PerfBitExcludeKernel}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("the kernel refuses perf_event_open: %w", err)
	}
	return unix.Close(fd)
}
