package diff

import (
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// A series is one sample type on one side, over the repeats that measured it.
type series struct {
	// Event is that of the first repeat, with what all the runs recorded of it.
	tally.Event
	// Each of these is set when it holds in any repeat.
	sampled, plain, inexact bool
	// repeatable is set when every repeat has a complete count that nothing but the program decides.
	repeatable bool

	// blank is an amount with nothing added yet.
	blank amount
	// total is the whole count, and attributed what the lines in focus hold.
	total, attributed amount
}

func (s *side) series() []*series {
	var all []*series
	for _, r := range s.repeats {
		for i, e := range r.events {
			n := slices.IndexFunc(all, func(have *series) bool { return have.Name == e.Name })
			if n < 0 {
				n = len(all)
				all = append(all, &series{Event: e, repeatable: true, blank: amount{weight: 1}})
			}
			all[n].add(&r, i)
		}
	}
	recorded := counts.Totals(s.ledger.Runs)
	threaded := slices.ContainsFunc(s.repeats, func(r repeat) bool { return r.threaded })
	varyingWork := slices.ContainsFunc(s.ledger.Runs, holdsVaryingWork)
	for _, e := range all {
		e.Recorded = counts.TotalBehind(recorded, e.Name)
		e.blank.varies = !isSteady(e.Recorded, threaded)
		if e.Derived && len(recorded) > 0 { // it follows from the others
			e.blank.varies = slices.ContainsFunc(recorded, func(t counts.Total) bool { return !isSteady(t, threaded) })
			e.Recorded.LowerBound = slices.ContainsFunc(recorded, func(t counts.Total) bool { return t.LowerBound })
		}
		e.blank.varies = e.blank.varies || varyingWork
		e.repeatable = e.repeatable && !e.blank.varies && !threaded
		for _, a := range []*amount{&e.total, &e.attributed} {
			a.runs, a.weight, a.varies = e.blank.runs, e.blank.weight, e.blank.varies
		}
		e.attributed.unplaced = e.blank.unplaced
	}
	return all
}

func (s *series) add(r *repeat, column int) {
	e := &r.events[column]
	s.blank.runs++
	s.blank.unplaced += e.Unplaced() + e.Attributed.Restored // events restored after throttling may be another line's
	if e.Kind == tally.Sampled {
		s.blank.weight = max(s.blank.weight, e.Weight)
	}
	s.sampled = s.sampled || e.Kind == tally.Sampled
	s.plain = s.plain || e.Kind == tally.Plain
	s.inexact = s.inexact || !e.Exact && !e.Kind.Whole()
	s.repeatable = s.repeatable && e.Kind == tally.Complete

	total := e.Attributed
	total.Value += e.Unattributed
	total.Variance += e.Unattributed * e.Weight
	if e.Exact && e.Recorded.Counted != nil {
		total.Value = e.Recorded.Value // the samples may stand for more
	}
	total.Value -= float64(e.Causes.StolenTime) // it tells of the host's load, not of the build
	s.total.addRun(total)
	var attributed stats.Estimate
	for _, line := range r.lines {
		attributed.Merge(line.values[column])
	}
	s.attributed.addRun(attributed)
}

func (s *series) simulated() bool { return s.Recorded.Kind == profile.KindSimulated }
