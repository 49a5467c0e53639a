package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
)

const (
	// leastSamples is how many a row needs to be tested. The test is corrected for the number of rows, so rows too
	// small to show anything would only make it stricter for the others.
	leastSamples = 10
	// leastShare is the part of its event by which a simulated row must change.
	// Addresses and scheduling move a few events between any two runs.
	leastShare = 0.001
	// leastEvents is the change from which a row of a complete count is marked. Address
	// randomization moves a few page faults between any two runs.
	leastEvents = 8
)

// A row is one event in one function or line.
type row struct {
	event *event
	place align.Place
	change
	significant bool
	// callee is the library's function that most of the row was charged from, or "".
	callee string
	// field is set in a table of fields, where place has only its name.
	field *Field
	// lostName is set where a field's change may be one in what could be named.
	lostName bool
}

// A Table holds the rows of one grain: the significant ones first, then by
// event, then by the size of the change.
type Table struct {
	By          tally.Grain
	Significant int

	rows []*row
}

func (c *Comparison) table(by tally.Grain) *Table {
	var (
		places  []align.Place
		changes []change
		callees calleeSums
		fields  []*Field
	)
	if by == fieldcost.ByField {
		places, changes, fields = c.sumFieldChanges()
	} else {
		places, changes, callees = c.sumPlaces(by)
	}
	t := &Table{By: by}
	for i, e := range c.events {
		if !slices.Contains(c.shown, e) {
			continue
		}
		first := len(t.rows)
		for n, place := range places {
			here := changes[n*len(c.events):]
			r := &row{event: e, place: place, change: here[i]}
			if r.base.sum.Value == 0 && r.next.sum.Value == 0 {
				continue
			}
			if fields != nil {
				r.field = fields[n]
			}
			r.callee = callees.leading(n*len(c.events)+i, r.base.mean()+r.next.mean())
			if e.noise == normalNoise {
				r.change = e.withInputs(r.change, func(i int) change { return here[i] })
			}
			t.rows = append(t.rows, r)
		}
		doubtLostNames(t.rows[first:])
		slices.SortFunc(t.rows[first:], largerChangeFirst)
	}

	tested := slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !r.testable() })
	for _, r := range tested {
		r.significant = r.test(falseAlarms / 2 / float64(len(tested)))
		if r.significant {
			t.Significant++
		}
	}
	t.rows = append(
		slices.DeleteFunc(tested, func(r *row) bool { return !r.significant }),
		slices.DeleteFunc(t.rows, func(r *row) bool { return r.significant })...)
	return t
}

// sumPlaces returns the places and, for each in turn, a change for each event.
func (c *Comparison) sumPlaces(by tally.Grain) (places []align.Place, changes []change, callees calleeSums) {
	index, homes := map[align.Place]int{}, c.homes()
	placeOf := func(frame align.Frame) int {
		place := frame.Place()
		if by == tally.ByFunction {
			place = align.Place{Function: cmp.Or(homes[place.Function], place.Function)}
		}
		n, ok := index[place]
		if !ok {
			n = len(places)
			index[place] = n
			places = append(places, place)
		}
		return n
	}
	// at lists, for each repeat, the place of each of its lines.
	var at [2][][]int
	for n, s := range c.sides {
		for _, r := range s.repeats {
			list := make([]int, len(r.linesFor(by)))
			for i, line := range r.linesFor(by) {
				list[i] = placeOf(line.frame)
			}
			at[n] = append(at[n], list)
		}
	}

	changes = make([]change, len(places)*len(c.events))
	callees = calleeSums{}
	inRepeat := make([]stats.Estimate, len(places))
	for i, e := range c.events {
		for n := range places {
			changes[n*len(c.events)+i] = change{e.base.blank, e.next.blank, e.noise}
		}
		for n, s := range c.sides {
			for k, r := range s.repeats {
				column := tally.Index(r.events, e.name)
				if column < 0 {
					continue
				}
				for j, line := range r.linesFor(by) {
					inRepeat[at[n][k][j]].Merge(line.values[column])
					if !e.withoutLines {
						callees.add(at[n][k][j]*len(c.events)+i, line.callees, column, 1/float64(len(s.repeats)))
					}
				}
				for _, place := range at[n][k] {
					both := &changes[place*len(c.events)+i]
					[2]*amount{&both.base, &both.next}[n].addRun(inRepeat[place])
					inRepeat[place] = stats.Estimate{}
				}
			}
		}
	}
	return places, changes, callees
}

// calleeSums holds, by the index of a change, what a mean run of each side spent in the library's functions.
type calleeSums map[int]map[string]float64

func (c calleeSums) add(change int, callees tally.Parts, column int, weight float64) {
	for name, sums := range callees {
		if c[change] == nil {
			c[change] = map[string]float64{}
		}
		c[change][name] += weight * sums[column].Value
	}
}

// leading returns the function that has more than half of whole, or "".
func (c calleeSums) leading(change int, whole float64) string {
	for name, sum := range c[change] {
		if sum > whole/2 {
			return name
		}
	}
	return ""
}

// homes maps each part of a function that lies in another file, such as an included body, to the function itself.
// It pools all runs, since some may have sampled only that part.
func (c *Comparison) homes() map[*align.Function]*align.Function {
	homes := map[*align.Function]*align.Function{}
	for _, r := range slices.Concat(c.sides[0].repeats, c.sides[1].repeats) {
		for _, line := range r.lines {
			part, home := line.frame.Place().Function, line.home.Place().Function
			if part != home && homes[home] == nil {
				homes[part] = home
			}
		}
	}
	return homes
}

func largerChangeFirst(a, b *row) int {
	order := cmp.Or(cmp.Compare(math.Abs(b.delta()), math.Abs(a.delta())), cmp.Compare(b.next.sum.Value, a.next.sum.Value))
	if order != 0 {
		return order
	}
	x, y := a.place, b.place
	return cmp.Or(strings.Compare(x.Name, y.Name), strings.Compare(x.File, y.File), cmp.Compare(x.Start, y.Start),
		cmp.Compare(x.Line, y.Line), cmp.Compare(x.BaseLine, y.BaseLine), strings.Compare(x.BaseFile, y.BaseFile))
}

func (r *row) testable() bool {
	if r.lostName {
		return false
	}
	if r.noise.sampled() {
		return r.known() && r.base.sum.Samples+r.next.sum.Samples >= leastSamples
	}
	return r.known()
}

func (r *row) test(tail float64) bool {
	if r.noise != noNoise {
		return r.beyondNoise(tail)
	}
	if r.event.base.repeatable && r.event.next.repeatable {
		return math.Abs(r.delta()) >= max(leastEvents, leastShare*r.base.mean()) && r.beyondNoise(tail)
	}
	// What a simulator or several threads count is tested as if each event were a sample.
	asSamples := r.change
	asSamples.noise = poissonNoise
	asSamples.base.sum.Variance, asSamples.next.sum.Variance = r.base.sum.Value, r.next.sum.Value
	return math.Abs(r.delta()) >= leastShare*r.event.size() && asSamples.beyondNoise(tail)
}

// size is what changes in an event's rows are weighed against.
func (e *event) size() float64 {
	whole := cmp.Or(e.focus, &e.total)
	return max(whole.base.mean(), whole.next.mean())
}

func (t *Table) leading(limit, atLeast int) []*row {
	rows := largest(t.rows[:t.Significant], limit)
	return append(rows, largest(t.rows[t.Significant:], max(atLeast-len(rows), 0))...)
}

// largest keeps, in their order, the n rows that changed most for the size of their event.
func largest(rows []*row, n int) []*row {
	order, shares := make([]int, len(rows)), make([]float64, len(rows))
	for i, r := range rows {
		order[i], shares[i] = i, r.share()
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(shares[j], shares[i]), i-j) })
	var kept []*row
	for _, i := range slices.Sorted(slices.Values(order[:min(n, len(order))])) {
		kept = append(kept, rows[i])
	}
	return kept
}

// share is the size of the row's change against its event, or for a top-down category against all slots.
func (r *row) share() float64 { return math.Abs(r.delta()) / cmp.Or(r.event.root, r.event).size() }
