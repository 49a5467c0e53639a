package tally

import (
	"cmp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// A Row holds the sums of one place, one for each event that was asked for.
type Row struct {
	Place
	// Task is set, in place of Place, by thread and by process.
	Task Task
	// Frame is one of those that the row sums.
	Frame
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
	// Callees has what was charged to the place from the functions that it called,
	// Data what it spent on each field or variable, and Waits what was blocked and what preempted.
	Callees, Data, Waits Parts
	// IsLeaf is set if samples were taken at the place itself, or in what was inlined there.
	IsLeaf bool
}

// Values returns Cum if it was asked for, and else Own.
func (r *Row) Values() []stats.Estimate {
	if r.Cum != nil {
		return r.Cum
	}
	return r.Own
}

// Sum returns the rows that hold some of the events, ordered by the first
// event, then by the next. Unattributed samples belong to no place. A recursive
// place counts once for each sample.
func (v *View) Sum(samples []*pprof.Sample, events []Event, by Grain, cumulative bool) []Row {
	if by == ByThread || by == ByProcess {
		return sumTasks(samples, events, by)
	}
	t := summer{
		by: by, width: len(events), cumulative: cumulative,
		byPlace: map[rowKey]int{}, overloads: overloads{}, homes: homes{},
	}
	var held []int // the events that the sample holds
	for n, s := range samples {
		held = held[:0]
		for i := range events {
			if s.Value[events[i].column] != 0 {
				held = append(held, i)
			}
		}
		if len(held) == 0 || pprofio.IsUnattributed(s) {
			continue
		}
		owner, callee := v.Owner(s)
		at := t.rowOf(owner)
		for _, i := range held {
			events[i].AddTo(&t.own[at*t.width+i], s)
		}
		t.rows[at].Callees.add(callee, events, held, s)
		t.rows[at].Data.add(dataOf(s), events, held, s)
		t.rows[at].Waits.add(pprofio.Label(s, schema.LabelWait), events, held, s)
		if len(s.Location) == 0 || owner.Location == ChargedStack(s)[0] {
			t.rows[at].IsLeaf = true
		}
		if !cumulative {
			continue
		}
		stack := v.stackFrom(owner, s)
		for depth, frame := range stack {
			if by == ByAddress && depth > 0 && frame.Location == stack[depth-1].Location {
				continue
			}
			row := t.rowOf(frame)
			if frame.StartUp {
				t.rows[row].StartUp = by.InCode()
			}
			if t.lastSample[row] == n {
				continue
			}
			t.lastSample[row] = n
			for _, i := range held {
				events[i].AddTo(&t.cum[row*t.width+i], s)
			}
		}
	}
	t.settleHomes()
	for key, row := range t.byPlace {
		t.rows[row].Function, t.rows[row].ShortName = t.overloads.name(key), key.Function
	}
	return t.sortedRows()
}

// Rank returns the sums by which a row is ordered. Start-up code holds nearly
// everything and explains nothing, so it ranks by its own part alone.
func (r *Row) Rank() []stats.Estimate {
	if r.StartUp {
		return r.Own
	}
	return r.Values()
}

func compareRows(a, b *Row) int {
	larger := func(x, y stats.Estimate) int { return cmp.Compare(y.Value, x.Value) }
	order := slices.CompareFunc(a.Rank(), b.Rank(), larger)
	if order != 0 {
		return order
	}
	order = cmp.Or(slices.CompareFunc(a.Own, b.Own, larger), strings.Compare(a.Function, b.Function))
	if order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line), strings.Compare(a.Object, b.Object), cmp.Compare(a.Offset, b.Offset),
		strings.Compare(a.Task.Process, b.Task.Process), strings.Compare(a.Task.Thread, b.Task.Thread), cmp.Compare(a.Task.TID, b.Task.TID))
}

func sortRows(rows []Row) {
	slices.SortFunc(rows, func(a, b Row) int { return compareRows(&a, &b) })
}

// A summer holds the rows while Sum adds samples to them.
type summer struct {
	by         Grain
	width      int
	cumulative bool

	rows []*Row
	// own and cum have width sums for each row. Side by side, they cost a sample fewer cache misses.
	own, cum   []stats.Estimate
	lastSample []int // for each row, the last sample added to its Cum
	byPlace    map[rowKey]int
	overloads  overloads
	byFrame    ByFrame[int32] // 1 + the row
	homes      homes
	rowHomes   []*home
}

// isOfFunction reports whether a row stands for a function, and not for one of its lines. LLVM gives
// line 0 to code that it merged, with the file of whatever came before, which is often the library's.
func (t *summer) isOfFunction(place Place) bool {
	return t.by == ByFunction || t.by == ByLine && place.Line == 0
}

func (t *summer) settleHomes() {
	for i, h := range t.rowHomes {
		row := t.rows[i]
		row.Home = row.File
		if h != nil {
			row.Home = h.file
		}
		if t.isOfFunction(row.Place) {
			row.File = row.Home
		}
	}
}

func (t *summer) sortedRows() []Row {
	for i, row := range t.rows {
		from, to := i*t.width, (i+1)*t.width
		row.Own = t.own[from:to:to]
		if t.cumulative {
			row.Cum = t.cum[from:to:to]
		}
	}
	slices.SortFunc(t.rows, compareRows)
	var rows []Row
	rows = slices.Grow(rows, len(t.rows))
	for _, row := range t.rows {
		rows = append(rows, *row)
	}
	return rows
}

// rowOf returns the index of a frame's row, which it adds if need be.
func (t *summer) rowOf(frame Frame) int {
	known := t.byFrame.At(frame)
	if *known == 0 {
		*known = int32(1 + t.findRow(frame))
	}
	return int(*known - 1)
}

func (t *summer) findRow(frame Frame) int {
	place, f := placeOf(frame.Location, frame.Index, t.by), frame.function()
	var h *home
	var host string
	if f != nil && t.by.InCode() {
		h, host = t.homes.of(frame.Location.Line[frame.Index]), hostOf(frame.Location, frame.Index)
	}
	if h != nil && t.isOfFunction(place) {
		place.File = h.firstSeen
	}
	key := rowKey{Place: place}
	if t.isOfFunction(place) {
		key = t.overloads.keyOf(place, f)
	}
	row, ok := t.byPlace[key]
	if ok && t.rows[row].InlinedIn != host {
		t.rows[row].InlinedIn = ""
	}
	if !ok {
		row = len(t.rows)
		t.byPlace[key] = row
		t.rows = append(t.rows, &Row{Place: place, Frame: frame, InlinedIn: host})
		t.own = withZeros(t.own, t.width)
		t.lastSample, t.rowHomes = append(t.lastSample, -1), append(t.rowHomes, h)
		if t.cumulative {
			t.cum = withZeros(t.cum, t.width)
		}
	}
	return row
}

// withZeros appends n zeros. It doubles the room, since append's smaller steps leave four times the result as garbage.
func withZeros[T any](list []T, n int) []T {
	if len(list)+n > cap(list) {
		list = slices.Grow(list, len(list)+n)
	}
	return append(list, make([]T, n)...)
}
