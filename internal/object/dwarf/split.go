package dwarf

import (
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// splitSections are those of a .dwo or .dwp file.
type splitSections struct {
	sections
	index []byte // .debug_cu_index, in a .dwp
}

func (d *Data) splitSections(f *elffile.File) (*splitSections, error) {
	return d.splitFiles.get(f, func() (*splitSections, error) {
		s := &splitSections{}
		err := s.load(f, ".dwo")
		if err == nil {
			s.index, err = f.Data(".debug_cu_index")
		}
		return s, err
	})
}

// findSplit returns the unit that has the entries of this skeleton. A unit is
// known by its id, so a stale file is passed over.
func (u *unit) findSplit() (*unit, error) {
	name := string(u.text(u.root.values[fieldDwoName]))
	dir := string(u.text(u.root.get(fieldCompDir)))
	for f := range u.data.links.SplitFiles(dir, name) {
		all, err := u.data.splitSections(f)
		if err != nil {
			continue
		}
		own := all.sections
		if all.index != nil && !own.narrow(all.index, u.dwoID) {
			continue
		}
		own.addr, own.ranges = u.data.addr, u.data.ranges
		d := newData(own, u.data.code)
		d.skeleton = u
		for _, offset := range d.unitOffsets() {
			if split, err := d.unitAt(offset); err == nil && split.dwoID == u.dwoID {
				return split, nil
			}
		}
	}
	return nil, &MissingError{fmt.Sprintf("its split DWARF %s", within(dir, name))}
}

// inherit sets the bases that a split unit does not state.
func (u *unit) inherit(skeleton *unit) {
	u.lowPC, u.addrBase = skeleton.lowPC, skeleton.addrBase
	u.rangesBase = skeleton.root.get(fieldGNURangesBase).n
	if u.version >= 5 {
		// Its tables follow their headers.
		length := uint64(2*u.offsetSize - 4)
		u.strOffsetsBase, u.rnglistsBase = length+4, length+8
	}
}

// narrow cuts the sections of a package down to one unit's parts.
func (s *sections) narrow(index []byte, id uint64) bool {
	const headerSize = 16
	c := cursor{data: index}
	version, columns, rows, slots := c.uint(4)&0xffff, c.uint(4), c.uint(4), c.uint(4)
	if columns > 16 || slots*12 > uint64(len(index)) {
		return false
	}
	var row uint64
	for slot, probes := id, uint64(0); probes < slots; slot, probes = slot+(id>>32|1), probes+1 {
		slot &= slots - 1
		signature, _ := tableEntry(index, headerSize, slot, 8)
		row, _ = tableEntry(index, headerSize+8*slots, slot, 4)
		if row == 0 || signature == id {
			break
		}
	}
	if row == 0 || row > rows {
		return false
	}
	parts := map[uint64]*[]byte{1: &s.info, 3: &s.abbrev, 6: &s.strOffsets}
	if version == 5 {
		parts[8] = &s.rnglists
	}
	// The table is a row of section kinds, rows of offsets, then rows of sizes.
	cell := func(row, column uint64) uint64 {
		n, _ := tableEntry(index, headerSize+12*slots, row*columns+column, 4)
		return n
	}
	const locationLists = 5
	for column := range columns {
		if cell(0, column) == locationLists {
			s.locStart = cell(row, column)
		}
		part := parts[cell(0, column)]
		if part != nil {
			offset, size := cell(row, column), cell(rows+row, column)
			if offset+size > uint64(len(*part)) {
				return false
			}
			*part = slices.Clip((*part)[offset : offset+size])
		}
	}
	return true
}
