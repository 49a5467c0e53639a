package sums

import "github.com/hwprof/hwprof/internal/collect/addrspace"

// dataName names what a data address lies in: a global variable, or else a region.
func dataName(space *addrspace.Space, addr uint64) string {
	if addr >= 1<<63 {
		return "[kernel]"
	}
	// A file's variables lie beside its code, and are displaced as far.
	// Its .bss is anonymous memory, so the mapping at addr cannot tell.
	next := space.Code.Search(addr)
	for _, code := range space.Code[max(next-1, 0):min(next+1, len(space.Code))] {
		if name, ok := code.File.Variable(addr - code.Bias()); ok {
			return name
		}
	}
	m := space.Data.Find(addr)
	if m == nil {
		m = space.Code.Find(addr)
	}
	switch {
	case m == nil:
		return "[unknown]"
	case m.Origin.Path == "//anon":
		return "[anon]" // large allocations, thread stacks and Go's heap
	}
	return m.Origin.Path
}
