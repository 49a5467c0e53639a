package datatype

import (
	dw "debug/dwarf"
	"debug/elf"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// A Routine is what a function such as memcpy does with the memory that it is given.
type Routine uint8

// The routines.
const (
	NoRoutine Routine = iota
	Fill              // writes at its first argument
	Copy              // also reads at its second
)

var routines = map[string]Routine{
	"memset": Fill, "__memset_chk": Fill, "runtime.memclrNoHeapPointers": Fill,
	"memcpy": Copy, "__memcpy_chk": Copy, "memmove": Copy, "__memmove_chk": Copy, "runtime.memmove": Copy,
}

// A Transfer is a call of a routine, with the variables that it writes and reads, where they are known.
// It has no fields, since the routine may run over many.
type Transfer struct {
	Routine  Routine
	To, From string
}

// Complete returns the access of an instruction inside the routine, with the variable that only its caller knows.
func (t Transfer) Complete(inside *Use) fields.Access {
	a, variable := inside.Access, ""
	switch {
	case a.Unnamed != fields.NoDebugInfo && a.Unnamed != fields.TypeLost:
	case inside.eitherWay && t.Routine == Copy:
	case a.Kind == fields.Store:
		variable = t.To
	case a.Kind == fields.Load:
		variable = t.From
	}
	if variable != "" {
		a.Data, a.Unnamed = variable, ""
	}
	return a
}

// routineOf returns the routine that an instruction calls.
func (f *flow) routineOf(call *insn.Inst) Routine {
	switch {
	case f.unit.language == fields.Go:
		u, _ := f.units.at(call.Target) // damage there costs only this name
		return routines[string(u.functionAt(call.Target).Text(dw.AttrName))]
	case call.Mem.PCRelative:
		return f.image.routines()[uint64(call.Mem.Disp)]
	}
	return f.image.routines()[call.Target]
}

func (m *image) findRoutines() map[uint64]Routine {
	found, symbols := map[uint64]Routine{}, m.file.Symbols(elf.SHT_DYNSYM)
	for r := range m.file.Relocations() {
		if r.Symbol == 0 || r.Symbol >= symbols.Len() {
			continue
		}
		routine := routines[string(elffile.CString(symbols.Names, uint64(symbols.At(r.Symbol).Name)))]
		if routine != NoRoutine {
			found[r.Addr] = routine
		}
	}
	for _, stub := range m.file.Stubs() {
		if routine := found[stub.Slot]; routine != NoRoutine {
			found[stub.Addr] = routine
		}
	}
	return found
}

func (f *flow) nameArguments(t *Transfer, s *state, call *insn.Inst) {
	arguments := f.abi.arguments
	if f.unit.language == fields.Go {
		arguments = f.abi.goArguments
	}
	variableAt := func(reg insn.Reg) string {
		at := f.asPointer(s, s.regs[reg], call.Addr)
		if at.kind != pointer || at.origin == nil || !at.reaches(0) && at.typ.kind == recordType {
			return ""
		}
		return at.origin.name
	}
	t.To = variableAt(arguments[0])
	if t.Routine == Copy {
		t.From = variableAt(arguments[1])
	}
}
