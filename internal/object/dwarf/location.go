package dwarf

import (
	"debug/dwarf"
	"errors"
	"math"
)

// A Location says where a variable is while the code in Range runs. A range
// may be empty: gcc so tells what holds just before the instruction at Start.
type Location struct {
	Range
	Expression Expression
}

// Everywhere is the range of a location that is no list.
var Everywhere = Range{0, math.MaxUint64}

// An Expression is the bytes of a DWARF expression, which it reads from the
// front. Past the end it yields zeros and stays failed.
type Expression struct{ cursor }

// NewExpression returns a reader of those bytes.
func NewExpression(code []byte) Expression { return Expression{cursor{data: code}} }

// More reports whether any bytes are left.
func (x *Expression) More() bool { return x.more() }

// Failed reports whether more was read than there is.
func (x *Expression) Failed() bool { return x.failed() }

// Uint reads a number of up to 8 bytes.
func (x *Expression) Uint(size int) uint64 { return x.uint(size) }

// ULEB reads an unsigned number of variable length.
func (x *Expression) ULEB() uint64 { return x.uleb() }

// SLEB reads a signed number of variable length.
func (x *Expression) SLEB() int64 { return x.sleb() }

// Skip passes over n bytes.
func (x *Expression) Skip(n uint64) { x.skip(n) }

func (c *cursor) expression(size uint64) Expression {
	start := c.pos
	c.skip(size)
	if c.failed() {
		return Expression{}
	}
	return NewExpression(c.data[start:c.pos])
}

// Kinds of entry in a DWARF 5 location list. Split DWARF 4 has the first four.
const (
	locEnd = iota
	locBaseAddressx
	locStartxEndx
	locStartxLength
	locOffsetPair
	locDefault
	locBaseAddress
	locStartEnd
	locStartLength
	locGNUViewPair
)

// maxListSize bounds the bytes of one location list.
const maxListSize = 1 << 20

var errBadList = errors.New("a location list is cut off, endless or of an unknown kind")

// Expression returns an attribute that is one expression. It is empty for any other.
func (e Entry) Expression(attr dwarf.Attr) Expression {
	c, s := e.seek(attr)
	return c.block(s.form)
}

func (c *cursor) block(f form) Expression {
	switch f {
	case formExprloc, formBlock:
		return c.expression(c.uleb())
	case formBlock1:
		return c.expression(c.uint(1))
	case formBlock2:
		return c.expression(c.uint(2))
	case formBlock4:
		return c.expression(c.uint(4))
	}
	return Expression{}
}

// AppendLocations appends the locations in an attribute, be it a list or one expression.
func (e Entry) AppendLocations(list []Location, attr dwarf.Attr) ([]Location, error) {
	c, s := e.seek(attr)
	switch s.form {
	case 0:
		return list, nil
	case formSecOffset, formLoclistx, formData4, formData8:
		longer, err := e.appendList(list, c.value(s.form, e.unit.encoding))
		if err != nil {
			return list, err // the entries before the damage cannot be trusted either
		}
		return longer, nil
	}
	return append(list, Location{Everywhere, c.block(s.form)}), nil
}

func (e Entry) appendList(list []Location, at value) ([]Location, error) {
	u := e.unit
	section, name := u.data.loclists, ".debug_loclists"
	if u.version < 5 {
		section, name = u.data.loc, ".debug_loc"
	}
	if section == nil {
		return list, nil
	}
	offset := u.data.locStart + at.n
	if at.form == formLoclistx {
		base := u.data.locStart + e.Root().value(dwarf.AttrLoclistsBase).n
		if u.data.skeleton != nil {
			base += uint64(2*u.offsetSize + 4) // its table follows its header
		}
		table, _ := section.Prefix(base + (at.n+1)*uint64(u.offsetSize))
		within, ok := tableEntry(table, base, at.n, u.offsetSize)
		if !ok {
			return nil, damaged(name, base, errBadList)
		}
		offset = base + within
	}
	data, err := section.Prefix(offset + maxListSize)
	if err != nil {
		return nil, err
	}
	c := cursorAt(data[:min(uint64(len(data)), offset+maxListSize)], offset)
	if u.version < 5 && u.data.skeleton == nil {
		list = u.appendPairs(list, &c)
	} else {
		list = u.appendKinds(list, &c)
	}
	if c.failed() {
		return nil, damaged(name, offset, errBadList)
	}
	return list, nil
}

// appendPairs reads a list of DWARF 4.
func (u *unit) appendPairs(list []Location, c *cursor) []Location {
	base, newBase := u.lowPC, ^uint64(0)>>(64-8*u.addrSize)
	for !c.failed() {
		start, end := c.uint(u.addrSize), c.uint(u.addrSize)
		switch {
		case start == 0 && end == 0:
			return list
		case start == newBase:
			base = end
		default:
			list = append(list, Location{Range{base + start, base + end}, c.expression(c.uint(2))})
		}
	}
	return list
}

// appendKinds reads a list whose entries each begin with their kind.
func (u *unit) appendKinds(list []Location, c *cursor) []Location {
	base := u.lowPC
	for !c.failed() {
		var r Range
		switch c.byte() {
		case locEnd:
			return list
		case locBaseAddressx:
			base = u.indexedAddress(c.uleb())
			continue
		case locBaseAddress:
			base = c.uint(u.addrSize)
			continue
		case locGNUViewPair:
			c.uleb()
			c.uleb()
			continue
		case locStartxEndx:
			r = Range{u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb())}
		case locStartxLength:
			r.Start = u.indexedAddress(c.uleb())
			r.End = r.Start + u.listNumber(c, 4)
		case locOffsetPair:
			r = Range{base + c.uleb(), base + c.uleb()}
		case locStartEnd:
			r = Range{c.uint(u.addrSize), c.uint(u.addrSize)}
		case locStartLength:
			r.Start = c.uint(u.addrSize)
			r.End = r.Start + c.uleb()
		case locDefault: // no compiler writes it, and it gets no addresses
		default:
			c.fail()
		}
		list = append(list, Location{r, c.expression(u.listNumber(c, 2))})
	}
	return list
}

// listNumber reads a length, which had a fixed size before DWARF 5.
func (u *unit) listNumber(c *cursor, oldSize int) uint64 {
	if u.version < 5 {
		return c.uint(oldSize)
	}
	return c.uleb()
}
