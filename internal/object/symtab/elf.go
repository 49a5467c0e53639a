package symtab

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// Functions gathers the code symbols of a program and of its debug files, and
// names the program's PLT stubs "name@plt". The table points into the files.
func Functions(program *elffile.File, debug ...*elffile.File) *Table {
	t := gather(append([]*elffile.File{program}, debug...), true)
	t.pools = append(t.pools, nil)
	t.finish()
	t.boundUnsized(program, hasLocalFunctions(program) || slices.ContainsFunc(debug, hasLocalFunctions))
	named := len(t.entries)
	t.addStubs(program)
	if len(t.entries) > named {
		t.finish()
	}
	return t
}

// Variables gathers the data symbols of a program and of its debug files. It
// copies their names: they are wanted one by one, while the files may change.
func Variables(program *elffile.File, debug ...*elffile.File) *Table {
	t := gather(append([]*elffile.File{program}, debug...), false)
	for i := range t.pools {
		t.pools[i] = slices.Clone(t.pools[i])
	}
	t.finish()
	return t
}

func gather(files []*elffile.File, code bool) *Table {
	t := &Table{}
	for _, f := range files {
		isPLT := make([]bool, len(f.Sections))
		for i := range f.Sections {
			isPLT[i] = f.Sections[i].IsPLT()
		}
		for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
			symbols := f.Symbols(kind)
			t.entries = slices.Grow(t.entries, symbols.Len())
			for i := range symbols.Len() {
				s := symbols.At(i)
				if s.Section == elf.SHN_UNDEF || s.Section >= elf.SHN_LORESERVE || int(s.Section) >= len(f.Sections) {
					continue
				}
				section := &f.Sections[s.Section]
				if section.Flags&elf.SHF_ALLOC == 0 || code != (section.Flags&elf.SHF_EXECINSTR != 0) {
					continue
				}
				if isPLT[s.Section] { // mold has its own names for stubs, such as strlen$plt
					continue
				}
				e := entry{start: s.Addr, end: s.Addr + s.Size, name: s.Name, pool: uint8(len(t.pools)), binding: bindingOf(s)}
				switch elf.ST_TYPE(s.Info) {
				case elf.STT_SECTION, elf.STT_FILE, elf.STT_TLS:
					continue
				case elf.STT_NOTYPE:
					// Arm's $x and $d mark kinds of bytes.
					name := elffile.CString(symbols.Names, uint64(s.Name))
					if len(name) == 0 || name[0] == '$' {
						continue
					}
				case elf.STT_FUNC:
					e.isFunction = s.Size > 0
				}
				if s.Size == 0 && code {
					e.end, e.unsized = section.Addr+section.Size, true
				}
				t.entries = append(t.entries, e)
			}
			t.pools = append(t.pools, symbols.Names)
		}
	}
	return t
}

// hasLocalFunctions reports whether a file has kept the symbols of static functions, which strip -x removes.
func hasLocalFunctions(f *elffile.File) bool {
	symbols := f.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		s := symbols.At(i)
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			return true
		}
	}
	return false
}

func bindingOf(s elffile.Symbol) binding {
	switch elf.ST_BIND(s.Info) {
	case elf.STB_LOCAL:
		return local
	case elf.STB_WEAK:
		return weak
	}
	return global
}

func (t *Table) addStubs(f *elffile.File) {
	const maxStubNames = 64 << 20
	bySlot := map[uint64][]elffile.Stub{}
	for _, stub := range f.Stubs() {
		bySlot[stub.Slot] = append(bySlot[stub.Slot], stub)
	}
	if len(bySlot) == 0 {
		return
	}
	dynamic := f.Symbols(elf.SHT_DYNSYM)
	functions := *t
	for r := range f.Relocations() {
		stubs := bySlot[r.Addr]
		if stubs == nil {
			continue
		}
		delete(bySlot, r.Addr)
		var name string
		if r.Symbol == 0 {
			name = functions.Find(r.Addend).Name("") // an ifunc's resolver has the function's name
		} else if r.Symbol < dynamic.Len() {
			name = string(elffile.CString(dynamic.Names, uint64(dynamic.At(r.Symbol).Name)))
		}
		for _, stub := range stubs {
			if name != "" && len(t.pools[len(t.pools)-1]) < maxStubNames {
				t.add(entry{start: stub.Addr, end: stub.Addr + stub.Size}, []byte(name+"@plt"))
			}
		}
	}
}

// NameJumpTargets names each unnamed function that a named one only jumps to.
// Compilers leave the x86 vDSO's clock_gettime so: all its time is in the target.
func (t *Table) NameJumpTargets(f *elffile.File) {
	const jump, jumpSize = 0xe9, 5
	if f.Machine != elf.EM_X86_64 {
		return
	}
	starts := f.FunctionStarts()
	_, codeEnd := f.Code()
	functions := *t
	for _, e := range functions.entries {
		code := f.At(e.start)
		if e.end-e.start > 16 || uint64(len(code)) < e.end-e.start {
			continue
		}
		code = code[:e.end-e.start]
		if len(code) < jumpSize || code[len(code)-jumpSize] != jump {
			continue
		}
		target := e.end + uint64(int32(binary.LittleEndian.Uint32(code[len(code)-4:])))
		i, found := slices.BinarySearch(starts, target)
		if found && functions.Find(target).Name("") == "" {
			e.start, e.end = target, codeEnd
			if i+1 < len(starts) {
				e.end = starts[i+1]
			}
			t.entries = append(t.entries, e)
		}
	}
	t.finish()
}
