package sums

import "github.com/hwprof/hwprof/internal/collect/addrspace"

// A dataRange is a range of addresses that all have one data label.
type dataRange struct {
	start, size uint64
	name        int32 // index into labelTable.strings
}

// recentData holds the ranges that a context touched last: enough for a stack, a heap and a few arenas.
type recentData struct {
	ranges [4]dataRange
	next   uint8 // the one to replace
}

// dataLabel returns the index of the name of what a data address lies in, or 0 for no address.
func (c *Collector) dataLabel(ctx *sampleContext, addr uint64) int32 {
	recent := &ctx.data
	if addr == 0 {
		return 0
	}
	for i := range recent.ranges {
		if known := &recent.ranges[i]; addr-known.start < known.size {
			return known.name
		}
	}
	name, start, end := dataName(ctx.space, addr)
	index := c.sums.labels.strings.index(name)
	if start < end {
		recent.ranges[recent.next] = dataRange{start, end - start, index}
		recent.next = (recent.next + 1) % uint8(len(recent.ranges))
	}
	return index
}

// dataName names what a data address lies in: a global variable, or else a region.
// The name holds for all of [start, end), so that it can be cached. That range is empty near variables.
func dataName(space *addrspace.Space, addr uint64) (name string, start, end uint64) {
	const kernelStart = 1 << 63
	if addr >= kernelStart {
		return "[kernel]", kernelStart, 1<<64 - 1
	}
	next := space.Code.Search(addr)
	start, end = 0, kernelStart
	if next > 0 {
		start = space.Code[next-1].End
	}
	if next < len(space.Code) {
		end = space.Code[next].Start
	}
	// A file's variables lie beside its code, and have the same load bias.
	// Its .bss is anonymous memory, so the mapping at addr cannot tell.
	for _, code := range space.Code[max(next-1, 0):min(next+1, len(space.Code))] {
		bias := code.Bias()
		if name, ok := code.File.Variable(addr - bias); ok {
			return name, 0, 0
		}
		switch first, last := code.File.VariableSpan(); {
		case first == last:
		case addr < first+bias:
			end = min(end, first+bias)
		case addr >= last+bias:
			start = max(start, last+bias)
		default:
			end = 0
		}
	}
	m := space.Data.Find(addr)
	if m == nil {
		m, end = space.Code.Find(addr), 0
	}
	if m == nil {
		return "[unknown]", 0, 0
	}
	name = m.Origin.Path
	if name == "//anon" {
		name = "[anon]" // large allocations, thread stacks and Go's heap
	}
	if addr >= end {
		return name, 0, 0
	}
	return name, max(start, m.Start), min(end, m.End)
}
