package symfile

import (
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
)

// findModuleStart returns where this machine has loaded the same build of a kernel module, or 0.
func (f *File) findModuleStart() uint64 {
	kernel, name := procfs.RunningKernel(), procfs.ModuleName(f.mapping.Path)
	if !locate.SameID(f.mapping.BuildID, elffile.NoteBuildID(kernel.ModuleNotes(name))) {
		return 0
	}
	return kernel.ModuleStart(name)
}
