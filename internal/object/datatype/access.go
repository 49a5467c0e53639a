package datatype

import (
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// kindOf returns what an instruction does to memory, or "".
func kindOf(in *insn.Inst) fields.Kind {
	switch {
	case in.Kind == insn.Atomic:
		return fields.Atomic
	case in.Mem.Use.Writes():
		return fields.Store
	case in.Mem.Use.Reads() || in.Mem.Use == insn.Prefetch:
		return fields.Load
	}
	return ""
}

// withoutTypes returns the access of an instruction as far as it alone tells.
// Any whose reason is TypeLost may get a name from the flow.
func withoutTypes(in *insn.Inst) fields.Access {
	const stackGuard = 0x28 // where glibc keeps the value that guards return addresses
	a := fields.Access{Kind: kindOf(in), Unnamed: fields.TypeLost}
	switch m := &in.Mem; {
	case in.Kind == insn.Invalid:
		a.Unnamed = fields.UnknownInstruction
	case a.Kind == "":
		a.Unnamed = fields.NotMemory
	case m.Stack || m.Segment == insn.FS && m.Base == insn.NoReg && m.Index == insn.NoReg && m.Disp == stackGuard:
		a.Unnamed = fields.StackSpill
	}
	return a
}

// visit calls before with the state before each wanted[n] of the function in hand. They are in ascending order.
func (f *flow) visit(wanted []int, before func(n int, s *state)) {
	s := &f.current
	block, next := -1, 0 // s holds before instruction next
	for n, i := range wanted {
		b := f.code.BlockOf(i)
		if b != block {
			block, next = b, f.code.Blocks[b].First
			if f.blocks[b].reached {
				s.set(&f.blocks[b].in)
			} else {
				f.setUnknown(s, b)
			}
			f.applyStatements(s, next)
		}
		for ; next < i; next++ {
			f.execute(s, next)
			f.applyStatements(s, next+1)
		}
		before(n, s)
	}
}

// access names what instruction i of the function in hand touches.
func (f *flow) access(s *state, i int) fields.Access {
	in := &f.code.Insts[i]
	a := withoutTypes(in)
	at := f.addressOf(s, &in.Mem)
	if at.kind == frame {
		p, _ := f.stackPieceAt(s, at, in.Addr)
		// A variable that lives in registers is in the frame only to make room in them.
		isSpilled := p != nil && (p.byPointer || p.isAddress || p.code != dwarf.Everywhere && p.end-p.start <= wordSize)
		if isSpilled || p == nil && at.stride == 0 {
			a.Unnamed = fields.StackSpill
			return a
		}
	}
	object := f.asPointer(s, at, in.Addr)
	if at.kind == address {
		g := f.globalAt(at)
		if g != nil && g.origin != nil {
			a.Data = g.origin.name
		}
	}
	if object.kind == pointer {
		f.nameObject(&a, object, i)
	}
	const pastWriteBarrier = 8 // instructions
	if a.Layout != nil && a.Layout.Language == fields.Go && in.IsGoNilCheck() && !usesFirstWord(f.code, i+1, in.Mem.Base, pastWriteBarrier) {
		a.Field = fields.Field{Size: a.Layout.Size} // it waits for the object, whichever field comes first
	}
	switch {
	case a.Layout != nil || a.Data != "":
		a.Unnamed = ""
	case at.kind == frame && at.stride == 0 && object.kind == pointer && object.typ.kind != recordType:
		a.Unnamed = fields.StackSpill // a variable that the compiler made
	}
	return a
}

// nameObject gives an access the field and the variable that a pointer leads to.
func (f *flow) nameObject(a *fields.Access, at value, i int) {
	in, from := &f.code.Insts[i], at.origin
	if at.typ.kind != recordType {
		if from != nil {
			a.Data = from.name
		}
		return
	}
	if from != nil && from.isObject {
		a.Data = from.name
		if !at.inArray && f.isClosed(at.typ) {
			return // a vector or a mutex goes by its variable's name
		}
	}
	if in.Kind == insn.Rep || in.Mem.Size == 0 && in.Mem.Use != insn.Prefetch {
		return // it touches an unknown number of bytes
	}
	o := at.operand(int64(in.Mem.Size))
	o.overwrites = in.Mem.Use == insn.Write
	if in.Mem.Use == insn.Prefetch {
		o.size = 1
	}
	p, fits := f.locate(o)
	if !fits {
		return
	}
	if whole, ok := f.locateCopy(o, i); ok {
		p.path = whole.path
	}
	owner, path := f.ownerOf(at.typ, p.path)
	a.Layout, a.Field = f.fieldAt(owner, path)
	if p.indexed {
		a.Layout.Array = a.Layout.Array || owner == at.typ
		if from.quality() >= fromInlined {
			a.Data = from.name
		}
	}
}

// locateCopy finds all that a copy moves, if the operand of instruction i is a part of one. The first
// move in each cache line takes the time, and the field that it happens to cover is not to blame.
func (f *flow) locateCopy(o operand, i int) (whole position, ok bool) {
	start, end := runAround(f.code, i)
	// Two moves may be arithmetic on two members, except in Go, whose compiler does none on vectors.
	isCopy := end-start > max(o.size, 2*vectorSize) || end-start > o.size && o.typ.language == fields.Go
	if !isCopy {
		return whole, false
	}
	o.offset, o.size = o.offset+start-f.code.Insts[i].Mem.Disp, end-start
	return f.locate(o)
}
