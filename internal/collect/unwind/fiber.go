package unwind

import (
	"bytes"
	"slices"
)

// mayHaveLeftFiber reports whether the frames after a gap in a stack may be those of another stack.
//
// makecontext starts a fiber with the frame pointer of the code that made it. Functions without a frame
// record hand that on, so the kernel's chain runs from the fiber into its maker's callers. The chain
// holds no stack addresses that would show the jump.
func (u *Unwinder) mayHaveLeftFiber(stack []uint64) bool {
	if u.cache.at(stack[len(stack)-1]-1).root == fiberStart {
		return false
	}
	return slices.ContainsFunc(stack, func(addr uint64) bool {
		t := u.cache.at(addr).table
		return t != nil && t.makesFibers()
	})
}

// makesFibers reports whether the file imports makecontext, or has it linked in.
func (t *fileTable) makesFibers() bool {
	if t.namesMakecontext == nil {
		t.namesMakecontext = new(false)
		if t.elf != nil && !t.isLibc {
			t.guard(func() { *t.namesMakecontext = t.hasSymbolName("makecontext") })
		}
	}
	return *t.namesMakecontext
}

func (t *fileTable) hasSymbolName(name string) bool {
	return slices.ContainsFunc([]string{".dynstr", ".strtab"}, func(section string) bool {
		names, _ := t.section(section)
		return bytes.Contains(names, []byte(name+"\x00"))
	})
}
