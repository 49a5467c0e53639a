package unwind

import "golang.org/x/arch/x86/x86asm"

// A root is a kind of caller at which a stack is complete, though its unwind table does not mark it as the outermost.
type root uint8

const (
	notRoot root = iota
	// threadStart is the C library's code that calls main or a thread's function, above
	// which there is nothing to miss. It has no name in a stripped library, but
	// unlike qsort and the others that call back, it never returns.
	threadStart
	// fiberStart is the byte before a return address that no call pushed.
	// makecontext and its like plant one under a fiber's function, to lead to the code that ends it.
	fiberStart
)

// root returns the kind of root at a caller's address in the ELF file, whose rule is r.
func (t *fileTable) root(addr uint64, r *rule) (found root) {
	// Go's runtime makes up calls, to preempt and to panic.
	if t.elf == nil || t.err != nil || r.flags&goCode != 0 || r.kind != noTable && !r.described() {
		return notRoot
	}
	t.guard(func() {
		caller := t.covering(addr)
		if caller == nil || caller.end == addr+1 {
			next := t.covering(addr + 1)
			if next != nil && next.start == addr+1 && !t.endsCall(addr) {
				found = fiberStart
				return
			}
		}
		if caller != nil && t.isLibc && caller.neverReturns() {
			found = threadStart
		}
	})
	return found
}

// neverReturns reports whether the function moves sp down and has no epilogue that moves it back.
func (f *functionRules) neverReturns() bool {
	for i, row := range f.rows {
		if row.rule.kind != fromSP || i > 0 && row.rule.offset < f.rows[i-1].rule.offset {
			return false
		}
	}
	return f.rows[0].rule.offset <= 8 && len(f.rows) > 1 // a function's cold part starts with its frame made
}

// isMain reports whether an address is in the program's main. Its frame may hold arrays that
// no copy can span, and yet nothing is above it but the code that starts the program.
func (c *addressCache) isMain(addr uint64) bool {
	at := *c.at(addr)
	if at.function() == 0 || at.table.main == 0 {
		return false
	}
	_, own := c.translate(c.space.Code.Find(addr), addr)
	return own-(addr-at.function()) == at.table.main
}

// findMain returns the address that amd64's _start hands to __libc_start_main, or 0. That needs no symbols.
func (t *fileTable) findMain() uint64 {
	const longestStart = 64
	for addr := t.entry; t.entry != 0 && addr < t.entry+longestStart; {
		inst, err := x86asm.Decode(t.elf.At(addr), 64)
		if err != nil || inst.Op == x86asm.CALL || inst.Op == x86asm.JMP || inst.Op == x86asm.RET {
			break
		}
		addr += uint64(inst.Len)
		if inst.Args[0] != x86asm.RDI && inst.Args[0] != x86asm.EDI {
			continue
		}
		switch source := inst.Args[1].(type) {
		case x86asm.Imm:
			return uint64(source)
		case x86asm.Mem:
			if inst.Op == x86asm.LEA && source.Base == x86asm.RIP {
				return addr + uint64(int32(source.Disp))
			}
		}
	}
	return 0
}
