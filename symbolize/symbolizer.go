// Package symbolize turns addresses into functions, source lines and inlined
// callers.
package symbolize

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/hex"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

// Options configure a Symbolizer.
type Options struct {
	// SymbolDirs are searched for programs and their debug files.
	SymbolDirs []string
	// Live says that mappings are of this machine, now.
	Live bool
}

// A Symbolizer finds and holds the files behind mappings.
type Symbolizer struct {
	mu    sync.Mutex
	files map[string]*File
}

// New returns a Symbolizer, which the caller must close.
func New(Options) *Symbolizer { return &Symbolizer{files: map[string]*File{}} }

// Close releases every file.
func (s *Symbolizer) Close() error {
	for _, f := range s.files {
		if f.err == nil {
			_ = f.elf.Close()
		}
	}
	return nil
}

// Open gets hold of the file behind a mapping. It never returns nil.
func (s *Symbolizer) Open(m Mapping) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := m.Path + "\x00" + m.BuildID
	if s.files[key] == nil {
		f := &File{}
		if f.elf, f.err = elf.Open(m.Path); f.err != nil {
			f.elf = &elf.File{}
		}
		s.files[key] = f
	}
	return s.files[key]
}

// A File names the addresses of one program or library.
type File struct {
	elf *elf.File
	err error
}

// BuildID returns the GNU build id in hex, or "".
func (f *File) BuildID() string {
	note, _ := f.Section(".note.gnu.build-id")
	return hex.EncodeToString(note[min(16, len(note)):])
}

// Address converts an address in a mapping of this file to the file's own.
func (f *File) Address(m Mapping, runtimeAddr uint64) uint64 {
	offset := runtimeAddr - m.Start + m.Offset
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			return offset - p.Off + p.Vaddr
		}
	}
	return offset
}

// Frames returns the frames at each address, innermost first.
func (f *File) Frames(addrs []uint64) [][]Frame {
	frames := make([][]Frame, len(addrs))
	if f.err != nil {
		return frames
	}
	symbols, _ := f.elf.Symbols()
	dynamic, _ := f.elf.DynamicSymbols()
	symbols = append(symbols, dynamic...)
	data, err := f.elf.DWARF()
	for i, addr := range addrs {
		for _, s := range symbols {
			if addr-s.Value < s.Size {
				frames[i] = []Frame{{Function: demangle.Filter(s.Name, demangle.NoParams), SystemName: s.Name}}
				break
			}
		}
		if err != nil || frames[i] == nil {
			continue
		}
		if unit, err := data.Reader().SeekPC(addr); err == nil {
			var row dwarf.LineEntry
			if lines, _ := data.LineReader(unit); lines != nil && lines.SeekPC(addr, &row) == nil {
				frames[i][0].File, frames[i][0].Line = row.File.Name, row.Line
			}
		}
	}
	return frames
}

// Prefetch starts to load debug information in the background.
func (f *File) Prefetch() {}

// Variable returns the global variable at an address.
func (f *File) Variable(addr uint64) (name string, ok bool) {
	if frames := f.Frames([]uint64{addr})[0]; frames != nil {
		return frames[0].Function, true
	}
	return "", false
}

// Section returns a section's inflated content and its address.
func (f *File) Section(name string) (data []byte, addr uint64) {
	s := f.elf.Section(name)
	if s == nil {
		return nil, 0
	}
	data, _ = s.Data()
	return data, s.Addr
}

// Arch returns "amd64", "arm64" or "".
func (f *File) Arch() string {
	return map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[f.elf.Machine]
}

// Problem says why names or lines are missing.
func (f *File) Problem() error { return f.err }
