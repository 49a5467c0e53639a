package elffile

import (
	"debug/elf"
	"iter"
)

// A Symbol is an entry of a symbol table.
type Symbol struct {
	Addr, Size uint64
	Name       uint32 // offset in the table's Names
	Section    elf.SectionIndex
	Info       uint8
}

// Symbols is a symbol table.
type Symbols struct {
	Names   []byte
	entries []byte
	word    int
}

// Symbols returns the table of a type, SHT_SYMTAB or SHT_DYNSYM. It is empty
// if the file has none.
func (f *File) Symbols(kind elf.SectionType) Symbols {
	for _, s := range f.Sections {
		if s.Type == kind && uint64(s.link) < uint64(len(f.Sections)) {
			return Symbols{Names: f.Raw(&f.Sections[s.link]), entries: f.Raw(&s), word: f.word}
		}
	}
	return Symbols{word: f.word}
}

// Len returns the number of symbols.
func (t *Symbols) Len() int { return len(t.entries) / (8 + 2*t.word) }

// At returns symbol i, which must be below Len.
func (t *Symbols) At(i int) Symbol {
	if t.word == 4 {
		b := t.entries[16*i:]
		return Symbol{uint64(le.Uint32(b[4:])), uint64(le.Uint32(b[8:])), le.Uint32(b), elf.SectionIndex(le.Uint16(b[14:])), b[12]}
	}
	b := t.entries[24*i:][:24]
	return Symbol{le.Uint64(b[8:]), le.Uint64(b[16:]), le.Uint32(b), elf.SectionIndex(le.Uint16(b[6:])), b[4]}
}

// A Relocation tells the dynamic loader what to store at an address.
type Relocation struct {
	Addr   uint64
	Symbol int // index in the dynamic symbols, or 0
	Addend uint64
}

// Relocations yields the dynamic relocations of a 64-bit file.
func (f *File) Relocations() iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		for _, name := range []string{".rela.plt", ".rela.dyn", ".rela"} { //nolint:misspell // ELF's name
			for b := f.Raw(f.Section(name)); len(b) >= 24 && f.word == 8; b = b[24:] {
				if !yield(Relocation{le.Uint64(b), int(le.Uint32(b[12:])), le.Uint64(b[16:])}) {
					return
				}
			}
		}
	}
}

// FunctionStarts returns the sorted addresses in the index of the unwind
// table, if that has the encoding that all linkers use.
func (f *File) FunctionStarts() (starts []uint64) {
	const usualHeader, headerSize = "\x01\x1b\x03\x3b", 12
	s := f.Section(".eh_frame_hdr")
	index := f.Raw(s)
	if len(index) < headerSize || string(index[:4]) != usualHeader {
		return nil
	}
	for pairs := index[headerSize:]; len(pairs) >= 8; pairs = pairs[8:] {
		starts = append(starts, s.Addr+uint64(int32(le.Uint32(pairs))))
	}
	return starts
}

// SymbolAddress returns the address of a symbol in the full table.
func (f *File) SymbolAddress(name string) (uint64, bool) {
	symbols := f.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		s := symbols.At(i)
		if string(CString(symbols.Names, uint64(s.Name))) == name {
			return s.Addr, true
		}
	}
	return 0, false
}
