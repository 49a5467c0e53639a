package unwind

import (
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/sampler/record"
)

// A precise sample has the address of its event, and the call chain and stack
// memory of the interrupt that came a little later. Its other registers are the
// interrupt's with IBS and older PEBS, and with adaptive PEBS those just after the
// event's instruction (adaptive_pebs_save_regs). Nothing in the sample says which.

// A confidence says how well the call before a walk's first return address fits the leaf's function.
type confidence int

const (
	unfinished   confidence = iota
	contradicted            // that follows a call to another function, which may still have jumped here
	plausible               // it follows an indirect call
	confirmed               // it follows a call to the function in which the walk began
)

// appendPrecise walks from the event at ip and from the interrupt, and adds the frames of the more credible walk.
func (u *Unwinder) appendPrecise(stack []uint64, s *record.Sample, a *arch, ip uint64, chain []uint64) []uint64 {
	leaf, ofEvent := len(stack), unfinished
	if u.mayDiffer(ip, chain[0]) {
		var fromEvent []uint64
		fromEvent, ofEvent = u.walkFromEvent(stack, s, a, ip)
		if ofEvent == confirmed {
			return fromEvent
		}
	}
	unwound, why := u.walk(stack, s, a, chain[0], chain)
	if why == none && u.endsAtOnce(unwound[leaf:]) {
		why = OtherStack
	}
	isWhole := why == none && u.skipping == nil
	if ofEvent == unfinished || isWhole && u.confidenceOf(unwound[leaf:]) >= ofEvent {
		return u.end(unwound, s, a, why)
	}
	unwound, _ = u.walkFromEvent(stack, s, a, ip) // again, since both walks write to stack
	return unwound
}

// endsAtOnce reports whether a walk took a zero for its first return address, as one with the wrong sp often does.
func (u *Unwinder) endsAtOnce(stack []uint64) bool {
	return len(stack) == 1 && !u.isOutermost(stack[0])
}

// mayDiffer reports whether the registers of an event and of its interrupt may lead to different callers.
func (u *Unwinder) mayDiffer(ip, interrupted uint64) bool {
	event := u.instructionAt(ip)
	function, kind, after := event.function(), event.kind, event.after()
	rule := u.cache.at(after).rule
	other := u.cache.at(interrupted)
	return kind == insn.Call || function != other.function() || rule != other.rule
}

// walkFromEvent takes the registers for those just after the instruction at ip.
func (u *Unwinder) walkFromEvent(stack []uint64, s *record.Sample, a *arch, ip uint64) ([]uint64, confidence) {
	leaf, event := len(stack), u.instructionAt(ip)
	if event.kind == insn.Return { // its return address lies below the copy
		return stack, unfinished
	}
	w := u.start(s, a, event.after(), nil)
	if event.kind == insn.Call {
		w.sp += 8 // the return address that it pushed
	}
	stack, why := u.walkOn(stack, s)
	if why != none || u.endsAtOnce(stack[leaf:]) {
		return stack, unfinished
	}
	stack[leaf] = ip
	return stack, u.confidenceOf(stack[leaf:])
}

// after returns an address whose rule holds once the address's instruction has run, a call's push aside.
func (s *addressInfo) after() uint64 {
	if s.kind == insn.Branch || s.kind == insn.Call || s.kind == insn.Invalid {
		return s.addr
	}
	return s.addr + uint64(s.length)
}

// instructionAt returns what is known of an address, with its instruction's length and kind.
func (u *Unwinder) instructionAt(addr uint64) *addressInfo {
	at := u.cache.at(addr)
	if at.length != 0 {
		return at
	}
	at.length, at.kind = 1, insn.Invalid
	if t := at.table; t != nil && t.elf != nil && t.arch == &amd64 {
		_, own := u.cache.translate(u.cache.space.Code.Find(addr), addr)
		t.guard(func() {
			code := t.elf.At(own)
			if len(code) > 0 {
				inst := insn.DecodeAMD64(code, own)
				at.length, at.kind = inst.Len, inst.Kind
			}
		})
	}
	return at
}

// confidenceOf judges a whole stack.
func (u *Unwinder) confidenceOf(stack []uint64) confidence {
	if len(stack) < 2 || stack[1] >= gap {
		return plausible
	}
	callee, verdict := *u.cache.at(stack[0]), plausible
	u.eachCallBefore(stack[1]+1, 1, func(c directCall) bool {
		verdict = contradicted
		if c.leadsTo(&callee) {
			verdict = confirmed
		}
		return false
	})
	return verdict
}
