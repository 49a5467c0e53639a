package unwind

import (
	"encoding/binary"

	"github.com/hwprof/hwprof/sampler/record"
)

// kernelDepth is the default of kernel.perf_event_max_stack.
const kernelDepth = 127

// appendChain adds a frame-pointer chain. The kernel's walk starts at the
// nearest frame record, so the callers up to there come from the unwind tables
// and the few bytes of stack in the sample.
func (u *Unwinder) appendChain(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	stack = append(stack, chain[0])
	if s.RegsMask == a.frameRegs && len(s.Regs) >= 2 {
		if stack, ok := u.appendUsual(stack, s, a, chain[0]); ok {
			return u.endChain(u.splice(stack, chain[1:]), s)
		}
	} else if !has(s, a.frameRegs) {
		return u.endChain(u.appendImported(stack, s, a, chain), s)
	}
	w := u.start(s, a, chain[0], chain)
	at := u.here()
	if at.rule.kind == notCode { // with mappings unknown, nothing tells code from data
		return u.endChain(appendCallers(stack, w.chain), s)
	}
	for at.rule.kind != outermost {
		r, callee := &at.rule, at.table
		if w.inStep() && r.kind != signal && (!r.described() || w.fpPointsAtFrameRecord(r) || w.leftC(r)) {
			return u.endChain(u.splice(stack, w.chain), s)
		}
		before := *w
		if !w.step(r) || !u.cache.isCode(w.address()) {
			*w = before
			return u.bridge(stack, s, r)
		}
		stack = append(stack, w.address())
		// The C library calls main and each thread's function, and its own callers are no loss.
		at = u.here()
		if at.inLibc() && !callee.isLibc && at.skipsChain() {
			if w.inStep() {
				stack = u.splice(stack, w.chain)
			}
			break
		}
	}
	return stack
}

// appendUsual is a short cut for nearly all samples: the leaf has a frame
// record, or it leaves fp alone and its caller has one.
func (u *Unwinder) appendUsual(stack []uint64, s *record.Sample, a *arch, pc uint64) (_ []uint64, ok bool) {
	fp, lr, sp := s.Regs[0], s.Regs[1], s.Regs[len(s.Regs)-1] // amd64 has only the outer two
	r := &u.cache.at(pc).rule
	if r.fpPointsAtFrameRecord(sp, fp) {
		return stack, true
	}
	slot := int(r.offset + r.ra)
	if r.kind != fromSP || r.fp != 0 || r.ra != 0 && (slot < 0 || slot+8 > len(s.Stack)) {
		return stack, false
	}
	if r.ra != 0 {
		lr = binary.LittleEndian.Uint64(s.Stack[slot:])
	}
	caller, cfa := lr&a.addressMask-1, plus(sp, r.offset)
	if !u.cache.at(caller).rule.fpPointsAtFrameRecord(cfa, fp) {
		return stack, false
	}
	return append(stack, caller), true
}

// bridge goes on from a frame whose caller is out of reach.
func (u *Unwinder) bridge(stack []uint64, s *record.Sample, r *rule) []uint64 {
	w := &u.walker
	// A function that saved fp has probably put something else in it.
	if w.inStep() && r.fp == 0 && len(w.chain) > 0 && u.cache.isCode(w.chain[0]-1) {
		return u.endChain(u.splice(append(stack, gap), w.chain), s)
	}
	return append(stack, truncated)
}

// splice adds the rest of the kernel's chain. Where code used fp for something
// else the kernel walked on through data, which is left out.
func (u *Unwinder) splice(stack, returns []uint64) []uint64 {
	for i, pc := range returns {
		switch {
		case u.cache.isRecent(pc-1) || u.cache.isCode(pc-1):
			stack = append(stack, pc-1)
		case i > 0 && u.cache.at(returns[i-1]-1).rule.flags&goCode != 0:
			// Go's crosscall2 links a second record, which has no return address.
		default:
			return stack
		}
	}
	return stack
}

// appendImported adds the callers in a chain that perf recorded, with no
// registers but, on arm64, the link register.
func (u *Unwinder) appendImported(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	if lr := register(s, a.perf.lr) & a.addressMask; lr != 0 {
		if r := &u.cache.at(chain[0]).rule; r.described() && r.ra == 0 {
			stack = append(stack, lr-1)
		}
	}
	return appendCallers(stack, chain[1:])
}

func appendCallers(stack, returns []uint64) []uint64 {
	for _, pc := range returns {
		if pc != 0 && pc < record.ContextMin {
			stack = append(stack, pc-1)
		}
	}
	return stack
}

// endChain marks a chain that the kernel's limit cut short.
func (u *Unwinder) endChain(stack []uint64, s *record.Sample) []uint64 {
	if len(s.Callchain) <= kernelDepth { // the kernel adds at least one marker
		return stack
	}
	return u.endLongChain(stack, s)
}

func (u *Unwinder) endLongChain(stack []uint64, s *record.Sample) []uint64 {
	if last := stack[len(stack)-1]; filledChain(s) && last == s.Callchain[len(s.Callchain)-1]-1 && !u.isOutermost(last) {
		return u.cut(stack, KernelLimit)
	}
	return stack
}

func filledChain(s *record.Sample) bool {
	frames := len(s.Callchain)
	for _, pc := range s.Callchain {
		if pc >= record.ContextMin {
			frames--
		}
	}
	return frames == kernelDepth
}
