package doctor

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/event"
)

// Host returns the system that we run on, whose machine is m.
func Host(m *event.Machine) System {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err == nil {
		_ = unix.Close(fd)
	}
	return System{Machine: m, Root: os.DirFS("/"), OpenError: err}
}
