package diff

import (
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/profile"
)

// A Mark says what is known of a change.
type Mark string

// The marks.
const (
	More    Mark = "more"
	Less    Mark = "less"
	Noise   Mark = "noise"
	Same    Mark = "same"
	Unknown Mark = "unknown" // nothing says how large the noise is
	// Unsure is for a row whose own interval excludes zero, as some among many rows do by chance.
	Unsure Mark = "unsure"
	// Untested is for two exact totals. They differ for certain, but so would two runs of one build.
	Untested Mark = ""
)

// A Change is one figure in both builds.
type Change struct {
	// Base and New are means per run.
	Base, New float64
	// Relative is the change over the base: infinite from a base of 0, and NaN without samples.
	Relative float64
	// Low and High are the 95% interval of Relative, and NaN where the noise is unknown.
	Low, High float64
	Mark      Mark
	// Counted is set where the figures are counts. Sampled is set where they are
	// estimates from samples, so that 0 means no samples, not no events.
	Counted, Sampled bool
}

// Significant reports whether the change is beyond noise.
func (c Change) Significant() bool { return c.Mark == More || c.Mark == Less }

// Unsampled reports whether neither side has a sample, which is not the same as no change.
func (c Change) Unsampled() bool { return math.IsNaN(c.Relative) }

func (c change) marked(significant bool) Change {
	out := Change{
		Base: c.base.mean(), New: c.next.mean(), Relative: c.relative(), Low: math.NaN(), High: math.NaN(),
		Mark: Noise, Counted: c.noise == noNoise, Sampled: c.noise == poissonNoise,
	}
	if c.known() {
		out.Low, out.High = c.bounds()
	}
	switch {
	case !c.known(), c.unsampled():
		out.Mark = Unknown
	case significant && c.delta() > 0:
		out.Mark = More
	case significant:
		out.Mark = Less
	case c.noise == noNoise && c.delta() == 0:
		out.Mark = Same
	}
	return out
}

func (c change) ofTotal() Change {
	out := c.marked(c.beyondNoise(intervalTail))
	if c.twoCounts() && c.known() {
		out.Mark = Untested
	}
	return out
}

// A Side tells what was given of one build.
type Side struct {
	Title string // "base" or "new"
	Paths []string
	Runs  []profile.Run
	// Repeats is the number of measurements that the figures are means of.
	Repeats int
}

// Sides returns the base and the new build.
func (c *Comparison) Sides() (sides [2]Side) {
	for n, s := range c.sides {
		sides[n] = Side{s.title, s.paths, s.ledger.Runs, len(s.repeats)}
	}
	return sides
}

// A Total is the change in one event.
type Total struct {
	Event, Unit string
	Derived     bool
	Change
	// Root is, for a top-down category, the change in all slots.
	Root *Change
	// Unattributed is what no row holds in the base and the new build, if that is notable.
	Unattributed *[2]float64
}

// Totals returns one for each shown event: of the stacks in focus, or of the whole profiles.
func (c *Comparison) Totals(inFocus bool) []Total {
	of := func(e *event) Change {
		if inFocus {
			return e.focus.ofTotal()
		}
		return e.total.ofTotal()
	}
	var totals []Total
	for _, e := range c.shown {
		total := Total{Event: e.name, Unit: e.unit, Derived: e.base.Derived, Change: of(e)}
		if e.root != nil && e.root != e {
			total.Root = new(of(e.root))
		}
		rest := [2]float64{e.base.total.mean() - e.base.attributed.mean(), e.next.total.mean() - e.next.attributed.mean()}
		if e.focus == nil && e.root == nil && max(rest[0], rest[1]) > notableUnplaced*e.size() {
			total.Unattributed = &rest
		}
		totals = append(totals, total)
	}
	return totals
}

// A Row is the change in one event in one function or line.
type Row struct {
	Event, Unit string
	Place       align.Place
	Change
	// Share is the size of the change against the whole event, from 0 to 1.
	Share float64
	// Callee is the function of the library that most of the row was charged from, or "".
	Callee string
	// Field is nil unless the table is by field.
	Field *Field
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// NoiseKnown reports whether any row could be tested.
func (t *Table) NoiseKnown() bool { return slices.ContainsFunc(t.rows, (*row).known) }

// Leading returns the rows for people to read: up to limit significant ones,
// and others to make up atLeast rows.
func (t *Table) Leading(limit, atLeast int) []Row {
	var rows []Row
	for _, r := range t.leading(limit, atLeast) {
		change := r.marked(r.significant)
		strays := r.noise.sampled() || r.base.varies || r.next.varies
		switch {
		case r.lostName:
			change.Mark = Unknown
		case change.Mark == Noise && strays && (change.Low > 0 || change.High < 0):
			change.Mark = Unsure
		}
		rows = append(rows, Row{r.event.name, r.event.unit, r.place, change, r.share(), r.callee, r.field})
	}
	return rows
}
