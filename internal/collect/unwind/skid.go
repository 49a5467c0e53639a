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
)

// undoSkid makes ip the leaf of a stack that was taken a little later. A call
// or a return may lie between the two, and then merely replacing the leaf
// would double a function or lose one.
func (u *Unwinder) undoSkid(stack []uint64, leaf int, ip uint64) []uint64 {
	event := *u.cache.at(ip)
	if function := event.function(); function != 0 {
		for i := leaf; i < min(len(stack), leaf+1+skidCalls); i++ {
			if u.cache.at(stack[i]).function() == function {
				stack[i] = ip
				return slices.Delete(stack, leaf, i)
			}
		}
		// PEBS may give the event's registers, with which a leaf called since then cannot be left.
		if rest := stack[leaf+1:]; len(rest) > 1 && rest[0] == gap && u.callTo(&event, rest[1]+1) == rest[1] {
			rest[0] = ip
			return slices.Delete(stack, leaf, leaf+1)
		}
		if call := u.callTo(&event, stack[leaf]); call != 0 {
			stack[leaf] = call
			return slices.Insert(stack, leaf, ip)
		}
	}
	stack[leaf] = ip
	return stack
}

// callTo returns an address in the nearest call before pc that leads to the event's function, or 0.
func (u *Unwinder) callTo(event *site, pc uint64) (call uint64) {
	interrupted := u.cache.at(pc)
	if interrupted.function() == 0 {
		return 0
	}
	t, own := u.cache.translate(u.cache.space.Code.Find(pc), pc)
	if t.elf == nil {
		return 0
	}
	back := min(pc-interrupted.function(), skidBytes)
	t.guard(func() {
		code := t.elf.At(own - back)
		for end := min(back, uint64(len(code))); end > 0 && call == 0; end-- {
			distance, ok := t.arch.directCall(code[:end])
			// A call into another file goes through the PLT, which does not say to where.
			if ok && (pc-back+end+distance == event.function() || event.table != t && t.elf.InPLT(own-back+end+distance)) {
				call = pc - back + end - 1
			}
		}
	})
	return call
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
