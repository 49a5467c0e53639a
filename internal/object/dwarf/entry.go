package dwarf

import (
	"debug/dwarf"
	"errors"
	"slices"
	"sync"
)

// A field is an attribute that we use.
type field uint8

const (
	unused field = iota
	fieldSibling
	fieldName
	fieldLinkageName
	fieldLowPC
	fieldHighPC
	fieldRanges
	fieldOrigin // the abstract instance or the declaration
	fieldDeclLine
	fieldDeclaration
	fieldCallFile
	fieldCallLine
	fieldLanguage
	fieldStmtList
	fieldCompDir
	fieldStrOffsetsBase
	fieldAddrBase
	fieldRnglistsBase
	fieldGNURangesBase
	fieldDwoName
	fieldDwoID
	fieldCount
)

func fieldOf(attr dwarf.Attr) field {
	const mipsLinkageName, gnuDwoName, gnuDwoID, gnuRangesBase, gnuAddrBase = 0x2007, 0x2130, 0x2131, 0x2132, 0x2133
	switch attr {
	case dwarf.AttrSibling:
		return fieldSibling
	case dwarf.AttrName:
		return fieldName
	case dwarf.AttrLinkageName, mipsLinkageName:
		return fieldLinkageName
	case dwarf.AttrLowpc:
		return fieldLowPC
	case dwarf.AttrHighpc:
		return fieldHighPC
	case dwarf.AttrRanges:
		return fieldRanges
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
		return fieldOrigin
	case dwarf.AttrDeclLine:
		return fieldDeclLine
	case dwarf.AttrDeclaration:
		return fieldDeclaration
	case dwarf.AttrCallFile:
		return fieldCallFile
	case dwarf.AttrCallLine:
		return fieldCallLine
	case dwarf.AttrLanguage:
		return fieldLanguage
	case dwarf.AttrStmtList:
		return fieldStmtList
	case dwarf.AttrCompDir:
		return fieldCompDir
	case dwarf.AttrStrOffsetsBase:
		return fieldStrOffsetsBase
	case dwarf.AttrAddrBase, gnuAddrBase:
		return fieldAddrBase
	case dwarf.AttrRnglistsBase:
		return fieldRnglistsBase
	case gnuRangesBase:
		return fieldGNURangesBase
	case dwarf.AttrDwoName, gnuDwoName:
		return fieldDwoName
	case gnuDwoID:
		return fieldDwoID
	}
	return unused
}

// A step passes over some bytes and then reads one attribute. Unused
// attributes of a fixed size cost nothing: they are in the gaps.
type step struct {
	constant uint32 // for formImplicitConst; those that we use are lines, files and sizes
	gap      uint16
	form     form
	size     int8
	field    field
}

// An abbrev is the layout that some entries share.
type abbrev struct {
	firstStep uint32
	fields    uint32 // a bit for each field
	tag       dwarf.Tag
	stepCount uint16
	tail      uint16 // bytes after the last step
	size      int16  // of all attributes, or variableSize
	children  bool
}

func (a *abbrev) has(f field) bool { return a.fields&(1<<f) != 0 }
func (a *abbrev) hasCode() bool    { return a.fields&(1<<fieldHighPC|1<<fieldRanges) != 0 }

const (
	maxAttributes = 256     // of one entry; compilers stay below 30
	maxAbbrevCode = 1 << 16 // compilers count from 1, and stay below 2,000
)

var errAbbrevs = errors.New("bad abbreviations")

// An abbrevTable holds no pointers: a large program has thousands.
type abbrevTable struct {
	abbrevs []abbrev // by code
	steps   []step
}

func (t *abbrevTable) stepsOf(a *abbrev) []step { return t.steps[a.firstStep:][:a.stepCount] }

// abbrevBuffers take a table until its size is known.
var abbrevBuffers = sync.Pool{New: func() any { return &abbrevTable{} }}

// readAbbrevs returns a table indexed by code, and the bytes that it took.
func readAbbrevs(c cursor, e encoding) (table abbrevTable, size int, err error) {
	start := c.pos
	buffer := abbrevBuffers.Get().(*abbrevTable)
	defer abbrevBuffers.Put(buffer)
	list, steps := append(buffer.abbrevs[:0], abbrev{}), buffer.steps[:0]
	for code := c.uleb(); code != 0; code = c.uleb() {
		if code >= maxAbbrevCode {
			return table, c.pos - start, errAbbrevs
		}
		a := abbrev{tag: dwarf.Tag(c.uleb()), children: c.byte() != 0, firstStep: uint32(len(steps))}
		for count := 0; ; count++ {
			s := step{field: fieldOf(dwarf.Attr(c.uleb())), form: form(c.uleb())}
			if s.form == 0 {
				break
			}
			if count == maxAttributes {
				return table, c.pos - start, errAbbrevs
			}
			if s.form == formImplicitConst {
				s.constant = uint32(c.sleb())
			}
			s.size = int8(e.size(s.form))
			if s.size == variableSize {
				a.size = variableSize
			} else if a.size != variableSize {
				a.size += int16(s.size)
			}
			if s.size > 8 || s.field == unused && s.size != variableSize {
				a.tail += uint16(s.size)
				continue
			}
			s.gap, a.tail = a.tail, 0
			a.fields |= 1 << s.field
			steps = append(steps, s)
		}
		a.stepCount = uint16(len(steps) - int(a.firstStep))
		for uint64(len(list)) <= code {
			list = append(list, abbrev{})
		}
		list[code] = a
	}
	if c.failed() {
		err = errAbbrevs
	}
	buffer.abbrevs, buffer.steps = list, steps
	return abbrevTable{slices.Clone(list), slices.Clone(steps)}, max(c.pos-start, len(list)), err
}

// An entry is a debugging information entry. Only the values of the fields
// that it has are valid.
type entry struct {
	*abbrev
	values [fieldCount]value
}

// get returns a field, or the zero value.
func (e *entry) get(f field) value {
	if !e.has(f) {
		return value{}
	}
	return e.values[f]
}

// next reads the code that starts an entry. It returns nil at the end of a
// list of children, and on failure.
func (u *unit) next(c *cursor) *abbrev {
	code := uint64(c.byte())
	if code >= 0x80 {
		code = code&0x7f | c.uleb()<<7
	}
	if code < uint64(len(u.abbrevs)) && u.abbrevs[code].tag != 0 {
		return &u.abbrevs[code]
	}
	if code != 0 {
		c.fail()
	}
	return nil
}

// read reads the attributes that follow an entry's code.
func (u *unit) read(c *cursor, a *abbrev, e *entry) {
	e.abbrev = a
	for _, s := range u.stepsOf(a) {
		c.pos += int(s.gap)
		if s.size == variableSize {
			e.values[s.field] = c.variableValue(s.form, u.encoding)
		} else {
			e.values[s.field] = value{s.form, c.uint(int(s.size)) | uint64(s.constant)}
		}
	}
	c.pos += int(a.tail)
}

// pass skips the attributes that follow an entry's code.
func (u *unit) pass(c *cursor, a *abbrev) {
	if a.size != variableSize {
		c.pos += int(a.size)
		return
	}
	for _, s := range u.stepsOf(a) {
		c.pos += int(s.gap)
		if s.size == variableSize {
			c.variableValue(s.form, u.encoding)
		} else {
			c.pos += int(s.size)
		}
	}
	c.pos += int(a.tail)
}

// entryAt reads the entry at an offset of the section.
func (u *unit) entryAt(offset uint64, e *entry) bool {
	c := cursorAt(u.info, offset)
	a := u.next(&c)
	if a == nil {
		return false
	}
	u.read(&c, a, e)
	return !c.failed()
}
