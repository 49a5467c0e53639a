package dwarf

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/radix"
)

// An index says which unit has the code at an address. Its spans are sorted
// and disjoint.
type index []unitSpan

type unitSpan struct {
	span
	unit uint64
}

// newIndex gives code that several units claim to the first of them: that is
// the copy of an inline function that the linker kept.
func newIndex(spans []unitSpan) index {
	spans = radix.Sorted(spans, func(s *unitSpan) uint64 { return s.start })
	disjoint := spans[:0]
	var covered uint64
	for _, s := range spans {
		s.start = max(s.start, covered)
		if s.start < s.end {
			disjoint = append(disjoint, s)
			covered = s.end
		}
	}
	return disjoint
}

// find returns the unit that has addr, and where its span ends.
func (x index) find(addr uint64) (unitSpan, bool) {
	i, found := slices.BinarySearchFunc(x, addr, func(s unitSpan, addr uint64) int {
		if s.end <= addr {
			return -1
		}
		return max(cmp.Compare(s.start, addr), 0)
	})
	if !found {
		return unitSpan{}, false
	}
	return x[i], true
}

// nextStart returns where the first span above addr starts.
func (x index) nextStart(addr uint64) uint64 {
	i := sort.Search(len(x), func(i int) bool { return x[i].start > addr })
	if i < len(x) {
		return x[i].start
	}
	return math.MaxUint64
}

// readAranges indexes the units that .debug_aranges lists, without touching them.
func (d *Data) readAranges() {
	var spans []unitSpan
	d.listed = map[uint64]bool{}
	for offset := 0; offset < len(d.aranges); {
		c := cursor{d.aranges, offset}
		offsetSize := c.enter()
		version, unit, addrSize, segmentSize := c.uint(2), c.uint(offsetSize), int(c.byte()), c.byte()
		if version == 2 && segmentSize == 0 && (addrSize == 4 || addrSize == 8) {
			c.skip(uint64(-(c.pos - offset) & (2*addrSize - 1)))
			// A dropped function can look like the end of the list, so read on.
			for c.more() {
				start, size := c.uint(addrSize), c.uint(addrSize)
				if d.isCode(start) && !c.failed() {
					spans = append(spans, unitSpan{span{start, start + size}, unit})
					d.listed[unit] = true
				}
			}
		}
		offset = len(c.data)
	}
	d.listedIndex = newIndex(spans)
}

// indexUnlisted indexes the other units by their root entries. Clang writes
// no .debug_aranges, so a program can have both kinds.
func (d *Data) indexUnlisted() (index, error) {
	offsets := slices.DeleteFunc(slices.Clone(d.unitOffsets()), func(offset uint64) bool { return d.listed[offset] })
	units := make([]*unit, len(offsets))
	err := mapped.Each(len(offsets), func(i int) (err error) {
		units[i], err = d.unitAt(offsets[i])
		return err
	})
	var spans []unitSpan
	ranges := rangeReader{budget: len(d.ranges) + len(d.rnglists)}
	for _, u := range units {
		if u != nil && u.root.hasCode() {
			for _, s := range ranges.read(u, &u.root) {
				spans = append(spans, unitSpan{s, u.offset})
			}
		}
	}
	// perf inject --jit writes one unit with lines, and does not say which code it covers.
	if len(d.unitOffsets()) == 1 && len(units) == 1 && units[0] != nil && !units[0].root.hasCode() {
		spans = append(spans, unitSpan{d.code, units[0].offset})
	}
	return newIndex(spans), err
}
