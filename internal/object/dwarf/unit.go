package dwarf

import (
	"errors"
	"fmt"
	"sort"
	"sync"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// Unit types of DWARF 5.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// A unit is the debug information of one compilation.
type unit struct {
	encoding
	abbrevTable
	data   *Data
	info   []byte // .debug_info up to the unit's end
	offset uint64 // of its header
	first  int    // offset of its root entry
	root   entry
	dwoID  uint64

	abbrevOffset uint64
	specs        func() [][]attributeSpec

	// What indexes and range lists are relative to.
	lowPC, addrBase, strOffsetsBase, rnglistsBase, rangesBase uint64

	scopes func() []scope
	split  func() (*unit, error)
}

// unitAt returns the unit whose header is at offset.
func (d *Data) unitAt(offset uint64) (*unit, error) {
	return d.units.get(offset, func() (*unit, error) {
		u, err := d.readUnit(offset)
		if err != nil {
			return nil, damaged(".debug_info", offset, err)
		}
		return u, nil
	})
}

func (d *Data) readUnit(offset uint64) (*unit, error) {
	c := cursorAt(d.info, offset)
	u := &unit{data: d, offset: offset}
	const longestLength = 12
	d.inflating.Await(uint64(c.pos) + longestLength)
	u.offsetSize = c.enter()
	d.inflating.Await(uint64(len(c.data)))
	u.info, u.version = c.data, int(c.uint(2))
	if u.version < 5 {
		u.abbrevOffset, u.addrSize = c.uint(u.offsetSize), int(c.byte())
		if d.typesOf != nil {
			c.skip(uint64(8 + u.offsetSize))
		}
	} else {
		kind := c.byte()
		u.addrSize, u.abbrevOffset = int(c.byte()), c.uint(u.offsetSize)
		switch kind {
		case unitSkeleton, unitSplitCompile:
			u.dwoID = c.uint(8)
		case unitType, unitSplitType:
			c.skip(uint64(8 + u.offsetSize))
		}
	}
	switch {
	case c.failed():
		return nil, errCutOff
	case u.version < 2 || u.version > 5:
		return nil, fmt.Errorf("version %d", u.version)
	case u.addrSize != 4 && u.addrSize != 8:
		return nil, fmt.Errorf("addresses of %d bytes", u.addrSize)
	}
	var err error
	if u.abbrevTable, err = d.abbrevsAt(u.abbrevOffset, u.encoding); err != nil {
		return nil, err
	}
	u.first = c.pos
	if !u.entryAt(uint64(u.first), &u.root) {
		return nil, errBadEntry
	}
	u.dwoID |= u.root.get(fieldDwoID).n
	u.addrBase = u.root.get(fieldAddrBase).n
	u.strOffsetsBase = u.root.get(fieldStrOffsetsBase).n
	u.rnglistsBase = u.root.get(fieldRnglistsBase).n
	u.lowPC = u.address(u.root.get(fieldLowPC))
	if d.skeleton != nil {
		u.inherit(d.skeleton)
	}
	u.specs = sync.OnceValue(u.readSpecs)
	u.scopes = sync.OnceValue(u.readScopes)
	u.split = sync.OnceValues(u.findSplit)
	return u, nil
}

type abbrevKey struct {
	offset uint64
	encoding
}

func (d *Data) abbrevsAt(offset uint64, e encoding) (abbrevTable, error) {
	return d.abbrevs.get(abbrevKey{offset, e}, func() (abbrevTable, error) {
		// Tables that overlap would make the work quadratic.
		if d.abbrevBytes.Load() > int64(8*len(d.abbrev)+maxAbbrevCode) {
			return abbrevTable{}, errAbbrevs
		}
		table, size, err := readAbbrevs(cursorAt(d.abbrev, offset), e)
		d.abbrevBytes.Add(int64(size))
		return table, err
	})
}

// listUnits returns the offset of every unit.
func (d *Data) listUnits() (offsets []uint64) {
	d.Wait()
	for offset := 0; offset < len(d.info); {
		offsets = append(offsets, uint64(offset))
		c := cursor{d.info, offset}
		c.enter()
		offset = len(c.data)
	}
	return offsets
}

// follow returns the unit and offset that a reference points at, or nil.
func (u *unit) follow(ref value) (*unit, uint64) {
	d := u.data
	switch ref.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u, u.offset + ref.n
	case formRefAddr:
		if u.offset <= ref.n && ref.n < uint64(len(u.info)) {
			return u, ref.n
		}
	case formGNURefAlt, formRefSup4, formRefSup8:
		d = d.supplement
	default:
		d = nil
	}
	if d == nil {
		return nil, 0
	}
	offsets := d.unitOffsets()
	i := sort.Search(len(offsets), func(i int) bool { return offsets[i] > ref.n })
	if i == 0 {
		return nil, 0
	}
	target, _ := d.unitAt(offsets[i-1])
	return target, ref.n
}

// text returns a string attribute, in place.
func (u *unit) text(v value) []byte {
	d := u.data
	switch v.form {
	case formString:
		return elffile.CString(u.info, v.n)
	case formStrp:
		return elffile.CString(d.str, v.n)
	case formLineStrp:
		return elffile.CString(d.lineStr, v.n)
	case formStrpSup, formGNUStrpAlt:
		if d.supplement != nil {
			return elffile.CString(d.supplement.str, v.n)
		}
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		if offset, ok := tableEntry(d.strOffsets, u.strOffsetsBase, v.n, u.offsetSize); ok {
			return elffile.CString(d.str, offset)
		}
	}
	return nil
}

func (u *unit) address(v value) uint64 {
	if v.form.isAddressIndex() {
		return u.indexedAddress(v.n)
	}
	return v.n
}

func (u *unit) indexedAddress(index uint64) uint64 {
	addr, _ := tableEntry(u.data.addr, u.addrBase, index, u.addrSize)
	return addr
}

var (
	errCutOff   = errors.New("cut off")
	errBadEntry = errors.New("bad entry")
)

func damaged(section string, offset uint64, cause error) error {
	return fmt.Errorf("its DWARF is damaged (%s at %#x: %w)", section, offset, cause)
}

// A memo computes the value of each key once, and different keys at the same time.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	once := m.values[key]
	if once == nil {
		if m.values == nil {
			m.values = map[K]func() (V, error){}
		}
		once = sync.OnceValues(compute)
		m.values[key] = once
	}
	m.mu.Unlock()
	return once()
}
