// Package symbolize turns addresses into functions, source lines and inlined
// callers. It reads ELF symbols, DWARF 2 to 5 wherever it is kept, Go's own
// tables, the kernel's symbols and the maps of JIT compilers.
//
// A file is known by its build id, or by its inode where it has none. Code
// whose file cannot be shown to be the right one is left without names.
//
// If DEBUGINFOD_URLS is set, missing debug files are downloaded from there.
package symbolize

import (
	"time"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// Options configure a Symbolizer.
type Options struct {
	// SymbolDirs are searched, with their subfolders, for programs and their debug files.
	SymbolDirs []string
	// Live says that mappings are of this machine, now. Files are then reached
	// through their processes, and the vDSO, the kernel and JIT code get names.
	Live bool
	// Signatures keeps parameters, template arguments and clone suffixes in
	// Frame.Function, as c++filt does.
	Signatures bool
}

// A Mapping is a file, or other code, in a process's memory.
type Mapping struct {
	// PID is the process that has the mapping, or 0 if it is not known.
	PID int
	// Path is as the kernel gives it: a path as that process sees it, or a
	// name such as "[vdso]" or "//anon".
	Path string
	// BuildID is the file's GNU build id in hex. Where it is "", a non-zero
	// Inode tells the right file from another at the same path.
	BuildID string
	Inode   uint64
	// Time is when the file was mapped, if that is known. Inode numbers are
	// reused, so without a BuildID a file that was written later is refused.
	Time time.Time
	// The file from Offset on is at the addresses [Start, Start+Len).
	Start, Len, Offset uint64
	// Kernel marks the kernel and its modules. As in perf, the Path
	// "[kernel.kallsyms]_text" says that Offset is the address of _text.
	Kernel bool
}

// A Frame is one function at an address. An address in inlined code has several.
type Frame struct {
	// Function is the name for people: demangled, without parameters, template
	// arguments or Rust's hash.
	Function string
	// SystemName is the name that the linker saw.
	SystemName string
	// File and Line are "" and 0 where the code has only a symbol.
	File string
	Line int
	// StartLine is the line of the function's declaration, or 0.
	StartLine int
}

// A Symbolizer finds and holds the files behind mappings. It and its Files are
// safe for concurrent use.
type Symbolizer symfile.Symbolizer

// New returns a Symbolizer, which the caller must close.
func New(options Options) *Symbolizer { return (*Symbolizer)(symfile.New(symfile.Options(options))) }

// Close releases every file. Frames and names stay valid.
func (s *Symbolizer) Close() error { return (*symfile.Symbolizer)(s).Close() }

// Open gets hold of the file behind an executable mapping, and reads only its
// headers. Call it while the process lives: the file then stays available even
// if it is deleted or replaced. It uses no descriptor.
//
// Mappings of one file give the same File. Open never returns nil: a File that
// was not found names nothing, and its Problem says why.
func (s *Symbolizer) Open(m Mapping) *File {
	return (*File)((*symfile.Symbolizer)(s).Open(symfile.Mapping(m)))
}

// A File names the addresses of one program, library, kernel or JIT compiler.
// Each part of it is found and read when it is first needed.
type File symfile.File

// BuildID returns the GNU build id in hex, or "".
func (f *File) BuildID() string { return (*symfile.File)(f).BuildID() }

// Address converts an address in a mapping of this file to the file's own, the
// one that its linker gave. The two differ by a constant for each mapping.
func (f *File) Address(m Mapping, runtimeAddr uint64) uint64 {
	return (*symfile.File)(f).Address(symfile.Mapping(m), runtimeAddr)
}

// Frames returns the frames at each of the file's own addresses, innermost
// first, or nil where nothing is known. For a return address, pass the address
// before it.
//
// Each call decodes the compilation units that its addresses are in, so one
// call with all addresses is far quicker than many.
func (f *File) Frames(addrs []uint64) [][]Frame {
	all := make([][]Frame, len(addrs))
	for i, frames := range (*symfile.File)(f).Frames(addrs) {
		for _, frame := range frames {
			all[i] = append(all[i], Frame(frame))
		}
	}
	return all
}

// Variable returns the global variable that covers one of the file's own addresses.
func (f *File) Variable(addr uint64) (name string, ok bool) { return (*symfile.File)(f).Variable(addr) }

// Problem says why names or lines were missing from the results of Frames so
// far, and what to do about it. It returns nil if nothing can be improved.
func (f *File) Problem() error { return (*symfile.File)(f).Problem() }
