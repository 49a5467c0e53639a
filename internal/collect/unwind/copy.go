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

// appendUnwound adds the frames in a sample's stack copy, however short, and
// then those of the kernel's chain that lie beyond it.
func (u *Unwinder) appendUnwound(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	u.copies.note(s)
	pc := register(s, a.perf.pc)
	if len(chain) == 0 || chain[0] == pc || !has(s, 1<<a.perf.pc) {
		if len(chain) > 0 {
			pc = chain[0]
		}
		stack, why := u.walk(stack, s, a, pc, chain)
		return u.end(stack, s, a, why)
	}
	return u.appendPrecise(stack, s, a, pc, chain)
}

// walk adds the frames from pc on, and says why it ended early.
func (u *Unwinder) walk(stack []uint64, s *record.Sample, a *arch, pc uint64, chain []uint64) ([]uint64, Cause) {
	u.start(s, a, pc, chain)
	return u.walkOn(stack, s)
}

// walkOn is walk from where the walker stands.
func (u *Unwinder) walkOn(stack []uint64, s *record.Sample) ([]uint64, Cause) {
	w := &u.walker
	triedChain, fromTable := false, false
	for depth := range maxFrames {
		addr := w.address()
		at := u.here()
		r := at.rule
		switch {
		case r.kind == notCode && depth > 0:
			return stack, NoTable
		case r.kind == notCode: // with mappings unknown, nothing tells code from data
			return appendCallers(append(stack, addr), w.chain), NoTable
		case r.kind == foreign:
			stack, _ = u.appendChain(append(stack, addr), w.chain)
			return stack, OtherArch
		case r.kind == signal:
			addr = w.pc // nothing called the handler: it returns to the trampoline's first byte
		case at.root == fiberStart && fromTable:
			return append(stack, w.pc), none
		}
		stack = append(stack, addr)
		if r.kind == outermost || r.kind == switched && w.fp == 0 {
			return stack, none
		}
		var whole bool
		switch {
		case w.leftC(&r):
			stack, whole = u.crossC(stack)
		case !triedChain && w.inStep() && w.fpPointsAtFrameRecord(&r):
			stack, whole = u.appendWholeChain(stack, w.chain)
			triedChain = true
		}
		if whole {
			return stack, none
		}
		if !u.step(&r, depth == 0) {
			return u.leaveCopy(stack, s, &r)
		}
		fromTable = r.described()
		if w.pc == 0 && fromTable && r.ra != 0 {
			return stack, none // the ABI's other way to end a stack
		}
	}
	return stack, NoTable
}

// step moves the walker to the caller. From the leaf it also fails where it would lead out of code. With PEBS,
// the registers may be those of a moment before the leaf was called.
func (u *Unwinder) step(r *rule, fromLeaf bool) bool {
	w := &u.walker
	if !fromLeaf {
		return w.step(r)
	}
	before := *w
	if !w.step(r) {
		return false
	}
	if w.pc != 0 && u.cache.at(w.address()).rule.kind == notCode {
		*w = before
		return false
	}
	return true
}

// leaveCopy goes on with the kernel's chain from a frame whose caller is not
// in the copy. That is all there is when the sample is the fault that grows the stack.
func (u *Unwinder) leaveCopy(stack []uint64, s *record.Sample, r *rule) ([]uint64, Cause) {
	w := &u.walker
	why, at, copied := u.whyStuck(s, r), u.cache.at(w.address()), len(stack)
	hasRecord := !r.described() && r.kind != signal || w.fpPointsAtFrameRecord(r)
	switch {
	case at.root == threadStart && !w.interrupted:
		return stack, none
	case !w.inStep() || len(w.chain) == 0:
		return stack, why
	case hasRecord:
	case r.fp != 0 || w.fp-w.sp > maxFrame && r.flags&goCode == 0 && !u.isGo(w.chain[0]-1):
		return stack, why // fp holds something else than the address of a frame record
	default:
		u.skipping = at.table
		stack = append(stack, gap)
	}
	stack, whole := u.appendChain(stack, w.chain)
	firstGap := slices.Index(stack[copied:], gap)
	switch {
	case firstGap >= 0 && u.mayHaveLeftFiber(stack):
		return stack[:copied+firstGap], why
	case whole:
		return stack, none
	case endsAtKernelLimit(stack, s) && (why != StackSize || u.copies.areShort(s)):
		return stack, KernelLimit
	case !u.cache.at(stack[len(stack)-1]).rule.described():
		return stack, NoTable
	case why == NoTable: // the chain got past that code
		return stack, StackSize
	}
	return stack, why
}

// isGo reports whether an address is in Go, whose frames are on another stack than those of the C that it calls.
func (u *Unwinder) isGo(addr uint64) bool {
	r := &u.cache.at(addr).rule
	return r.kind == switched || r.flags&goCode != 0
}

// crossC adds the C functions that called back into Go. Their stack is not in
// the copy, so they are known only as far as they keep frame pointers. Unless
// that gives the whole stack, the walk goes on with the Go code that called them.
func (u *Unwinder) crossC(stack []uint64) (_ []uint64, whole bool) {
	w, before, skipping := &u.walker, len(stack), u.skipping
	if w.inStep() {
		stack, whole = u.appendChain(stack, w.chain)
	}
	w.chain, u.skipping = nil, skipping
	i := slices.Index(stack[before:], gap)
	if i >= 0 {
		return stack[:before+i+1], false
	}
	if whole {
		return stack, true
	}
	return append(stack, gap), false
}

func (u *Unwinder) whyStuck(s *record.Sample, r *rule) Cause {
	w := &u.walker
	end := w.base + uint64(len(w.memory))
	switch {
	case r.kind == switched:
		return OtherStack
	case r.kind == noTable && w.missed-w.base > maxFrame, w.missed == 0:
		return NoTable
	case w.missed-w.base > maxFrame:
		return OtherStack
	case len(w.memory) == 0 || end%pageSize == 0 && len(w.memory) < u.copies.longest(s):
		if r.kind == noTable {
			return NoTable
		}
		return OtherStack
	}
	return StackSize
}

// copySizes has the longest copy so far of each attr. That tells a copy that
// was too small from one that ended at an absent page.
type copySizes []int

func (c *copySizes) note(s *record.Sample) {
	for len(*c) <= s.Attr {
		*c = append(*c, 0)
	}
	(*c)[s.Attr] = max((*c)[s.Attr], len(s.Stack))
}

func (c copySizes) longest(s *record.Sample) int {
	if s.Attr < len(c) {
		return c[s.Attr]
	}
	return 0
}

// areShort reports whether an attr's copies are not meant to hold whole stacks, which then rest on frame pointers.
func (c copySizes) areShort(s *record.Sample) bool {
	const leastForWholeStacks = 8 << 10
	return len(s.Callchain) > 1 && c.longest(s) < leastForWholeStacks
}
