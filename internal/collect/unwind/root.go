package unwind

// A root is a way for a stack to be whole at a caller that no table calls the outermost.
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

// root judges a caller's address, in the file's own form, that has a rule.
func (t *table) root(addr uint64, r *rule) (found root) {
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
func (f *function) neverReturns() bool {
	for i, row := range f.rows {
		if row.rule.kind != fromSP || i > 0 && row.rule.offset < f.rows[i-1].rule.offset {
			return false
		}
	}
	return f.rows[0].rule.offset <= 8 && len(f.rows) > 1 // a function's cold part starts with its frame made
}
