package symfile

import (
	"cmp"
	"debug/elf"
	"strings"
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/gotable"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// A File names the addresses of one program, library, kernel or JIT compiler.
// Each part of it is found and read when it is first needed.
type File struct {
	owner   *Symbolizer
	mapping Mapping // the first one
	key     fileKey
	opens   int // under owner.mu

	// inUse keeps Release from unmapping what is being read.
	inUse    sync.RWMutex
	released bool

	// What Open got hold of, or why it did not.
	program *locate.Image
	jit     *locate.JITMap
	openErr error

	image         func() *locate.Image // program, a copy, or only its debug file
	localDebug    func() *locate.Image
	debug         func() *locate.Image // the file with the DWARF, wherever from
	dwarf         func() *dwarf.Data
	goTable       func() *gotable.Table
	functions     func() *symtab.Table
	variables     func() *symtab.Table
	variableSpan  func() (start, end uint64)
	kernel        func() *symtab.Kernel
	frames        func() *elffile.Frames
	moduleStart   func() uint64
	linkerCanFold func() bool

	prefetch, prefetchData sync.Once

	mu      sync.Mutex
	trouble trouble
	// missedDownload is when the debug file was last asked for in vain, or zero.
	missedDownload time.Time
	links          *locate.Links
	used           []*locate.Image // all that names were taken from

	kernelSymbols map[string]uint64 // see kernelSymbol
}

func newFile(s *Symbolizer, key fileKey, m Mapping) *File {
	f := &File{owner: s, key: key, mapping: m}
	f.image = lazy(f, f.findImage)
	f.localDebug = lazy(f, f.findLocalDebug)
	f.debug = lazy(f, f.findDebug)
	f.dwarf = lazy(f, f.readDWARF)
	f.goTable = lazy(f, f.readGoTable)
	f.functions = lazy(f, f.readFunctions)
	f.variables = lazy(f, f.readVariables)
	f.variableSpan = sync.OnceValues(func() (start, end uint64) {
		f.using(func() { start, end = f.variablesOrNone().Span() })
		return start, end
	})
	f.frames = lazy(f, func() (*elffile.Frames, error) { return f.image().Frames(), nil })
	f.kernel = lazy(f, f.readKernel)
	f.moduleStart = sync.OnceValue(f.findModuleStart)
	f.linkerCanFold = sync.OnceValue(f.findLinkerCanFold)
	return f
}

// lazy reads a part once. If that fails, the part is nil and Problem says why.
func lazy[T any](f *File, read func() (*T, error)) func() *T {
	return sync.OnceValue(func() (part *T) {
		f.note(mapped.Guard(func() (err error) {
			part, err = read()
			return err
		}))
		return part
	})
}

// BuildID returns the GNU build id in hex, or "".
func (f *File) BuildID() string {
	if f.program != nil {
		return cmp.Or(f.mapping.BuildID, f.program.ID)
	}
	return f.mapping.BuildID
}

// Arch returns "amd64", "arm64", or "" for other code and unknown files.
func (f *File) Arch() (arch string) {
	f.using(func() {
		image := f.image()
		switch {
		case image == nil:
		case image.Machine == elf.EM_X86_64:
			arch = "amd64"
		case image.Machine == elf.EM_AARCH64:
			arch = "arm64"
		}
	})
	return arch
}

// Address converts an address in a mapping of this file to the file's own, the
// one that its linker gave. The two differ by a constant for each mapping.
func (f *File) Address(m Mapping, runtimeAddr uint64) (addr uint64) {
	addr = runtimeAddr
	f.using(func() {
		if m.Kernel {
			bias, _ := f.kernelBias(m)
			addr += bias
			return
		}
		image := f.image()
		if image != nil {
			addr += m.bias(image)
		} else if !f.PerProcess() {
			addr += m.Offset - m.Start
		}
	})
	return addr
}

// Variable returns the global variable that covers one of the file's own addresses.
func (f *File) Variable(addr uint64) (name string, ok bool) {
	f.using(func() {
		table := f.variables()
		if table != nil {
			name = f.displayName(table.Find(addr).Name(""))
		}
	})
	return name, name != ""
}

// VariableSpan returns a range of the file's addresses that holds all its variables. It is empty if there are none.
func (f *File) VariableSpan() (start, end uint64) { return f.variableSpan() }

// Section returns the inflated content and the address of a section of the
// file or of its debug file, or nil. It downloads no debug file.
//
// The bytes may be mapped from the file. They are read-only, end at Release or
// Close, and fault if the file is cut short: see runtime/debug.SetPanicOnFault.
func (f *File) Section(name string) (data []byte, addr uint64) {
	f.using(func() {
		image := f.image()
		if image != nil && image.Section(name) == nil && strings.HasPrefix(name, ".debug") {
			image = f.localDebug()
		}
		if image == nil || image.Section(name) == nil {
			return
		}
		addr = image.Section(name).Addr
		f.note(mapped.Guard(func() (err error) {
			data, err = image.Data(name)
			return err
		}))
	})
	return data, addr
}
