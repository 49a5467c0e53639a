package tally

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/stats"
)

// Grain is what one row stands for.
type Grain string

// The grains.
const (
	ByLine     Grain = "line"
	ByFunction Grain = "function"
	ByAddress  Grain = "address"
)

// A Place is a function, a line or an instruction. Code without a name is
// called "libc.so.6+0x1f40" after its file and offset, and by function all of
// one file's is "[libc.so.6]".
type Place struct {
	Function, File string
	Line           int64 // 0 by function
	// Object is the path of the executable or library. It is set by address,
	// and where File is unknown.
	Object string
	Offset uint64 // in Object; set by address
}

// A Row holds the sums of one place, one for each event that was asked for.
type Row struct {
	Place
	// Location is one of those that the row sums; nil for samples without a stack.
	Location *pprof.Location
	// InlinedIn is the function whose machine code holds the place, if it was
	// inlined and always into that one.
	InlinedIn string
	// ShortName is Function without what tells overloads apart, which depends on which of them have samples.
	ShortName string
	// Home is the file of the function, which is File for most lines.
	Home string
	Own  []stats.Estimate
	// Cum includes what the place called. It is nil unless asked for.
	Cum []stats.Estimate
}

// Values returns Cum if it was asked for, and else Own.
func (r *Row) Values() []stats.Estimate {
	if r.Cum != nil {
		return r.Cum
	}
	return r.Own
}

// Sum returns the rows that hold some of the events, ordered by the first
// event, then by the next. Unattributed samples belong to no row. A recursive
// place counts once for each sample.
func Sum(samples []*pprof.Sample, events []Event, by Grain, cumulative bool) []Row {
	t := summer{
		by: by, width: len(events), cumulative: cumulative,
		byPlace: map[rowKey]int{}, overloads: overloads{}, byLocation: map[*pprof.Location][]int{}, homes: homes{},
	}
	var held []int // the events that the sample holds
	for n, s := range samples {
		held = held[:0]
		for i := range events {
			if s.Value[events[i].column] != 0 {
				held = append(held, i)
			}
		}
		if len(held) == 0 || IsUnattributed(s) {
			continue
		}
		stack := ChargedStack(s)
		if len(stack) == 0 {
			stack = []*pprof.Location{nil}
		}
		leaf := t.rowsAt(stack[0])[0]
		for _, i := range held {
			events[i].AddTo(&t.rows[leaf].Own[i], s)
		}
		if !cumulative {
			continue
		}
		for _, location := range stack {
			for _, row := range t.rowsAt(location) {
				if t.lastSample[row] == n {
					continue
				}
				t.lastSample[row] = n
				for _, i := range held {
					events[i].AddTo(&t.rows[row].Cum[i], s)
				}
			}
		}
	}
	t.settleHomes()
	for key, row := range t.byPlace {
		t.rows[row].Function, t.rows[row].ShortName = t.overloads.name(key), key.Function
	}
	slices.SortFunc(t.rows, func(a, b Row) int {
		larger := func(x, y stats.Estimate) int { return cmp.Compare(y.Value, x.Value) }
		if order := cmp.Or(slices.CompareFunc(a.Values(), b.Values(), larger), slices.CompareFunc(a.Own, b.Own, larger)); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Function, b.Function), strings.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), strings.Compare(a.Object, b.Object), cmp.Compare(a.Offset, b.Offset))
	})
	return t.rows
}

// A summer holds the rows while Sum adds samples to them.
type summer struct {
	by         Grain
	width      int
	cumulative bool

	rows       []Row
	lastSample []int // for each row, the last sample added to its Cum
	byPlace    map[rowKey]int
	overloads  overloads
	byLocation map[*pprof.Location][]int
	homes      homes
	rowHomes   []*home
}

func (t *summer) settleHomes() {
	for i, h := range t.rowHomes {
		row := &t.rows[i]
		row.Home = row.File
		if h != nil {
			row.Home = h.file
		}
		if t.by == ByFunction {
			row.File = row.Home
		}
	}
}

// rowsAt returns the rows of a location's frames, innermost first. Inlined
// callers are left out where they would get nothing.
func (t *summer) rowsAt(location *pprof.Location) []int {
	rows, ok := t.byLocation[location]
	if ok {
		return rows
	}
	frames := 1
	if location != nil && t.cumulative && t.by != ByAddress {
		frames = max(len(location.Line), 1)
	}
	for frame := range frames {
		place := placeOf(location, frame, t.by)
		var h *home
		if location != nil && frame < len(location.Line) {
			h = t.homes.of(location.Line[frame])
		}
		if h != nil && t.by == ByFunction {
			place.File = h.firstSeen
		}
		key := rowKey{Place: place}
		// Without line numbers, a row by line is a whole function too.
		isFunction := t.by == ByFunction || t.by == ByLine && place.Line == 0
		if isFunction && location != nil && frame < len(location.Line) {
			key = t.overloads.keyOf(place, location.Line[frame].Function)
		}
		row, ok := t.byPlace[key]
		host := hostOf(location, frame)
		if ok && t.rows[row].InlinedIn != host {
			t.rows[row].InlinedIn = ""
		}
		if !ok {
			row = len(t.rows)
			t.byPlace[key] = row
			t.rows = append(t.rows, Row{Place: place, Location: location, InlinedIn: host, Own: make([]stats.Estimate, t.width)})
			t.lastSample, t.rowHomes = append(t.lastSample, -1), append(t.rowHomes, h)
			if t.cumulative {
				t.rows[row].Cum = make([]stats.Estimate, t.width)
			}
		}
		rows = append(rows, row)
	}
	t.byLocation[location] = rows
	return rows
}

// hostOf returns the function that a frame was inlined into, or "".
func hostOf(location *pprof.Location, frame int) string {
	if location == nil || frame >= len(location.Line)-1 {
		return ""
	}
	if host := location.Line[len(location.Line)-1].Function; host != nil {
		return cmp.Or(host.Name, host.SystemName)
	}
	return ""
}

func placeOf(location *pprof.Location, frame int, by Grain) Place {
	if location == nil {
		return Place{Function: "[unknown]"}
	}
	var place Place
	if frame < len(location.Line) && location.Line[frame].Function != nil {
		line := location.Line[frame]
		place.Function, place.File = cmp.Or(line.Function.Name, line.Function.SystemName), line.Function.Filename
		if by != ByFunction {
			place.Line = line.Line
		}
	}
	object, offset := "", location.Address
	if m := location.Mapping; m != nil {
		object, offset = m.File, location.Address-m.Start+m.Offset
	}
	if by == ByAddress || place.File == "" {
		place.Object = object
	}
	if by == ByAddress {
		place.Offset = offset
	}
	switch {
	case place.Function != "":
	case by == ByFunction:
		name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(cmp.Or(object, "unknown")), "["), "]")
		place.Function = "[" + name + "]"
	case object == "", offset == location.Address && strings.HasPrefix(object, "["):
		place.Function = fmt.Sprintf("%#x", location.Address)
	default:
		place.Function = fmt.Sprintf("%s+%#x", path.Base(object), offset)
	}
	return place
}
