package unwind

import (
	"slices"

	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// maxFrames is as many as the largest copy can hold. Only signal frames that lead in a circle reach it.
	maxFrames = 64 << 10 / 8
	// An address less than maxFrame beyond the copy is taken to be on the same stack.
	maxFrame = 8 << 20
	pageSize = 4096
)

// appendUnwound adds the frames in a sample's stack copy.
func (u *Unwinder) appendUnwound(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	u.longestCopy = max(u.longestCopy, len(s.Stack))
	pc := register(s, a.perf.pc)
	// PEBS puts the event's address among the registers of the later interrupt.
	// The chain starts where that interrupt came.
	if len(chain) > 0 && chain[0] != pc {
		if unwound, why := u.walk(stack, s, a, chain[0], chain); why == none {
			return unwound
		}
		chain = nil
	}
	stack, why := u.walk(stack, s, a, pc, chain)
	if why == none {
		return stack
	}
	if why == NoTable {
		t := u.cache.at(stack[len(stack)-1]).table
		if t != nil && t.err != nil { // the damage is reported, and once is enough
			return append(stack, truncated)
		}
		u.tally.undescribed.add(t, 1)
	}
	return u.cut(stack, why)
}

// walk adds the frames from pc on, and says why it ended early.
func (u *Unwinder) walk(stack []uint64, s *record.Sample, a *arch, pc uint64, chain []uint64) ([]uint64, Cause) {
	w := u.start(s, a, pc, chain)
	w.bx = register(s, a.perf.bx)
	for depth := range maxFrames {
		addr := w.address()
		r := u.here().rule
		switch {
		case r.kind == notCode && depth > 0:
			return stack, NoTable
		case r.kind == foreign:
			return u.splice(append(stack, addr), w.chain), OtherArch
		case r.kind == notCode:
			return appendCallers(append(stack, addr), w.chain), NoTable
		case r.kind == signal:
			addr = w.pc // nothing called the handler: it returns to the trampoline's first byte
		}
		stack = append(stack, addr)
		if r.kind == outermost || r.kind == switched && w.fp == 0 {
			return stack, none
		}
		if w.leftC(&r) {
			var whole bool
			if stack, whole = u.crossC(stack); whole {
				return stack, none
			}
		}
		if !w.step(&r) {
			return u.leaveCopy(stack, s, &r)
		}
		if w.pc == 0 && r.described() && r.ra != 0 {
			return stack, none // the ABI's other way to end a stack
		}
	}
	return stack, NoTable
}

// leaveCopy goes on with the kernel's chain where that is as good as a table:
// in Go, which always keeps frame pointers, and in code that has no table.
// It is also all there is when the sample is the fault that grows the stack.
func (u *Unwinder) leaveCopy(stack []uint64, s *record.Sample, r *rule) ([]uint64, Cause) {
	w := &u.walker
	why := u.whyStuck(r)
	trusted := r.kind == noTable || r.kind == switched || (r.flags&goCode != 0 || len(w.memory) == 0) && w.fpPointsAtFrameRecord(r)
	if !trusted || !w.inStep() {
		return stack, why
	}
	before := len(stack)
	stack = u.splice(stack, w.chain)
	for i := before; i < len(stack)-1; i++ {
		if u.cache.at(stack[i]).skipsChain() {
			stack = slices.Insert(stack, i+1, gap)
		}
	}
	switch {
	case len(stack) == before:
	case u.isOutermost(stack[len(stack)-1]):
		why = none
	case filledChain(s) && why != StackSize:
		why = KernelLimit
	}
	return stack, why
}

// crossC adds the C functions that called back into Go. Their stack is not in
// the copy, so they are known only as far as they keep frame pointers. Unless
// that gives the whole stack, the walk goes on with the Go code that called them.
func (u *Unwinder) crossC(stack []uint64) (_ []uint64, whole bool) {
	w, before := &u.walker, len(stack)
	if w.inStep() {
		stack = u.splice(stack, w.chain)
	}
	for i := before; i < len(stack); i++ {
		switch at := u.cache.at(stack[i]); {
		case at.rule.kind == outermost:
			return stack[:i+1], true
		case at.skipsChain():
			stack = stack[:i+1]
		}
	}
	w.chain = nil
	return append(stack, gap), false
}

func (u *Unwinder) whyStuck(r *rule) Cause {
	w := &u.walker
	end := w.base + uint64(len(w.memory))
	switch {
	case r.kind == switched:
		return OtherStack
	case r.kind == noTable && w.missed-w.base > maxFrame, w.missed == 0:
		return NoTable
	case w.missed-w.base > maxFrame:
		return OtherStack
	case len(w.memory) == 0 || end%pageSize == 0 && len(w.memory) < u.longestCopy:
		if r.kind == noTable {
			return NoTable
		}
		return OtherStack
	}
	return StackSize
}
