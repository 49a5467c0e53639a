package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// A tally sums rows of one event that surely cover different work: those of
// different intervals, CPUs, threads or functions. It sums them as they come,
// so that a long table needs little memory.
type tally struct {
	tallyKey
	line, run             int // of its first row
	unit                  string
	known                 known
	unsupported, hasValue bool
	sum                   amount
	onCounter             float64 // the part of the sum that was counted, and not scaled up
	sav                   float64

	doubts []doubt // the first for each mark
	err    error   // the first
}

// A tallyKey keeps apart the rows of one event that may overlap.
type tallyKey struct {
	name, box, cgroup string
	detail            detail
	repeat            int // how many rows came before it that have the same name and cover the same work
}

// A detail says how small a part of the work a row covers. A file may have both sums and their parts, and to add
// rows of different detail would count everything twice.
type detail int

const (
	sumOfRows detail = iota // likwid's STAT
	wholeRun
	oneInterval
)

func (r *row) detail() detail {
	switch {
	case r.timed:
		return oneInterval
	case r.total:
		return sumOfRows
	}
	return wholeRun
}

// An amount holds the numbers of a row, or their sums.
type amount struct {
	measured, sampled      bool
	value, spread, samples float64
}

func (a *amount) add(other amount) {
	a.measured, a.sampled = a.measured || other.measured, a.sampled || other.sampled
	a.value += other.value
	a.samples += other.samples
	a.spread = math.Hypot(a.spread, other.spread)
}

// A doubt is a cell such as 1.234 that was read as a whole number.
type doubt struct {
	line int
	mark rune
	cell string
}

// A rowKey is the same for two rows of a batch that claim to count the same thing.
type rowKey struct {
	tallyKey
	part string
}

// seenRows are the rows so far that have one rowKey.
type seenRows struct {
	count, firstLine int
	first            amount
}

// tallyLast adds the waiting row to its tally.
func (s *sheet) tallyLast() {
	r := &s.last
	if s.rows == 0 || s.err != nil {
		return
	}
	if s.seen == nil || r.batch != s.batch {
		// A new map, since clearing one takes as long as it once was large.
		s.batch, s.seen = r.batch, make(map[rowKey]seenRows, len(s.seen))
	}
	key := rowKey{tallyKey{name: r.name, box: r.box, cgroup: r.cgroup, detail: r.detail()}, r.part}
	seen := s.seen[key]
	which := key.tallyKey
	if s.origin == counts.PerfStat {
		which.repeat = seen.count
	}
	t := s.tallyFor(which, r)
	if t == nil {
		return
	}
	got, share := t.read(r, s.marks)
	switch {
	case seen.count == 0:
		seen.firstLine, seen.first = r.line, got
	case s.origin == counts.PerfStat:
	case t.err == nil && (got.value != seen.first.value || got.measured != seen.first.measured):
		t.err = fmt.Errorf("lines %d and %d give different counts for %s; keep one run, group or region",
			seen.firstLine, r.line, r.name)
		return
	default: // the same count again
		return
	}
	seen.count++
	s.seen[key] = seen
	t.sum.add(got)
	t.onCounter += got.value * share
}

// tallyFor returns nil, and sets the error, for a row that cannot be taken.
func (s *sheet) tallyFor(key tallyKey, r *row) *tally {
	others := s.byName[r.name]
	switch {
	case len(others) > 0 && others[0].run != r.run:
		s.err = fmt.Errorf("line %d: a second run of perf stat counts %s again, after line %d; "+
			"check one run at a time, or let perf stat -r repeat it", r.line, r.name, others[0].line)
	case s.byKey[key] != nil:
	case len(others) == 0 && len(s.names) == maxEvents:
		s.err = fmt.Errorf("line %d: a table may hold up to %d events; split it", r.line, maxEvents)
	case len(s.byKey) == maxTallies:
		s.err = fmt.Errorf("line %d: a table may hold up to %d rows of different cgroups, PMUs or runs; split it", r.line, maxTallies)
	default:
		if s.byKey == nil {
			s.byKey, s.byName = map[tallyKey]*tally{}, map[string][]*tally{}
		}
		if len(others) == 0 {
			s.names = append(s.names, r.name)
		}
		t := &tally{tallyKey: key, line: r.line, run: r.run, known: r.known}
		t.unsupported = slices.ContainsFunc(r.values, isUnsupported)
		s.byKey[key], s.byName[r.name] = t, append(others, t)
	}
	if s.err != nil {
		return nil
	}
	return s.byKey[key]
}

// read returns a row's numbers, and the share of the time for which it was counted.
func (t *tally) read(r *row, custom marks) (got amount, share float64) {
	unit, factor := unitOf(r.unit)
	for _, cell := range r.values {
		value, ok := fractional(cell)
		if !ok {
			continue
		}
		isWhole := factor == 1 && (r.times == 0 || !strings.Contains(cell, ".")) && (unit == "" || unit == counts.Nanoseconds)
		if isWhole || r.times == 0 && custom.proveGrouping(cell) {
			value = t.whole(r, cell)
		}
		got.value, got.measured = got.value+value*factor*cmp.Or(r.times, 1), true
	}
	if !got.measured {
		t.unit = cmp.Or(t.unit, unit)
		return got, 0
	}
	if t.hasValue && unit != t.unit && t.err == nil {
		t.err = fmt.Errorf("line %d: %s has the unit %q here and %q above; give it one", r.line, r.name, r.unit, t.unit)
	}
	t.unit, t.hasValue = unit, true
	if unit == counts.Nanoseconds {
		got.value = math.Round(got.value)
	}
	share = 1
	if percent, ok := fractional(r.share); ok && percent > 0 && percent < 100 {
		share = percent / 100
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
	return got, share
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

// share is the part of the time for which the rows were counted: -1 if none was.
func (t *tally) share() float64 {
	switch {
	case !t.sum.measured:
		return -1
	case t.sum.value == 0:
		return 1
	}
	return t.onCounter / t.sum.value
}
