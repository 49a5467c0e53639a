package unwind

import (
	"encoding/binary"
	"slices"
)

const (
	// skidCalls is how many calls may have begun between an event and its interrupt.
	skidCalls = 3
	// skidBytes is how far the interrupt may come after the call in which the event fell.
	skidBytes = 256
	// justEntered is how far into a function it is taken to have made no call yet.
	justEntered = 16
)

// undoSkid makes ip the leaf of a stack that was taken a little later. A call
// or a return may lie between the two, and then merely replacing the leaf
// would double a function or lose one. Where the code does not show who called
// the event's function, a gap stands.
func (u *Unwinder) undoSkid(stack []uint64, leaf int, ip uint64) []uint64 {
	event, interrupted := *u.cache.at(ip), *u.cache.at(stack[leaf])
	function := event.function()
	if function == 0 {
		stack[leaf] = ip
		return stack
	}
	near := stack[leaf:min(len(stack), leaf+1+skidCalls)]
	for i, addr := range near {
		if u.cache.at(addr).function() == function {
			near[i] = ip
			return slices.Delete(stack, leaf, leaf+i)
		}
	}
	// The event's function has returned, to one of these frames or to a callee of one.
	for i, addr := range near {
		if addr >= gap {
			continue
		}
		if i > 0 {
			addr++ // from inside the call to its end
		}
		call := u.callTo(&event, addr, i == 0)
		if call != 0 {
			near[i] = call
			return slices.Replace(stack, leaf, leaf+i, ip)
		}
	}
	rest := stack[leaf+1:]
	switch {
	case interrupted.function() == 0, len(rest) > 0 && rest[0] >= gap:
		return slices.Replace(stack, leaf, leaf+1, ip)
	case interrupted.into <= justEntered:
		return slices.Replace(stack, leaf, leaf+1, ip, gap)
	}
	return slices.Insert(stack, leaf, ip, gap)
}

// callTo returns an address in the nearest call before pc that leads to the event's function, or 0.
func (u *Unwinder) callTo(event *addressInfo, pc uint64, throughPLT bool) (call uint64) {
	u.eachCallBefore(pc, skidBytes, func(c directCall) bool {
		if c.leadsTo(event) && (throughPLT || !c.toPLT) {
			call = c.end - 1
		}
		return call == 0
	})
	return call
}

// A directCall is an instruction that names its target.
type directCall struct {
	end, target uint64
	table       *fileTable
	toPLT       bool
}

// leadsTo reports whether the call may be to an address's function. One into another file goes through the PLT, which does not say to where.
func (c directCall) leadsTo(callee *addressInfo) bool {
	return c.target == callee.function() || c.toPLT && callee.table != c.table
}

// eachCallBefore visits the direct calls of a function that end less than reach bytes before pc, the nearest first.
func (u *Unwinder) eachCallBefore(pc, reach uint64, visit func(directCall) (more bool)) {
	const longestCall = 5
	function := u.cache.at(pc - 1).function()
	if function == 0 {
		return
	}
	t, own := u.cache.translate(u.cache.space.Code.Find(pc-1), pc)
	if t.elf == nil || t.arch == nil {
		return
	}
	back := min(pc-function, reach-1+longestCall)
	if t.arch.hasLinkRegister {
		back &^= 3
	}
	t.guard(func() {
		code := t.elf.At(own - back)
		for end := min(back, uint64(len(code))); end > 0; end-- {
			distance, ok := t.arch.directCall(code[:end])
			if !ok {
				continue
			}
			at := pc - back + end
			if !visit(directCall{end: at, target: at + distance, table: t, toPLT: t.elf.InPLT(own - back + end + distance)}) {
				return
			}
		}
	})
}

// directCall reports whether code ends in a call, and how far beyond its end the target is.
func (a *arch) directCall(code []byte) (distance uint64, ok bool) {
	n := len(code)
	if n < 4 {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code[n-4:])
	if a.hasLinkRegister {
		const bl = 0x25
		return uint64(int32(word)<<6>>4) - 4, n%4 == 0 && word>>26 == bl
	}
	const call = 0xe8
	return uint64(int32(word)), n > 4 && code[n-5] == call
}
