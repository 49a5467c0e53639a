package symfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

func runningKernelID() string { return elffile.NoteBuildID(procfs.RunningKernel().Notes()) }

func readKallsyms(modules bool) (*symtab.Kernel, error) {
	list, err := procfs.RunningKernel().Kallsyms()
	if err != nil {
		return nil, err
	}
	defer list.Close()
	return symtab.ReadKallsyms(list, modules)
}

// readKernel returns the kallsyms that fits a kernel mapping. That of another
// boot fits only the same build, and only once kernelBias has undone KASLR.
func (f *File) readKernel() (*symtab.Kernel, error) {
	s, m := f.owner, f.mapping
	switch {
	case !m.Kernel:
		return nil, nil
	case s.options.Live, !m.isCoreKernel() && f.moduleStart() != 0:
		return s.kallsymsWithModules()
	case !m.isCoreKernel():
		return nil, errors.New("a kernel module is named only where the same build of it is loaded, and its addresses are not hidden")
	case m.referenceSymbol() == "" && !m.startsAtKernelText():
		return nil, errKernelNotPlaced
	case f.image() != nil:
		return nil, nil
	}
	list := s.store.Kallsyms(m.BuildID)
	if list != nil {
		defer list.Close()
		return symtab.ReadKallsyms(list, false)
	}
	if locate.SameID(m.BuildID, runningKernelID()) {
		return s.kallsyms()
	}
	id := cmp.Or(m.BuildID, "(none recorded)")
	return nil, &unavailableError{fmt.Errorf("it is not the running kernel, and no vmlinux has the build id %s", id)}
}

// nameKernel names addresses from kallsyms.
func (f *File) nameKernel(q query) {
	list := f.kernel()
	if list == nil {
		return
	}
	if f.image() != nil { // the addresses are vmlinux's
		bias, _ := f.kernelBias(f.mapping)
		for i := range q.addrs {
			q.addrs[i] -= bias
		}
	}
	f.nameOuters(q, &list.Functions, newNameCache(f.displayName))
}
