package symfile

import (
	"errors"
	"strings"

	"github.com/hwprof/hwprof/internal/object/mapped"
)

const kernelPath = "[kernel.kallsyms]"

var errKernelNotPlaced = errors.New("the recording does not say where the kernel was loaded")

// isCoreKernel tells the kernel from its modules.
func (m Mapping) isCoreKernel() bool {
	return m.Kernel && (strings.HasPrefix(m.Path, "[kernel") || strings.Contains(m.Path, "vmlinux"))
}

// referenceSymbol returns the symbol whose address is the mapping's Offset (perf's ref_reloc_sym), or "".
func (m Mapping) referenceSymbol() string {
	if name, ok := strings.CutPrefix(m.Path, kernelPath); ok && m.Offset != 0 {
		return name
	}
	return ""
}

// startsAtKernelText reports whether Start can be the kernel's first address. Where that is not
// known, a mapping starts at 0 or covers the whole upper half of the addresses.
func (m Mapping) startsAtKernelText() bool { return m.Start > 1<<63 }

// kernelBias returns what to add to an address to undo KASLR. The kernel's own
// addresses are those of vmlinux if that is at hand, and else those of kallsyms.
func (f *File) kernelBias(m Mapping) (bias uint64, known bool) {
	switch {
	case f.owner.options.Live:
		if f.image() == nil || f.kernel() == nil {
			return 0, f.kernel() != nil
		}
		linked := f.kernelSymbol("_stext")
		if linked == 0 {
			return 0, true
		}
		return linked - f.kernel().Marks["_stext"], true
	case !m.isCoreKernel():
		if f.moduleStart() == 0 {
			return 0, f.kernel() != nil
		}
		return f.moduleStart() - m.Start, f.kernel() != nil
	case m.referenceSymbol() != "":
		linked := f.kernelSymbol(m.referenceSymbol())
		if linked != 0 {
			return linked - m.Offset, true
		}
		return 0, false
	}
	// perf inject -B drops the reference symbol, and keeps the start, which is _text or
	// _stext. KASLR moves the kernel by a multiple of 2 MiB, which tells which it is.
	const kaslrAlignment = 2 << 20
	for _, name := range []string{"_text", "_stext"} {
		linked := f.kernelSymbol(name)
		if linked != 0 && m.startsAtKernelText() && (linked-m.Start)%kaslrAlignment == 0 {
			return linked - m.Start, true
		}
	}
	if f.kernel() != nil || f.image() != nil {
		f.note(errKernelNotPlaced)
	}
	return 0, false
}

// kernelSymbol returns the kernel's own address of _text or _stext, or 0.
func (f *File) kernelSymbol(name string) uint64 {
	image, list := f.image(), f.kernel()
	if image == nil {
		if list == nil {
			return 0
		}
		return list.Marks[name]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.kernelSymbols[name]; !known {
		if f.kernelSymbols == nil {
			f.kernelSymbols = map[string]uint64{}
		}
		_ = mapped.Guard(func() error {
			f.kernelSymbols[name], _ = image.SymbolAddress(name)
			return nil
		})
	}
	return f.kernelSymbols[name]
}
