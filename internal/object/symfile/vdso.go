package symfile

import (
	"sync"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/locate"
)

const vdsoPath = "[vdso]"

// runningVDSO returns the vDSO that this kernel gives to 64-bit processes, or nil.
var runningVDSO = sync.OnceValue(func() *locate.Image {
	data, err := procfs.RunningKernel().VDSO()
	if err != nil {
		return nil
	}
	image, err := locate.NewImage(vdsoPath, data)
	if err != nil {
		return nil
	}
	return image
})

// RunningVDSOID returns the build id of the vDSO that this kernel gives to 64-bit processes, or "".
func RunningVDSOID() string {
	if runningVDSO() == nil {
		return ""
	}
	return runningVDSO().ID
}

// is32Bit reports whether a vDSO is that of a 32-bit process.
func (m Mapping) is32Bit() bool { return m.Start != 0 && m.Start < 1<<32 }

// findVDSO returns the running kernel's vDSO if it is the one that was mapped, or nil.
func (f *File) findVDSO() *locate.Image {
	m := f.mapping
	if locate.SameID(RunningVDSOID(), m.BuildID) || f.owner.options.Live && m.BuildID == "" && !m.is32Bit() {
		return runningVDSO()
	}
	return nil
}
