package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// A tally sums the rows of one event as they come, so that a long table needs little memory.
type tally struct {
	name, unit            string
	detail                int // of its rows
	unsupported, hasValue bool
	sum                   reading
	onCounter             float64 // the part of the sum that was counted, and not scaled up
	sav                   float64

	// The rows of the current batch wait, one for each part, since a part may come again.
	batch   string
	waiting []reading
	byPart  map[string]int

	doubts []doubt // the first for each mark
	err    error   // the first
}

// A reading holds the numbers of a row.
type reading struct {
	line                   int
	measured, sampled      bool
	value, spread, samples float64
	coverage               float64 // the share of the time for which it was counted
}

// A doubt is a cell such as 1.234 that was read as a whole number.
type doubt struct {
	line int
	mark rune
	cell string
}

// detail ranks rows: sums that stand beside their details would count everything twice.
func (r *row) detail() int {
	switch {
	case r.timed:
		return 3
	case !r.total:
		return 2
	}
	return 1
}

// tallyLast adds the waiting row to its event's tally.
func (s *sheet) tallyLast() {
	r := &s.last
	if s.rows == 0 {
		return
	}
	t := s.byName[r.name]
	switch {
	case t != nil:
	case len(s.tallies) == maxEvents:
		if s.err == nil {
			s.err = fmt.Errorf("line %d: a table may hold up to %d events; split it", r.line, maxEvents)
		}
		return
	default:
		if s.byName == nil {
			s.byName = map[string]*tally{}
		}
		t = &tally{}
		s.byName[r.name], s.tallies = t, append(s.tallies, t)
	}
	if r.detail() > t.detail {
		*t = tally{name: r.name, detail: r.detail(), unsupported: slices.ContainsFunc(r.values, isUnsupported), byPart: map[string]int{}}
	}
	if r.detail() == t.detail {
		t.add(r, s.origin)
	}
}

func (t *tally) add(r *row, origin counts.Origin) {
	if r.batch != t.batch {
		t.endBatch()
		t.batch = r.batch
	}
	next := t.read(r)
	switch i, seen := t.byPart[r.part]; {
	case !seen:
		t.byPart[strings.Clone(r.part)], t.waiting = len(t.waiting), append(t.waiting, next)
	case origin == counts.PerfStat:
		// perf counts an event once for each group that needs it.
		if next.coverage > t.waiting[i].coverage {
			t.waiting[i] = next
		}
	case t.err == nil && (next.value != t.waiting[i].value || next.measured != t.waiting[i].measured):
		t.err = fmt.Errorf("lines %d and %d give different counts for %s; keep one run, group or region", t.waiting[i].line, r.line, r.name)
	}
}

func (t *tally) endBatch() {
	for _, r := range t.waiting {
		t.sum.measured, t.sum.sampled = t.sum.measured || r.measured, t.sum.sampled || r.sampled
		t.sum.value += r.value
		t.sum.samples += r.samples
		t.sum.spread = math.Hypot(t.sum.spread, r.spread)
		t.onCounter += r.value * r.coverage
	}
	// A new map, since clearing one takes as long as it once was large.
	t.waiting, t.byPart = t.waiting[:0], make(map[string]int, len(t.waiting))
}

func (t *tally) read(r *row) reading {
	got := reading{line: r.line}
	unit, factor := unitOf(r.unit)
	for _, cell := range r.values {
		value, ok := fractional(cell)
		if !ok {
			continue
		}
		if factor == 1 && (r.times == 0 || !strings.Contains(cell, ".")) && (unit == "" || unit == counts.Nanoseconds) {
			value = t.whole(r, cell)
		}
		got.value, got.measured = got.value+value*factor*cmp.Or(r.times, 1), true
	}
	if !got.measured {
		t.unit = cmp.Or(t.unit, unit)
		return got
	}
	if t.hasValue && unit != t.unit && t.err == nil {
		t.err = fmt.Errorf("line %d: %s has the unit %q here and %q above; give it one", r.line, r.name, r.unit, t.unit)
	}
	t.unit, t.hasValue = unit, true
	if unit == counts.Nanoseconds {
		got.value = math.Round(got.value)
	}
	got.coverage = 1
	if percent, ok := fractional(r.share); ok && percent > 0 && percent < 100 {
		got.coverage = percent / 100
	}
	spread, _ := fractional(r.spread)
	got.spread = got.value * spread / 100
	if !isAbsent(r.sav) {
		got.sampled, t.sav = true, t.whole(r, r.sav)
		if t.sav >= 1 {
			got.samples = math.Round(got.value / t.sav)
		}
	}
	if !isAbsent(r.samples) {
		got.sampled, got.samples = true, t.whole(r, r.samples)
	}
	return got
}

// whole reads a number of events. Those have no decimals, so a doubtful mark is taken to group digits.
func (t *tally) whole(r *row, cell string) float64 {
	n, ok := parseNumeral(cell)
	if !ok && t.err == nil {
		t.err = fmt.Errorf("line %d: %.40q is not a number of 0 or more", r.line, cell)
	}
	if n.doubtful == 0 {
		return n.value
	}
	if !slices.ContainsFunc(t.doubts, func(d doubt) bool { return d.mark == n.doubtful }) {
		t.doubts = append(t.doubts, doubt{r.line, n.doubtful, cell})
	}
	return math.Round(n.value * 1000)
}
