package unwind

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// A file is the part of *symbolize.File that a table reads.
type file interface {
	Contents() []byte
	Section(name string) (data []byte, addr uint64)
}

// A ruleSource is one kind of unwind table.
type ruleSource interface {
	// find returns the key of the only function that could hold addr.
	find(addr uint64) (key uint64, ok bool)
	decode(key uint64) (*functionRules, error)
}

// sourceKinds lists the tables in the order in which they are asked. Each is
// opened when those before it first fail. .debug_frame is last, since it may
// have to be found in another file, inflated and indexed.
var sourceKinds = [...]struct {
	name string
	open func(*fileTable) (ruleSource, error)
}{
	{".gopclntab", openGoTable},
	{".eh_frame", openEHFrame},
	{".debug_frame", openDebugFrame},
}

// A fileTable yields the rules of one file.
type fileTable struct {
	file        file
	path        string
	elf         *elffile.File // nil if there is no file, as for JIT code
	arch        *arch         // nil for another architecture
	main        uint64        // where main starts, or 0
	entry       uint64
	sources     []openSource
	isLibc      bool
	isGenerated bool  // the code was made at run time
	err         error // the first damage met

	namesMakecontext *bool // nil until makesFibers is asked

	// starts has, for each part of the file that was mapped, the file's own address of its start.
	starts map[extent]uint64
}

type extent struct{ offset, len uint64 }

type openSource struct {
	ruleSource
	decoded map[uint64]*functionRules // nil for a damaged one
}

func newTable(f file, name string) *fileTable {
	t := &fileTable{file: f, path: name, starts: map[extent]uint64{}}
	for _, prefix := range [...]string{"libc.so", "libc-2.", "libpthread", "ld-musl-"} {
		t.isLibc = t.isLibc || strings.HasPrefix(path.Base(name), prefix)
	}
	t.guard(func() {
		contents := f.Contents()
		// The symbolizer tells of a file that is missing or not ELF.
		t.elf, _ = elffile.Parse(contents)
		if t.elf == nil {
			return
		}
		t.entry = binary.LittleEndian.Uint64(contents[24:])
		for _, a := range archs {
			if a.machine == t.elf.Machine && t.elf.WordSize() == 8 {
				t.arch = a
			}
		}
		if t.arch == &amd64 { // arm64 code keeps frame records, which lead past main
			t.main = t.findMain()
		}
	})
	return t
}

// guard runs code that reads the file, which may be cut short at any moment.
func (t *fileTable) guard(read func()) {
	if err := mapped.Guard(func() error { read(); return nil }); err != nil {
		t.err, t.elf = cmp.Or(t.err, err), nil
	}
}

// rule returns the rule at one of the file's own addresses, and the start of its function or 0.
func (t *fileTable) rule(addr uint64) (r rule, start uint64) {
	r.kind = noTable
	switch {
	case t.elf == nil:
	case t.arch == nil:
		r.kind = foreign
	default:
		t.guard(func() { r, start = t.search(addr) })
	}
	return r.resolved(addr), start
}

func (t *fileTable) search(addr uint64) (r rule, start uint64) {
	// The trampoline is known by its code, since arm64's vDSO, musl and Go do
	// not describe it. A caller is looked up one byte before its return address.
	if t.startsSigreturn(addr) || t.startsSigreturn(addr+1) || t.startsSigreturn(addr-t.arch.syscallAt) {
		return rule{kind: signal}, 0
	}
	f := t.covering(addr)
	if f != nil {
		return f.at(addr), f.start
	}
	// The dynamic linker's first instructions, and musl's, have no table.
	const entryCode = 64
	r = t.stubRule(addr)
	if r.kind == noTable && addr-t.entry < entryCode && t.err == nil {
		r.kind = outermost
	}
	if r.kind == noTable && t.err == nil && t.hasNoFrame(addr) {
		r = entryRule(t.arch)
	}
	return r, 0
}

// covering returns the function that holds an address, or nil.
func (t *fileTable) covering(addr uint64) *functionRules {
	for kind := range sourceKinds {
		f := t.function(kind, addr)
		if f.covers(addr) {
			return f
		}
	}
	return nil
}

func (t *fileTable) function(kind int, addr uint64) *functionRules {
	if kind == len(t.sources) {
		opened, err := sourceKinds[kind].open(t)
		t.damaged(kind, err)
		t.sources = append(t.sources, openSource{opened, map[uint64]*functionRules{}})
	}
	s := t.sources[kind]
	if s.ruleSource == nil {
		return nil
	}
	key, ok := s.find(addr)
	if !ok {
		return nil
	}
	f, ok := s.decoded[key]
	if !ok {
		var err error
		f, err = s.decode(key)
		t.damaged(kind, err)
		s.decoded[key] = f
	}
	return f
}

func (t *fileTable) damaged(kind int, err error) {
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("%s: %w", sourceKinds[kind].name, err)
	}
}

func (t *fileTable) section(name string) (data []byte, addr uint64) {
	s := t.elf.Section(name)
	if s != nil {
		return t.elf.Raw(s), s.Addr
	}
	return nil, 0
}

func (t *fileTable) startsSigreturn(addr uint64) bool {
	code := t.elf.At(addr)
	return len(code) >= len(t.arch.sigreturn) && string(code[:len(t.arch.sigreturn)]) == t.arch.sigreturn
}
