package datatype

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// applyStatements brings DWARF's word into the registers before an instruction.
// Where two types contradict each other, the variable of the innermost scope
// that the instruction is in wins. Without such a one, neither does.
func (f *flow) applyStatements(s *state, i int) {
	next := f.locals.first[i]
	if next == 0 {
		return
	}
	in := &f.code.Insts[i]
	var ranks [32]int16
	var disputed insn.RegSet
	for next != 0 {
		cited := f.locals.citations[next-1]
		next = cited.next
		stated := &f.locals.statements[cited.statement]
		if f.isElsewhere(stated.scope, in.Addr) {
			continue
		}
		have, rank := &s.regs[stated.reg], int16(0)
		if !cited.doubtful && stated.scope.has(in.Addr) {
			rank = int16(1 + stated.scope.depth)
		}
		if cited.early && (have.kind != number || disputed.Has(stated.reg)) || f.isBetterThan(s, *have, stated.value, in.Addr) {
			continue
		}
		view, agree := f.reconcile(*have, stated.value, displacementFrom(in, stated.reg))
		switch {
		case agree && !disputed.Has(stated.reg) || rank > ranks[stated.reg]:
			*have, disputed = view, disputed&^(1<<stated.reg)
		case rank == ranks[stated.reg]:
			*have, disputed = unknown, disputed|1<<stated.reg
		}
		ranks[stated.reg] = max(ranks[stated.reg], rank)
	}
}

// isElsewhere reports whether a scope of Go has no code in the block at pc. Go's DWARF gives a variable
// its value from where that is computed, on every path. So the pointer in an interface would
// have the type that one case of a type switch gives it in the other cases too.
func (f *flow) isElsewhere(s *scope, pc uint64) bool {
	if f.unit.language != fields.Go || s.depth == 0 || s.has(pc) {
		return false
	}
	i, _ := f.code.Index(pc)
	block := &f.code.Blocks[f.code.BlockOf(i)]
	start, end := f.code.Insts[block.First].Addr, f.code.Insts[block.End-1].End()
	return !slices.ContainsFunc(s.ranges, func(r dwarf.Range) bool { return r.Start < end && start < r.End })
}

// isBetterThan reports whether an address of a global or in the frame tells as
// much as a pointer that DWARF says it is. It does not for a buffer that has been cast.
func (f *flow) isBetterThan(s *state, at, stated value, pc uint64) bool {
	if at.kind != address && at.kind != frame {
		return false
	}
	object := f.asPointer(s, at, pc)
	if object.kind != pointer {
		return at.kind == frame && at.stride == 0 || stated.typ.kind != recordType
	}
	view, agree := f.reconcile(object, stated, 0)
	return agree && view.typ == object.typ && view.stride == object.stride || stated.typ.kind != recordType
}

// displacementFrom returns the constant that an instruction adds to a register.
func displacementFrom(in *insn.Inst, reg insn.Reg) int64 {
	if in.Mem.Use != insn.NoMem && (in.Mem.Base == reg || in.Mem.Index == reg) {
		return in.Mem.Disp
	}
	for _, e := range in.Effects() {
		if e.Op == insn.Sum && e.Src == reg {
			return e.Imm
		}
	}
	return 0
}

// execute changes s as an instruction changes registers and stack slots.
func (f *flow) execute(s *state, i int) {
	in := &f.code.Insts[i]
	effects := in.Effects()
	at := unknown
	if in.Mem.Use.Writes() || in.Mem.Use == insn.Read && len(effects) > 0 {
		at = f.addressOf(s, &in.Mem)
	}
	if at.kind == frame && at.stride == 0 && in.Mem.Use.Writes() {
		f.forget(s, at, max(int64(in.Mem.Size), 1))
	}
	var results [4]value
	for j := range effects {
		e := &effects[j]
		if e.Op == insn.Sum {
			s.anchorNumber(e.Src, 2*i)
			s.anchorNumber(e.Index, 2*i+1)
		}
		if e.Op != insn.StoreReg {
			results[j] = f.resultOf(s, in, e, at)
		} else if e.Size == wordSize && e.Src != insn.NoReg {
			f.store(s, at.plusConstant(e.Imm), e.Src, in.Addr)
		}
	}
	f.clobber(s, in.Writes)
	for j := range effects {
		if dst := effects[j].Dst; dst < f.abi.registers {
			s.regs[dst] = results[j]
		}
	}
	if sp := &s.regs[f.abi.stackPointer]; sp.kind != frame || sp.stride != 0 {
		*sp = newAnchor(i) // after alloca, or aligning the stack
	}
	switch {
	case in.Kind == insn.Call:
		f.noteBody(s, false)
		f.call(s, in)
	case in.Flow == insn.IndirectJump:
		f.noteBody(s, true)
	}
}

// store follows a register into memory. One of unknown type learns that of the
// pointer that it is stored in, as the result of malloc does.
func (f *flow) store(s *state, at value, reg insn.Reg, pc uint64) {
	stored := &s.regs[reg]
	if isUnnamed := stored.kind == pointer && stored.origin == nil; stored.isUnknown() || isUnnamed {
		expected := f.loadThrough(f.asPointer(s, at, pc))
		switch {
		case expected.kind != pointer:
		case !isUnnamed:
			*stored = expected
		case sameType(stored.typ, expected.typ) && expected.origin.quality() == fromOwnVariable:
			stored.origin = expected.origin
		}
	}
	if at.kind == frame && at.stride == 0 {
		f.remember(s, at, *stored)
	}
}

func (f *flow) clobber(s *state, regs insn.RegSet) {
	for set := uint32(regs) & (1<<f.abi.registers - 1); set != 0; set &= set - 1 {
		s.regs[bits.TrailingZeros32(set)] = unknown
	}
}

func (f *flow) call(s *state, in *insn.Inst) {
	arguments, results := f.abi.arguments, []insn.Reg{f.abi.result}
	if f.unit.language == fields.Go {
		arguments, results = f.abi.goArguments, f.abi.goArguments
	}
	// The callee may fill an object whose address it gets. Its size is not known.
	const likelySize = 64
	for _, reg := range arguments {
		if s.regs[reg].kind == frame {
			f.forget(s, s.regs[reg], likelySize)
		}
	}
	c := f.calleeOf(in)
	f.clobber(s, ^c.keeps)
	for i, v := range c.results {
		s.regs[results[i]] = v
	}
}

// anchorNumber lets what is made from the number in a register be known as its kin.
func (s *state) anchorNumber(reg insn.Reg, id int) {
	if int(reg) < len(s.regs) && s.regs[reg].kind == number && s.regs[reg].stride != 0 && s.regs[reg].anchor == 0 {
		s.regs[reg].anchor = newAnchor(id).anchor
	}
}

func (s *state) read(reg insn.Reg) value {
	if int(reg) >= len(s.regs) {
		return constant(0)
	}
	return s.regs[reg]
}

// addressOf returns the address of a memory operand.
func (f *flow) addressOf(s *state, m *insn.Mem) value {
	switch {
	case m.Segment != insn.NoSegment:
		return unknown
	case m.PCRelative:
		return value{kind: address}.plusConstant(m.Disp)
	}
	sum := s.read(m.Base)
	if m.Index != insn.NoReg {
		sum = sum.plus(s.read(m.Index).times(int64(m.Scale)))
	} else if m.Inexact {
		sum = sum.plus(unknown)
	}
	if sum.kind == number {
		return sum.plus(f.immediate(m.Disp, true))
	}
	return sum.plusConstant(m.Disp)
}

func (f *flow) resultOf(s *state, in *insn.Inst, e *insn.Effect, at value) value {
	v := unknown
	switch e.Op {
	case insn.Sum:
		v = s.read(e.Src)
		if e.Index != insn.NoReg {
			v = addScaled(v, s.read(e.Index), int64(e.Scale))
		}
		if v.kind == number && e.Imm != 0 {
			v = v.plus(f.immediate(e.Imm, false))
		} else {
			v = v.plusConstant(e.Imm)
		}
	case insn.FileAddress:
		v = value{kind: address}.plusConstant(e.Imm)
	case insn.LoadReg:
		v = f.load(s, at.plusConstant(e.Imm), e.Size, in.Addr)
	case insn.AddMem:
		v = addScaled(s.read(e.Src), f.load(s, at, e.Size, in.Addr), int64(e.Scale))
	case insn.Select:
		v = f.joinValues(s.read(e.Src), s.read(e.Index), false)
	case insn.SelectMem:
		v = f.joinValues(s.read(e.Src), f.load(s, at, e.Size, in.Addr), false)
	case insn.Mask:
		v = s.read(e.Src).masked(e.Imm)
	}
	// Where addresses are plain numbers, they fit in 32 bits.
	if e.Size < wordSize && v.kind != number && (v.kind != address || f.image.dataEnd == 0) || e.Size < 4 {
		return unknown
	}
	return v
}

func addScaled(a, b value, scale int64) value {
	// What is subtracted from a pointer may be another one, of unknown type.
	if scale == -1 && a.kind != number && b.kind == number && abs(int64(b.stride)) == 1 {
		return value{kind: difference, stride: 1}
	}
	return a.plus(b.times(scale))
}

func (f *flow) load(s *state, at value, size uint8, pc uint64) value {
	switch {
	case size != wordSize:
		return unknown
	case at.kind == address && at.stride == 0 && f.image.inGOT(uint64(at.offset)):
		return f.image.gotEntry(uint64(at.offset))
	case at.kind != frame:
		return f.loadThrough(f.asPointer(s, at, pc))
	}
	kept, stated := unknown, unknown
	if at.stride == 0 {
		kept = s.slotAt(at.anchor, at.offset)
	}
	switch p, offset := f.stackPieceAt(s, at, pc); {
	case p == nil:
	case p.byPointer:
		stated = f.pointerTo(p.typ, f.originOf(p.variable, true))
	case at.stride == 0:
		stated = f.wordOf(p.variable, offset)
	default:
		stated = f.loadThrough(f.asPointer(s, at, pc))
	}
	if stated.kind != pointer || f.isBetterThan(s, kept, stated, pc) {
		return kept
	}
	view, _ := f.reconcile(kept, stated, 0)
	return view
}

// asPointer returns an address as a pointer into the variable that lies there, or unknown.
func (f *flow) asPointer(s *state, at value, pc uint64) value {
	switch at.kind {
	case pointer:
		return at
	case address:
		return f.inGlobal(at)
	case frame:
		if p, offset := f.stackPieceAt(s, at, pc); p != nil && !p.byPointer {
			v := f.pointerTo(p.typ, f.originOf(p.variable, true)).plusConstant(offset)
			if v.kind == pointer {
				v.stride = at.stride
				return v
			}
		}
	}
	return unknown
}

// stackPieceAt returns the variable at an address of the frame, and the offset
// in it. Variables share slots, so it returns nil if two of them claim it.
func (f *flow) stackPieceAt(s *state, at value, pc uint64) (found *stackPiece, foundOffset int64) {
	for _, index := range f.locals.stack {
		if len(index.pieces) == 0 {
			continue
		}
		base := value{kind: frame, anchor: atCFA}
		if index.base != baseCFA {
			base = s.read(index.base)
		}
		if base.kind != frame || base.stride != 0 || base.anchor != at.anchor {
			continue
		}
		offset, pieces := at.offset-base.offset, index.pieces
		i := sort.Search(len(pieces), func(i int) bool { return pieces[i].start > offset }) - 1
		for ; i >= 0 && pieces[i].reach > offset; i-- {
			p := &pieces[i]
			if offset >= p.end || pc < p.code.Start || pc >= p.code.End || p.code == dwarf.Everywhere && !p.scope.has(pc) {
				continue
			}
			if p.typ.kind == pointerType && f.isElsewhere(p.scope, pc) {
				continue
			}
			// buffer[i-1] has the displacement of whatever lies before buffer.
			if at.stride != 0 && !at.inArray && p.end-offset <= min(offset-p.start, 64) {
				return nil, 0
			}
			within := offset - p.start + p.offset
			switch {
			case found == nil || f.encloses(p, within, found, foundOffset):
				found, foundOffset = p, within
			case !f.encloses(found, foundOffset, p, within) && !sameType(found.typ, p.typ):
				return nil, 0
			}
		}
	}
	return found, foundOffset
}

// encloses reports whether the variable of one piece holds that of another, as
// after a move into a parameter. Of two alike, the one with the better name does.
func (f *flow) encloses(outer *stackPiece, outerOffset int64, inner *stackPiece, innerOffset int64) bool {
	if sameType(outer.typ, inner.typ) {
		return outerOffset == innerOffset && outer.rank > inner.rank
	}
	return f.contains(outer.typ, outerOffset-innerOffset, inner.typ)
}
