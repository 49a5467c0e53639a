package dwarf

import (
	"debug/dwarf"
	"iter"
	"math"
)

// This file opens the whole tree of entries to readers of types and variables.
// Lookup keeps a few attributes, and is tuned for all the addresses of a large
// program. An Entry gives any attribute, for the few entries that are asked for.

// An Entry is a debugging information entry. It is comparable, and the zero
// Entry has no tag, attributes or children. Its methods must run under
// mapped.Guard if the file is mapped.
type Entry struct {
	unit       *unit
	attributes int // the offset after its code
	code       uint32
	codeSize   uint32
}

// An attributeSpec is one attribute of an abbreviation.
type attributeSpec struct {
	constant int64 // for formImplicitConst
	attr     dwarf.Attr
	form     form
	size     int16
}

// readSpecs returns all the attributes of each abbreviation, by its code.
func (u *unit) readSpecs() [][]attributeSpec {
	byCode, _ := u.data.specs.get(abbrevKey{u.abbrevOffset, u.encoding}, func() ([][]attributeSpec, error) {
		byCode := make([][]attributeSpec, len(u.abbrevs))
		all := make([]attributeSpec, 0, 6*len(u.abbrevs))
		c := cursorAt(u.data.abbrev, u.abbrevOffset)
		for code := c.uleb(); code != 0 && code < uint64(len(byCode)); code = c.uleb() {
			c.uleb() // the tag
			c.byte() // whether it has children
			first := len(all)
			for len(all)-first <= maxAttributes {
				s := attributeSpec{attr: dwarf.Attr(c.uleb()), form: form(c.uleb())}
				if s.form == 0 {
					break
				}
				if s.form == formImplicitConst {
					s.constant = c.sleb()
				}
				s.size = int16(u.size(s.form))
				all = append(all, s)
			}
			byCode[code] = all[first:]
		}
		return byCode, nil
	})
	return byCode
}

// nextEntry reads the code that starts an entry, as next does.
func (u *unit) nextEntry(c *cursor) Entry {
	start := c.pos
	code := c.uleb()
	if code < uint64(len(u.abbrevs)) && u.abbrevs[code].tag != 0 {
		return Entry{u, c.pos, uint32(code), uint32(c.pos - start)}
	}
	if code != 0 {
		c.fail()
	}
	return Entry{}
}

func (u *unit) entry(offset uint64) Entry {
	if u == nil || offset < uint64(u.first) {
		return Entry{}
	}
	c := cursorAt(u.info, offset)
	return u.nextEntry(&c)
}

// UnitAt returns the root entry of the unit that has the code at addr, or the
// zero Entry. For split DWARF it is that of the split unit.
func (d *Data) UnitAt(addr uint64) (Entry, error) {
	s, found := d.listedIndex.find(addr)
	if !found && d.isCode(addr) {
		unlisted, _ := d.unlistedIndex() // its error is that of some other unit
		s, found = unlisted.find(addr)
	}
	if !found {
		return Entry{}, nil
	}
	return d.rootAt(s.unit)
}

// Units yields the root entry of each unit that can be read. It opens no split
// file: a skeleton comes as it is, for Entry.Split.
func (d *Data) Units() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, offset := range d.unitOffsets() {
			u, err := d.unitAt(offset)
			if err == nil && !yield(u.entry(uint64(u.first))) {
				return
			}
		}
	}
}

func (d *Data) rootAt(offset uint64) (Entry, error) {
	u, err := d.unitAt(offset)
	if err != nil {
		return Entry{}, err
	}
	return u.entry(uint64(u.first)).Split()
}

// Split returns the root of the split unit whose skeleton e is in. For any
// other unit it returns e.
func (e Entry) Split() (Entry, error) {
	if e.unit == nil || !e.unit.root.has(fieldDwoName) || e.unit.data.skeleton != nil {
		return e, nil
	}
	u, err := e.unit.split()
	if err != nil {
		return Entry{}, err
	}
	return u.entry(uint64(u.first)), nil
}

// Root returns the root entry of e's unit.
func (e Entry) Root() Entry {
	if e.unit == nil {
		return e
	}
	return e.unit.entry(uint64(e.unit.first))
}

// UnitSize returns the bytes in e's unit.
func (e Entry) UnitSize() int {
	if e.unit == nil {
		return 0
	}
	return len(e.unit.info) - e.unit.first
}

// Tag returns the entry's tag, which is 0 only for the zero Entry.
func (e Entry) Tag() dwarf.Tag {
	if e.unit == nil {
		return 0
	}
	return e.unit.abbrevs[e.code].tag
}

// HasCode reports whether the entry states addresses of code.
func (e Entry) HasCode() bool { return e.unit != nil && e.unit.abbrevs[e.code].hasCode() }

func (e Entry) offset() uint64 { return uint64(e.attributes) - uint64(e.codeSize) }

// Has reports whether the entry has an attribute.
func (e Entry) Has(attr dwarf.Attr) bool {
	if e.unit == nil {
		return false
	}
	for _, s := range e.unit.specs()[e.code] {
		if s.attr == attr {
			return true
		}
	}
	return false
}

// seek returns a cursor at an attribute. The form is 0 if the entry has none.
func (e Entry) seek(attr dwarf.Attr) (cursor, attributeSpec) {
	if e.unit == nil {
		return cursor{}, attributeSpec{}
	}
	specs := e.unit.specs()[e.code]
	for i := range specs {
		if specs[i].attr != attr {
			continue
		}
		c := cursor{e.unit.info, e.attributes}
		for _, s := range specs[:i] {
			if s.size == variableSize {
				c.variableValue(s.form, e.unit.encoding)
			} else {
				c.pos += int(s.size)
			}
		}
		return c, specs[i]
	}
	return cursor{}, attributeSpec{}
}

func (e Entry) value(attr dwarf.Attr) value {
	c, s := e.seek(attr)
	switch s.form {
	case 0:
		return value{}
	case formImplicitConst:
		return value{s.form, uint64(s.constant)}
	case formFlagPresent:
		return value{s.form, 1}
	}
	v := c.value(s.form, e.unit.encoding)
	if c.failed() {
		return value{}
	}
	return v
}

// Int returns an attribute that is a constant or a flag.
func (e Entry) Int(attr dwarf.Attr) (n int64, ok bool) {
	v := e.value(attr)
	switch v.form {
	case formData1, formData2, formData4, formData8, formSdata, formUdata, formImplicitConst, formFlag, formFlagPresent:
		return int64(v.n), true
	}
	return 0, false
}

// Flag reports whether an attribute is there and not 0.
func (e Entry) Flag(attr dwarf.Attr) bool {
	n, _ := e.Int(attr)
	return n != 0
}

// Text returns an attribute that is a string, in place, or nil.
func (e Entry) Text(attr dwarf.Attr) []byte {
	if e.unit == nil {
		return nil
	}
	return e.unit.text(e.value(attr))
}

// Address returns an attribute that is an address, or 0.
func (e Entry) Address(attr dwarf.Attr) uint64 {
	if e.unit == nil {
		return 0
	}
	return e.unit.address(e.value(attr))
}

// IndexedAddress returns the address that DW_OP_addrx means in e's unit.
func (e Entry) IndexedAddress(index uint64) uint64 { return e.unit.indexedAddress(index) }

// Follow returns the entry that an attribute refers to: in any unit, in dwz's
// shared file or in a type unit. It is zero if the attribute is absent or leads nowhere.
func (e Entry) Follow(attr dwarf.Attr) Entry {
	ref := e.value(attr)
	switch ref.form {
	case 0:
		return Entry{}
	case formRefSig8:
		return e.unit.data.typeWithSignature(ref.n)
	}
	u, offset := e.unit.follow(ref)
	return u.entry(offset)
}

// Incomplete says which file of shared entries is missing, if one is.
func (d *Data) Incomplete() error { return d.incomplete }

// Scopes returns the names of the namespaces, types and functions around the entry, outermost first.
func (e Entry) Scopes() []string {
	if e.unit == nil {
		return nil
	}
	return e.unit.scopeNames(e.offset())
}

// A Range is the addresses [Start, End).
type Range struct{ Start, End uint64 }

// maxRanges bounds the pieces of code that one entry is taken to have.
const maxRanges = 1 << 14

// AppendRanges appends the code that the entry covers. The first is where a function starts.
func (e Entry) AppendRanges(list []Range) []Range {
	var fields entry
	if !e.HasCode() || !e.unit.entryAt(e.offset(), &fields) {
		return list
	}
	var few [4]span
	reader := rangeReader{spans: few[:0], budget: maxRanges}
	for _, s := range reader.read(e.unit, &fields) {
		list = append(list, Range{s.start, s.end})
	}
	return list
}

// Walk visits the entries below e, each before its children; depth is 0 for
// e's own. It passes over the children of one for which visit returns false.
func (e Entry) Walk(visit func(child Entry, depth int) bool) error {
	u := e.unit
	if u == nil || !u.abbrevs[e.code].children {
		return nil
	}
	c := cursor{u.info, e.attributes}
	u.pass(&c, &u.abbrevs[e.code])
	unwantedFrom := math.MaxInt // the depth from which entries are being passed over
	for depth := 0; depth >= 0 && c.more(); {
		child := u.nextEntry(&c)
		if child.unit == nil {
			depth--
			if depth < unwantedFrom {
				unwantedFrom = math.MaxInt
			}
			continue
		}
		a := &u.abbrevs[child.code]
		u.pass(&c, a)
		if c.failed() {
			break
		}
		wanted := depth < unwantedFrom && visit(child, depth)
		if !a.children || !wanted && child.skipChildren(&c) {
			continue
		}
		depth++
		if depth > maxDepth {
			return damaged(".debug_info", u.offset, errTooDeep)
		}
		if !wanted {
			unwantedFrom = min(unwantedFrom, depth)
		}
	}
	if c.failed() {
		return damaged(".debug_info", u.offset, errBadEntry)
	}
	return nil
}

// skipChildren moves the cursor to the entry's sibling, if it says where that is.
func (e Entry) skipChildren(c *cursor) bool {
	if !e.unit.abbrevs[e.code].has(fieldSibling) {
		return false
	}
	target, sibling := e.unit.follow(e.value(dwarf.AttrSibling))
	if target != e.unit || sibling <= uint64(c.pos) || sibling > uint64(len(c.data)) {
		return false
	}
	c.pos = int(sibling)
	return true
}
