package event

import (
	"context"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
)

func trialOpener(ctx context.Context) func(trial) error {
	kernel := perfsys.From(ctx)
	return func(t trial) error {
		attr := unix.PerfEventAttr{
			Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Type: t.typ, Config: t.config, Ext1: t.config1,
			Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		}
		if t.excludeGuest {
			attr.Bits |= unix.PerfBitExcludeGuest
		}
		fd, err := kernel.Open(&attr, 0, t.cpu, -1, 0)
		if err != nil {
			return err
		}
		return kernel.Close(fd)
	}
}
