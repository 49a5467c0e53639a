package gotable

import (
	"encoding/binary"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// Offsets in the runtime's _func.
const (
	funcName       = 4
	funcFileTable  = 20
	funcLineTable  = 24
	funcTableCount = 28
	funcUnit       = 32
	funcStartLine  = 36
	funcSize118    = 40
	funcSize120    = 44
)

const (
	inlineIndexTable = 2 // among a function's value tables
	inlineTreeData   = 3 // among its funcdata
	maxInlineDepth   = 1024
)

// A Frame is one function at an address.
type Frame struct {
	Function, File  string
	Line, StartLine int
}

// A Reader looks up addresses, fastest in ascending order. It is for one goroutine.
type Reader struct {
	table        *Table
	names, paths map[uint32]string
	frames       []Frame
	budget       int // of bytes to decode: functions may share their tables

	// The current function.
	start, end             uint64
	header                 []byte
	files, lines, inlining values
	tree                   []byte
}

// NewReader returns a Reader of the table.
func (t *Table) NewReader() *Reader {
	return &Reader{table: t, names: map[uint32]string{}, paths: map[uint32]string{}, budget: 64 * len(t.values)}
}

// Frames returns the frames at addr, innermost first, valid until the next
// call. isGo is false outside Go's functions; it is true, with no frames, in
// the padding after one.
func (r *Reader) Frames(addr uint64) (frames []Frame, isGo bool, err error) {
	if addr < r.start || addr >= r.end {
		if err := r.enter(addr); err != nil {
			return nil, false, err
		}
	}
	if addr < r.start || addr >= r.end || len(r.lines.runs) == 0 { // C code has no lines here
		return nil, false, nil
	}
	r.frames = r.frames[:0]
	for pc := uint32(addr - r.start); len(r.frames) < maxInlineDepth; {
		line := r.lines.at(pc)
		if line < 0 {
			return r.frames[:0], true, nil
		}
		frame := Frame{File: r.path(r.files.at(pc)), Line: int(line)}
		index := r.inlining.at(pc)
		if index < 0 || r.tree == nil {
			frame.Function = r.name(le.Uint32(r.header[funcName:]))
			if r.table.startLines {
				frame.StartLine = int(le.Uint32(r.header[funcStartLine:]))
			}
			r.frames = append(r.frames, frame)
			return r.frames, true, nil
		}
		// The runtime's inlinedCall has the name, and an address whose
		// position is that of the call.
		size, nameAt := 20, 12
		if r.table.startLines {
			size, nameAt = 16, 4
		}
		if int(index) >= len(r.tree)/size {
			break
		}
		call := r.tree[int(index)*size:]
		frame.Function, pc = r.name(le.Uint32(call[nameAt:])), le.Uint32(call[nameAt+4:])
		if r.table.startLines {
			frame.StartLine = int(le.Uint32(call[12:]))
		}
		r.frames = append(r.frames, frame)
	}
	return nil, true, errDamaged
}

// enter makes the function at addr the current one, if there is one.
func (r *Reader) enter(addr uint64) error {
	t := r.table
	r.start, r.end = 0, 0
	i, ok := t.FunctionAt(addr)
	if !ok {
		return nil
	}
	size := funcSize118
	if t.startLines {
		size = funcSize120
	}
	header := from(t.functions, le.Uint32(t.functions[8*i+4:]))
	if len(header) < size || r.budget < 0 {
		return errDamaged
	}
	tables, dataCount := int(le.Uint32(header[funcTableCount:])), int(header[size-1])
	offsets := header[size:]
	if tables+dataCount > len(offsets)/4 {
		return errDamaged
	}
	r.start, r.end, r.header, r.tree = t.entry(i), t.entry(i+1), header, nil
	r.decode(&r.files, le.Uint32(header[funcFileTable:]))
	r.decode(&r.lines, le.Uint32(header[funcLineTable:]))
	r.decode(&r.inlining, 0)
	if tables > inlineIndexTable && dataCount > inlineTreeData {
		r.decode(&r.inlining, le.Uint32(offsets[4*inlineIndexTable:]))
		r.tree = from(t.funcData, le.Uint32(offsets[4*(tables+inlineTreeData):]))
	}
	return nil
}

func from(data []byte, offset uint32) []byte {
	if uint64(offset) >= uint64(len(data)) {
		return nil
	}
	return data[offset:]
}

// values gives a number for each offset in a function.
type values struct{ runs []run }

type run struct {
	end   uint32
	value int32
}

// decode reads pairs of a change of value and a length. Offset 0 is no table.
func (r *Reader) decode(v *values, offset uint32) {
	v.runs = v.runs[:0]
	if offset == 0 {
		return
	}
	data := from(r.table.values, offset)
	for last := (run{value: -1}); uint64(last.end) < r.end-r.start; {
		var change, length uint64
		if len(data) >= 2 && data[0]|data[1] < 0x80 {
			change, length, data = uint64(data[0]), uint64(data[1]), data[2:]
		} else {
			change, length, data = readPair(data)
			if data == nil {
				break
			}
		}
		if change == 0 && len(v.runs) > 0 {
			break
		}
		last.value += int32(change>>1) ^ -int32(change&1)
		last.end += uint32(length) * r.table.quantum
		v.runs = append(v.runs, last)
	}
	r.budget -= len(v.runs)
}

// readPair reads two varints. rest is nil if they are cut off.
func readPair(data []byte) (first, second uint64, rest []byte) {
	first, n := binary.Uvarint(data)
	second, m := binary.Uvarint(data[max(n, 0):])
	if n <= 0 || m <= 0 {
		return 0, 0, nil
	}
	return first, second, data[n+m:]
}

// at returns -1 where there is no value.
func (v *values) at(pc uint32) int32 {
	low, n := 0, len(v.runs)
	for n > 0 {
		half := n / 2
		if v.runs[low+half].end <= pc {
			low += n - half
		}
		n = half
	}
	if low == len(v.runs) {
		return -1
	}
	return v.runs[low].value
}

func (r *Reader) name(offset uint32) string { return intern(r.names, r.table.names, offset) }

func (r *Reader) path(number int32) string {
	slot := 4 * (uint64(le.Uint32(r.header[funcUnit:])) + uint64(number))
	if number < 0 || slot+4 > uint64(len(r.table.units)) {
		return ""
	}
	return intern(r.paths, r.table.files, le.Uint32(r.table.units[slot:]))
}

func intern(known map[uint32]string, table []byte, offset uint32) string {
	s, ok := known[offset]
	if !ok {
		s = string(elffile.CString(table, uint64(offset)))
		known[offset] = s
	}
	return s
}
