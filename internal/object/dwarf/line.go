package dwarf

import (
	"errors"
	"path"
)

// Opcodes of a line program.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineSetColumn      = 5
	lineNegateStmt     = 6
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence = 1 // extended
	lineSetAddress  = 2
	lineDefineFile  = 3
)

// A lineTable is a unit's source files, and the program that gives the lines
// of its addresses.
type lineTable struct {
	unit    *unit
	program cursor
	dirs    []sourceFile
	files   []sourceFile

	addressStep                     uint64
	lineBase, lineRange, opcodeBase int
	operandCounts                   [256]byte
}

type sourceFile struct {
	name value
	dir  uint64
	path string // joined at first use
}

var errLineHeader = errors.New("bad header")

// read reads the header of a unit's table, into the buffers of the last one.
func (t *lineTable) read(u *unit) error {
	offset := u.root.values[fieldStmtList].n
	c := cursorAt(u.data.line, offset)
	e := encoding{offsetSize: c.enter(), version: int(c.uint(2)), addrSize: u.addrSize}
	if e.version >= 5 {
		c.skip(2) // sizes of an address and a segment
	}
	headerSize := c.uint(e.offsetSize)
	t.unit, t.program = u, c
	t.program.skip(headerSize)
	t.addressStep = uint64(c.byte())
	if e.version >= 4 {
		c.skip(1) // operations per instruction
	}
	c.skip(1) // default_is_stmt
	t.lineBase, t.lineRange, t.opcodeBase = int(int8(c.byte())), int(c.byte()), int(c.byte())
	for op := 1; op < t.opcodeBase; op++ {
		t.operandCounts[op] = c.byte()
	}
	if e.version >= 5 {
		t.dirs = readFileList(t.dirs[:0], &c, e)
		t.files = readFileList(t.files[:0], &c, e)
	} else {
		t.dirs = readOldFileList(t.dirs[:0], &c, false)
		t.files = readOldFileList(t.files[:0], &c, true)
	}
	if c.failed() || t.program.failed() || e.version < 2 || e.version > 5 || t.lineRange == 0 || t.opcodeBase == 0 {
		return damaged(".debug_line", offset, errLineHeader)
	}
	return nil
}

// readOldFileList reads a list from before DWARF 5, which counts from 1.
func readOldFileList(list []sourceFile, c *cursor, hasDetails bool) []sourceFile {
	list = append(list, sourceFile{})
	for start := c.pos; len(c.cstring()) > 0; start = c.pos {
		file := sourceFile{name: value{formString, uint64(start)}}
		if hasDetails {
			file.dir, _, _ = c.uleb(), c.uleb(), c.uleb() // then time and size
		}
		list = append(list, file)
	}
	return list
}

func readFileList(list []sourceFile, c *cursor, e encoding) []sourceFile {
	const contentPath, contentDirectory = 1, 2
	columns := make([]struct {
		content uint64
		form    form
	}, c.byte())
	for i := range columns {
		columns[i].content, columns[i].form = c.uleb(), form(c.uleb())
	}
	for count := c.uleb(); count > 0 && !c.failed(); count-- {
		var file sourceFile
		start := c.pos
		for _, column := range columns {
			v := c.value(column.form, e)
			switch column.content {
			case contentPath:
				file.name = v
			case contentDirectory:
				file.dir = v.n
			}
		}
		if c.pos == start {
			c.fail()
		}
		list = append(list, file)
	}
	return list
}

func (t *lineTable) text(v value) string {
	if v.form == formString {
		c := cursorAt(t.program.data, v.n)
		return string(c.cstring())
	}
	return string(t.unit.text(v))
}

// path returns the path of a file by its number, or "".
func (t *lineTable) path(number uint64) string {
	if t == nil || number >= uint64(len(t.files)) {
		return ""
	}
	file := &t.files[number]
	if file.path == "" {
		name := t.text(file.name)
		if name != "" {
			file.path = within(t.dir(file.dir), name)
		}
	}
	return file.path
}

func (t *lineTable) dir(number uint64) string {
	if number >= uint64(len(t.dirs)) {
		return ""
	}
	dir := &t.dirs[number]
	if dir.path == "" {
		// Directory 0 is the compiler's own, and the others are relative to it.
		dir.path = t.text(dir.name)
		if number > 0 {
			dir.path = within(t.dir(0), dir.path)
		} else if dir.path == "" {
			dir.path = string(t.unit.text(t.unit.root.get(fieldCompDir)))
		}
	}
	return dir.path
}

func within(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// fill runs the program and sets the file and line of each sorted address. It
// stores no rows, and stops when all addresses have one.
func (t *lineTable) fill(addrs []uint64, places []Place) error {
	var special [256]struct{ addr, line int32 }
	for op, addr, line := t.opcodeBase, 0, 0; op < len(special); op++ {
		special[op].addr, special[op].line = int32(addr), int32(t.lineBase+line)
		line++
		if line == t.lineRange {
			addr, line = addr+int(t.addressStep), 0
		}
	}
	const never = ^uint64(0)
	var (
		c             = t.program
		addr, file    = uint64(0), uint64(1)
		line          = int64(1)
		rowFile       uint64 // the last row, which holds up to addr
		rowLine       int64
		started, live bool
		next          int    // the first address that is not below the last row
		wanted        uint64 // addrs[next] or never; 0 before a sequence starts
		left          = len(addrs)
		budget        = 64 * len(addrs) // sequences may overlap
	)
	for data := c.data; c.pos < len(data); {
		op := data[c.pos]
		c.pos++
		// Half of a program is these two, which we have no use for.
		if op == lineSetColumn && c.pos < len(data) && data[c.pos] < 0x80 && t.opcodeBase > lineSetColumn {
			c.pos++
			continue
		}
		if op == lineNegateStmt && t.opcodeBase > lineNegateStmt {
			continue
		}
		ended := false
		if int(op) >= t.opcodeBase {
			addr += uint64(special[op].addr)
			line += int64(special[op].line)
		} else {
			switch op {
			case lineCopy:
			case lineAdvanceLine:
				line += c.sleb()
				continue
			case lineAdvancePC:
				addr += c.uleb() * t.addressStep
				continue
			case lineSetFile:
				file = c.uleb()
				continue
			case lineConstAddPC:
				addr += uint64(special[255].addr)
				continue
			case lineFixedAdvancePC:
				addr += c.uint(2)
				continue
			case lineExtended:
				size := c.uleb()
				operands := c
				c.skip(size)
				kind := operands.byte()
				if kind == lineSetAddress && size > 1 && size <= 9 {
					addr = operands.uint(int(size) - 1)
				}
				if kind == lineDefineFile { // only perf inject --jit still lists its files so
					name := value{formString, uint64(operands.pos)}
					operands.cstring()
					t.files = append(t.files, sourceFile{name: name, dir: operands.uleb()})
				}
				ended = kind == lineEndSequence
				if !ended {
					continue
				}
			default:
				for range t.operandCounts[op] {
					c.uleb()
				}
				continue
			}
		}
		if addr > wanted || !started {
			if !started {
				started, live = true, t.unit.data.isCode(addr)
				next = firstAtOrAfter(addrs, addr)
			}
			for ; live && next < len(addrs) && addrs[next] < addr; next++ {
				if p := &places[next]; p.File == "" {
					p.File = t.path(rowFile)
					if p.File != "" {
						p.Line = int(uint32(rowLine))
						left--
					}
				}
				budget--
			}
			if left == 0 || budget < 0 {
				return nil
			}
			wanted = never
			if live && next < len(addrs) {
				wanted = addrs[next]
			}
		}
		rowFile, rowLine = file, line
		if ended {
			addr, file, line, started = 0, 1, 1, false
		}
	}
	if c.failed() || started {
		return damaged(".debug_line", t.unit.root.values[fieldStmtList].n, errCutOff)
	}
	return nil
}
