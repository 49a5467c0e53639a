package datatype

import (
	dw "debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"sync"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// An image tells what lies at the addresses of a file. It is safe for concurrent use.
type image struct {
	file     *elffile.File
	symbols  func() *symtab.Table
	isFolded func(addr uint64) bool
	got      *elffile.Section // the global offset table, or nil
	// relocated has the addresses that the loader puts in the global offset table.
	relocated func() map[uint64]uint64
	// routines has the stubs, and the entries of that table, that lead to memset and its like.
	routines func() map[uint64]Routine
	// dataStart and dataEnd bound the addresses that an instruction may hold as
	// plain numbers. Only a program that is not position-independent has any.
	dataStart, dataEnd int64
}

func newImage(d symfile.DebugInfo) *image {
	file := d.Program
	m := &image{file: file, symbols: d.Variables, isFolded: d.IsFolded, got: file.Section(".got")}
	m.relocated, m.routines = sync.OnceValue(m.readRelocations), sync.OnceValue(m.findRoutines)
	if file.Type != elf.ET_EXEC {
		return m
	}
	m.dataStart = maxOffset
	for _, s := range file.Segments {
		if s.Type == elf.PT_LOAD {
			m.dataStart, m.dataEnd = min(m.dataStart, int64(s.Addr)), max(m.dataEnd, int64(s.Addr+s.Size))
		}
	}
	return m
}

func (m *image) inGOT(addr uint64) bool { return m.got != nil && addr-m.got.Addr < m.got.Size }

func (m *image) readRelocations() map[uint64]uint64 {
	targets := map[uint64]uint64{}
	symbols := m.file.Symbols(elf.SHT_DYNSYM)
	for r := range m.file.Relocations() {
		switch {
		case !m.inGOT(r.Addr):
		case r.Symbol == 0:
			targets[r.Addr] = r.Addend
		case r.Symbol < symbols.Len() && elf.ST_TYPE(symbols.At(r.Symbol).Info) == elf.STT_OBJECT:
			targets[r.Addr] = symbols.At(r.Symbol).Addr
		default:
			targets[r.Addr] = 0
		}
	}
	return targets
}

// gotEntry returns the address in an entry of the global offset table, or unknown if it is in another file.
func (m *image) gotEntry(addr uint64) value {
	target, isRelocated := m.relocated()[addr]
	stored := m.file.At(addr)
	if !isRelocated && len(stored) >= wordSize {
		target = binary.LittleEndian.Uint64(stored)
	}
	if target == 0 {
		return unknown
	}
	return value{kind: address}.plusConstant(int64(target))
}

// A global is a data symbol with what DWARF says of it.
type global struct {
	start  int64
	origin *origin
	object value // a pointer to its start, or unknown
}

// globalAt returns the symbol that an address lies in, or nil.
func (f *flow) globalAt(at value) *global {
	symbols := f.image.symbols()
	match := symbols.Find(uint64(at.offset))
	start, end, ok := match.Bounds()
	if !ok {
		return nil
	}
	key := globalKey{start, f.unit}
	g := f.globals[key]
	if g == nil {
		g = f.readGlobal(match.Name(""), start)
		f.globals[key] = g
	}
	if at.stride != 0 && !at.inArray && f.mayIndexAnother(g, at, int64(end)) {
		return nil
	}
	return g
}

// mayIndexAnother reports whether an indexed address in a global that ends at end may well belong
// to a later one: table[i-1] and table[id-1000] have the displacement of whatever lies before table.
func (f *flow) mayIndexAnother(g *global, at value, end int64) bool {
	const nearEnd = 64
	size, toEnd, into := end-g.start, end-at.offset, at.offset-g.start
	if int64(at.stride) >= size || toEnd <= min(into, nearEnd) {
		return true
	}
	// An array inside a struct starts where its member does.
	if g.object.kind == pointer && g.object.typ.kind == recordType && g.object.typ.size == size {
		m, _ := f.memberAt(operand{typ: g.object.typ, offset: into, size: 1})
		if m != nil {
			into -= m.offset
		}
	}
	return toEnd <= into
}

// A globalKey has the unit because only some may declare the variable.
type globalKey struct {
	start uint64
	unit  *unit
}

func (f *flow) readGlobal(symbol string, start uint64) *global {
	g := &global{start: int64(start), object: unknown}
	name := symtab.ShortName(symbol)
	found, hasDWARF := f.units.globalAt(start, symbol, f.unit)
	// Compilers add to the symbol of a function's static variable: count.0, main.count.
	if hasDWARF && f.unit.language == fields.C {
		name = string(declared(found.entry, dw.AttrName).Text(dw.AttrName))
	}
	if name == "" || hasAnyPrefix(name, "go:", "type:", "$", ".L", "anon.") { // the compiler's own constants
		return g
	}
	g.origin = f.intern(origin{name, fromOwnVariable, true})
	if hasDWARF {
		t := f.namedAfter(f.typeOf(declared(found.entry, dw.AttrType)), name)
		g.object = f.pointerTo(t, g.origin).plusConstant(found.offset)
	}
	return g
}

// inGlobal returns an address as a pointer into its variable, or unknown.
func (f *flow) inGlobal(at value) value {
	g := f.globalAt(at)
	if g == nil || g.object.kind != pointer {
		return unknown
	}
	v := g.object.plusConstant(at.offset - g.start)
	v.stride = at.stride
	return v
}

// immediate returns a constant of an instruction, which may be an address.
// isDisplacement says that it is part of a memory operand.
func (f *flow) immediate(n int64, isDisplacement bool) value {
	if n < f.image.dataStart || n >= f.image.dataEnd || f.unit.language == fields.Go {
		return constant(n)
	}
	// A large count may fall inside a large array by chance, but hardly near its start.
	const nearStart = 4096
	start, _, ok := f.image.symbols().Find(uint64(n)).Bounds()
	if isDisplacement || ok && uint64(n)-start < nearStart {
		return value{kind: address, offset: n}
	}
	return constant(n)
}
