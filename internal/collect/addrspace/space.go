// Package addrspace follows processes, threads and their mappings through a
// stream of records, so that each sample is looked up in the mappings that existed when it was taken.
package addrspace

import (
	"slices"
	"sort"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A Mapping is a range of a process's memory. It never changes, so processes share them.
type Mapping struct {
	// Origin is the mapping as it was made. Later ones may have cut it down to [Start, End).
	Origin     symfile.Mapping
	Start, End uint64
	File       *symfile.File // nil for data
	// Main marks the first code of a process: its executable.
	Main bool
}

// Bias is the load bias: an address in the process minus the one in the ELF file. It may
// have to find the file, so it is only for mappings that a sample has hit.
func (m *Mapping) Bias() uint64 { return m.Start - m.File.Address(m.Origin, m.Start) }

// Mappings are sorted, and do not overlap.
type Mappings []*Mapping

// Search returns the index of the first mapping that ends above addr.
func (ms Mappings) Search(addr uint64) int {
	return sort.Search(len(ms), func(i int) bool { return ms[i].End > addr })
}

// Find returns the mapping that holds addr, or nil.
func (ms Mappings) Find(addr uint64) *Mapping {
	i := ms.Search(addr)
	if i < len(ms) && ms[i].Start <= addr {
		return ms[i]
	}
	return nil
}

// insert puts m in place of whatever it overlaps, as mmap does.
func (ms Mappings) insert(m *Mapping) Mappings {
	first := ms.Search(m.Start)
	last := first
	for last < len(ms) && ms[last].Start < m.End {
		last++
	}
	pieces := []*Mapping{m}
	if first < last && ms[first].Start < m.Start {
		below := *ms[first]
		below.End = m.Start
		pieces = []*Mapping{&below, m}
	}
	if first < last && ms[last-1].End > m.End {
		above := *ms[last-1]
		above.Start = m.End
		pieces = append(pieces, &above)
	}
	return slices.Replace(ms, first, last, pieces...)
}

// A Space is the memory of one process.
type Space struct {
	Code, Data Mappings
	// Version changes whenever Code does, and no other space has the same.
	Version uint64
}
