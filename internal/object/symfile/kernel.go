package symfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/kmod"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

const kernelPath = "[kernel.kallsyms]"

// isCoreKernel tells the kernel from its modules.
func (m Mapping) isCoreKernel() bool {
	return m.Kernel && (strings.HasPrefix(m.Path, "[kernel") || strings.Contains(m.Path, "vmlinux"))
}

// mark returns the symbol whose address the mapping gives, or "".
func (m Mapping) mark() string {
	if name, ok := strings.CutPrefix(m.Path, kernelPath); ok && m.Offset != 0 {
		return name
	}
	return ""
}

func runningKernelID() string {
	notes, _ := os.ReadFile("/sys/kernel/notes")
	return elffile.NoteBuildID(notes)
}

func readKallsyms(modules bool) (*symtab.Kernel, error) {
	list, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil, err
	}
	defer list.Close()
	return symtab.ReadKallsyms(list, modules)
}

// readKernel returns the list of symbols that fits a kernel mapping. That of
// another boot fits only the same build, and only once it is moved by a mark.
func (f *File) readKernel() (*symtab.Kernel, error) {
	s, m := f.owner, f.mapping
	switch {
	case !m.Kernel:
		return nil, nil
	case s.options.Live, !m.isCoreKernel() && f.moduleStart() != 0:
		return s.kallsymsWithModules()
	case !m.isCoreKernel():
		return nil, errors.New("a kernel module is named only where the same build of it is loaded, and its addresses are not hidden")
	case m.mark() == "":
		return nil, errors.New("the recording does not say where the kernel was loaded")
	case f.image() != nil:
		return nil, nil
	}
	if list := s.store.Kallsyms(m.BuildID); list != nil {
		defer list.Close()
		return symtab.ReadKallsyms(list, false)
	}
	if locate.SameID(m.BuildID, runningKernelID()) {
		return s.kallsyms()
	}
	return nil, &unavailableError{fmt.Errorf("it is not the running kernel, and no vmlinux has the build id %s", cmp.Or(m.BuildID, "(none recorded)"))}
}

// findModuleStart returns where this machine has loaded the same build of a module, or 0.
func (f *File) findModuleStart() uint64 {
	if name := kmod.Name(f.mapping.Path); locate.SameID(f.mapping.BuildID, kmod.BuildID(name)) {
		return kmod.Start(name)
	}
	return 0
}

// kernelBias undoes the random placement of the kernel. Its own addresses are
// those of vmlinux if that is at hand, and else those of the list of symbols.
func (f *File) kernelBias(m Mapping) uint64 {
	mark, loaded := m.mark(), m.Offset
	if f.owner.options.Live {
		if f.image() == nil || f.kernel() == nil {
			return 0
		}
		mark, loaded = "_stext", f.kernel().Marks["_stext"]
	} else if !m.isCoreKernel() && f.moduleStart() != 0 {
		return f.moduleStart() - m.Start
	}
	if own := f.kernelMark(mark); own != 0 {
		return own - loaded
	}
	return 0
}

// kernelMark returns the kernel's own address of a mark, or 0.
func (f *File) kernelMark(name string) uint64 {
	image, list := f.image(), f.kernel()
	if image == nil {
		if list == nil {
			return 0
		}
		return list.Marks[name]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.marks[name]; !known {
		if f.marks == nil {
			f.marks = map[string]uint64{}
		}
		_ = mapped.Guard(func() error {
			f.marks[name], _ = image.SymbolAddress(name)
			return nil
		})
	}
	return f.marks[name]
}

// kernelIsPlaced reports whether kernelBias had what it needs.
func (f *File) kernelIsPlaced() bool {
	if f.owner.options.Live || !f.mapping.isCoreKernel() {
		return f.kernel() != nil
	}
	return f.kernelMark(f.mapping.mark()) != 0
}

// readOwnVDSO copies the vDSO, which all 64-bit processes share, out of our memory.
func readOwnVDSO() (*locate.Image, error) {
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		return nil, err
	}
	defer maps.Close()
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		var start, end int64
		if !strings.HasSuffix(lines.Text(), " "+vdsoPath) {
			continue
		}
		if _, err := fmt.Sscanf(lines.Text(), "%x-%x", &start, &end); err != nil {
			return nil, err
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil, err
		}
		defer memory.Close()
		data := make([]byte, end-start)
		if _, err := memory.ReadAt(data, start); err != nil {
			return nil, err
		}
		return locate.NewImage(vdsoPath, data)
	}
	return nil, os.ErrNotExist
}
