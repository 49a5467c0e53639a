package unwind

import "github.com/hwprof/hwprof/sampler/record"

// kernelDepth is the default of kernel.perf_event_max_stack.
const kernelDepth = 127

// appendChain adds a frame-pointer chain. The kernel's walk starts at the
// nearest frame record, so the callers up to there come from the unwind tables
// and the few bytes of stack in the sample.
func (u *Unwinder) appendChain(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	stack = append(stack, chain[0])
	if !has(s, a.frameRegs()) {
		return u.endChain(u.appendImported(stack, s, a, chain), s)
	}
	w := u.start(s, a, chain[0], chain)
	at := u.here()
	if at.rule.kind < noTable {
		return u.endChain(appendCallers(stack, w.chain), s)
	}
	for at.rule.kind != outermost {
		r, callee := &at.rule, at.table
		if w.inStep() && r.kind != signal && (!r.described() || w.linked(r) || w.leftC(r)) {
			return u.endChain(u.splice(stack), s)
		}
		if before := *w; !w.step(r) || !u.cache.isCode(w.address()) {
			*w = before
			return u.bridge(stack, s, r)
		}
		stack = append(stack, w.address())
		// The C library calls main and each thread's function, and its own callers are no loss.
		if at = u.here(); at.inLibc() && !callee.isLibc && at.skipsChain() {
			if w.inStep() {
				stack = u.splice(stack)
			}
			break
		}
	}
	return stack
}

// bridge goes on from a frame whose caller is out of reach.
func (u *Unwinder) bridge(stack []uint64, s *record.Sample, r *rule) []uint64 {
	w := &u.walker
	// A function that saved fp has probably put something else in it.
	if w.inStep() && r.fp == 0 && len(w.chain) > 0 && u.cache.isCode(w.chain[0]-1) {
		return u.endChain(u.splice(append(stack, Gap)), s)
	}
	return append(stack, Truncated)
}

// splice adds the rest of the kernel's chain. Where code used fp for something
// else the kernel walked on through data, which is left out.
func (u *Unwinder) splice(stack []uint64) []uint64 {
	skipped := false
	for _, pc := range u.walker.chain {
		switch {
		case u.cache.isCode(pc - 1):
			stack, skipped = append(stack, pc-1), false
		case !skipped && u.cache.at(stack[len(stack)-1]).rule.flags&goCode != 0:
			skipped = true // Go's crosscall2 links a second record, which has no return address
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
		switch {
		case pc == Truncated: // the simulator's mark
			return append(stack, Truncated)
		case pc != 0 && pc < record.ContextMin:
			stack = append(stack, pc-1)
		}
	}
	return stack
}

// endChain marks a chain that the kernel's limit cut short.
func (u *Unwinder) endChain(stack []uint64, s *record.Sample) []uint64 {
	if last := stack[len(stack)-1]; filledChain(s) && last == s.Callchain[len(s.Callchain)-1]-1 && !u.isOutermost(last) {
		return u.cut(stack, KernelLimit)
	}
	return stack
}

func filledChain(s *record.Sample) bool {
	frames := len(s.Callchain)
	if frames <= kernelDepth { // the kernel adds at least one marker
		return false
	}
	for _, pc := range s.Callchain {
		if pc >= record.ContextMin {
			frames--
		}
	}
	return frames == kernelDepth
}
