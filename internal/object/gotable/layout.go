package gotable

import (
	"sort"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// The stack's part of the runtime's _func. Its flags are the third byte from its end.
const (
	funcDepthTable            = 16
	flagTopFrame, flagSPWrite = 1, 2
)

// A Layout says how a function uses the stack.
type Layout struct {
	Name       string
	Start, End uint64
	// Outermost marks a function that has no caller, and SwitchesStacks one
	// that moves the stack pointer in a way that Depths does not follow.
	Outermost, SwitchesStacks bool
	// Depths is empty for C code that Go's own linker placed.
	Depths []Depth
}

// A Depth says how far the stack pointer is below its value at the function's entry.
type Depth struct {
	Start, End uint64
	Bytes      int32
}

func (t *Table) entry(i int) uint64 { return t.text + uint64(le.Uint32(t.functions[8*i:])) }

// FunctionAt returns the index of the function that covers an address.
func (t *Table) FunctionAt(addr uint64) (index int, ok bool) {
	i := sort.Search(t.count+1, func(i int) bool { return t.entry(i) > addr }) - 1
	return i, i >= 0 && i < t.count
}

// Layout decodes a function that FunctionAt found.
func (t *Table) Layout(index int) (Layout, error) {
	size := funcSize118
	if t.startLines {
		size = funcSize120
	}
	header := from(t.functions, le.Uint32(t.functions[8*index+4:]))
	if len(header) < size {
		return Layout{}, errDamaged
	}
	flags := header[size-3]
	layout := Layout{Start: t.entry(index), End: t.entry(index + 1), Outermost: flags&flagTopFrame != 0, SwitchesStacks: flags&flagSPWrite != 0}
	layout.Name = string(elffile.CString(t.names, uint64(le.Uint32(header[funcName:]))))
	var depths values
	(&Reader{table: t, start: layout.Start, end: layout.End}).decode(&depths, le.Uint32(header[funcDepthTable:]))
	start := layout.Start
	for _, run := range depths.runs {
		end := layout.Start + uint64(run.end)
		if end <= start {
			return Layout{}, errDamaged
		}
		layout.Depths, start = append(layout.Depths, Depth{start, end, run.value}), end
	}
	return layout, nil
}
