package datatype

import "github.com/hwprof/hwprof/internal/object/insn"

// Some instructions touch a field that the source never names: those of a copy of
// a whole struct, and Go's checks for nil. Only their neighbours tell them apart.

// vectorSize is the least that one move of a copy takes.
const vectorSize = 16

// runAround returns the bytes, as displacements, of the unbroken run of wide
// accesses through the same registers that instruction i is one of.
func runAround(code *insn.Function, i int) (start, end int64) {
	const farthest = 32 // instructions; a longer copy is a loop or a call
	own, block := &code.Insts[i].Mem, &code.Blocks[code.BlockOf(i)]
	start, end = own.Disp, own.Disp+int64(own.Size)
	if own.Size < vectorSize {
		return start, end
	}
	changesAddress := func(in *insn.Inst) bool {
		return in.Writes.Has(own.Base) || in.Writes.Has(own.Index) || in.Kind == insn.Call
	}
	first, last := i, i
	for first > max(block.First, i-farthest) && !changesAddress(&code.Insts[first-1]) {
		first--
	}
	for last < min(block.End-1, i+farthest) && !changesAddress(&code.Insts[last]) {
		last++
	}
	for grew := true; grew; { // compilers put the moves in any order
		grew = false
		for j := first; j <= last; j++ {
			m := &code.Insts[j].Mem
			from, to := m.Disp, m.Disp+int64(m.Size)
			isAlike := m.Size >= vectorSize && m.Use == own.Use && m.Base == own.Base && m.Index == own.Index && m.Scale == own.Scale
			if isAlike && from <= end && to >= start && (from < start || to > end) {
				start, end, grew = min(start, from), max(end, to), true
			}
		}
	}
	return start, end
}

// usesFirstWord reports whether, on every path from instruction i, the next access through
// a register is to a number or pointer at the address that it holds. It looks at no more than left instructions.
func usesFirstWord(code *insn.Function, i int, base insn.Reg, left int) bool {
	if left == 0 || i >= len(code.Insts) {
		return false
	}
	in := &code.Insts[i]
	if in.Mem.Base == base && kindOf(in) != "" {
		return in.Mem.Disp == 0 && in.Mem.Index == insn.NoReg && in.Mem.Size < vectorSize
	}
	if in.Writes.Has(base) || in.Kind == insn.Call {
		return false
	}
	afterJump := func() bool {
		target, ok := code.Index(in.Target)
		return ok && usesFirstWord(code, target, base, left-1)
	}
	switch in.Flow {
	case insn.Next:
		return usesFirstWord(code, i+1, base, left-1)
	case insn.CondJump:
		return usesFirstWord(code, i+1, base, left-1) && afterJump()
	case insn.Jump:
		return afterJump()
	}
	return false
}
