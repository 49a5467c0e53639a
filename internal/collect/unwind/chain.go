package unwind

import "github.com/hwprof/hwprof/sampler/record"

// kernelDepth is the default of kernel.perf_event_max_stack.
const kernelDepth = 127

// appendWholeChain is the short cut for code that keeps frame pointers from
// here to the start of its thread. It adds nothing unless that is so.
func (u *Unwinder) appendWholeChain(stack, returns []uint64) (_ []uint64, ok bool) {
	whole := stack
	for _, pc := range returns {
		whole = append(whole, pc-1)
		if !u.cache.linksChain(pc - 1) {
			if u.cache.at(pc-1).rule.kind != outermost {
				break
			}
			return whole, true
		}
	}
	return stack, false
}

// appendChain adds the rest of the kernel's frame-pointer chain, and reports
// whether that reached the start of the thread. The chain passes over the
// caller of a function that has no frame record, so a gap stands there. Where
// code used fp for something else the kernel walked on through data, which is left out.
func (u *Unwinder) appendChain(stack, returns []uint64) (_ []uint64, whole bool) {
	for i, pc := range returns {
		if u.cache.linksChain(pc - 1) {
			stack = append(stack, pc-1)
			continue
		}
		at := u.cache.at(pc - 1)
		switch {
		case at.rule.kind == notCode:
			// Go's crosscall2 links a second record, which has no return address.
			if i == 0 || u.cache.at(returns[i-1]-1).rule.flags&goCode == 0 {
				return withoutLastGap(stack), false
			}
		case at.rule.kind == signal: // the interrupted function has no return address in the chain
			stack = append(stack, pc, gap)
		case at.rule.kind == outermost, at.root == threadStart:
			return append(stack, pc-1), true
		case at.root == fiberStart:
			return u.appendFiberStart(stack, pc)
		case !at.skipsChain():
			stack = append(stack, pc-1)
		case at.rule.fp != 0: // it saved fp, so it has probably put something else there
			return append(stack, pc-1), false
		default:
			u.skipping = at.table
			stack = append(stack, pc-1, gap)
		}
	}
	stack = withoutLastGap(stack)
	return stack, u.isOutermost(stack[len(stack)-1])
}

// appendFiberStart ends a chain at an address that no call returns to. That is
// the start of a fiber only if the frame before it is known to have a record.
// Otherwise it may be a pointer to a function, in data that fp pointed to.
func (u *Unwinder) appendFiberStart(stack []uint64, pc uint64) (_ []uint64, whole bool) {
	if !u.cache.at(stack[len(stack)-1]).rule.described() {
		return withoutLastGap(stack), false
	}
	return append(stack, pc), true
}

func withoutLastGap(stack []uint64) []uint64 {
	if last := len(stack) - 1; stack[last] == gap {
		return stack[:last]
	}
	return stack
}

// appendImported adds the callers in a chain that perf recorded, with no
// registers but, on arm64, the link register.
func (u *Unwinder) appendImported(stack []uint64, s *record.Sample, a *arch, chain []uint64) []uint64 {
	leaf := len(stack)
	stack = append(stack, chain[0])
	lr := register(s, a.perf.lr) & a.addressMask
	if lr != 0 {
		r := &u.cache.at(chain[0]).rule
		if r.described() && r.ra == 0 && r.flags&raInRegister == 0 {
			stack = append(stack, lr-1)
		}
	}
	stack = appendCallers(stack, chain[1:])
	weight := u.tally.checkWeight()
	if weight > 0 {
		u.checkFramePointers(stack[leaf:], weight)
	}
	if endsAtKernelLimit(stack, s) && !u.isOutermost(stack[len(stack)-1]) {
		return u.cut(stack, KernelLimit)
	}
	return stack
}

func appendCallers(stack, returns []uint64) []uint64 {
	for _, pc := range returns {
		if pc != 0 && pc < record.ContextMin {
			stack = append(stack, pc-1)
		}
	}
	return stack
}

// endsAtKernelLimit reports whether a stack ends with the last frame that the kernel had room for.
func endsAtKernelLimit(stack []uint64, s *record.Sample) bool {
	frames := len(s.Callchain)
	if frames <= kernelDepth || stack[len(stack)-1] != s.Callchain[frames-1]-1 { // the kernel adds at least one marker
		return false
	}
	for _, pc := range s.Callchain {
		if pc >= record.ContextMin {
			frames--
		}
	}
	return frames == kernelDepth
}
