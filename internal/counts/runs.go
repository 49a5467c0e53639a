package counts

import (
	"cmp"
	"math"

	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// FromRuns sums the events of a profile's runs. m is the machine that they were recorded on.
func FromRuns(runs []profile.Run, m *event.Machine) *Table {
	t := &Table{Origin: Recorded, Budget: BudgetOf(runs)}
	timed, counters := true, 0
	for _, run := range runs {
		timed = timed && run.CPUTime > 0
		if run.Source != profile.Simulated { // whose time is not the program's
			t.Elapsed += float64(run.Elapsed) / 1e9
		}
		counters += run.Threads * run.CPUs
		t.CPUTime += float64(run.CPUTime) / 1e9
		t.Command, t.TargetFlags = run.Command, run.Target
		if len(run.Target) > 0 && run.Target[0] == "-p" {
			t.Command = nil // we did not start it
		}
	}
	if !timed {
		t.CPUTime = 0
	}
	totals, most := Totals(runs), 0
	for _, total := range totals {
		most = max(most, total.Runs)
	}
	for _, total := range totals {
		c := total.count()
		c.Sampling.Counters = counters
		if total.Runs < most {
			c.Scope.Runs = total.Runs
		}
		t.Counts = append(t.Counts, c)
	}
	// Passes repeat one piece of work with other events.
	if most > 0 {
		repeats := float64(len(runs)) / float64(most)
		t.Passes = int(math.Ceil(repeats))
		t.Elapsed, t.CPUTime = t.Elapsed/repeats, t.CPUTime/repeats
	}
	t.Identify(m)
	return t
}

func (t *Total) count() Count {
	s := &Sampling{
		Kind: t.Kind, Mechanism: t.Mechanism, Estimate: t.Estimate, Scale: max(t.MaxScale, 1),
		Counted: t.Counted != nil || t.NeverRan, Precise: !t.Skids, Moved: !t.AsSampled,
		Lost: t.Lost, Throttled: t.Throttled, Unattributed: t.Unattributed,
		LostOutsideRing: t.LostOutsideRing, RingLimit: t.RingLimit, Throttling: t.Throttling, StreamSamples: t.StreamSamples,
	}
	if t.SAV != nil {
		s.SAV = *t.SAV
	}
	c := Count{
		Name: t.Name, Event: cmp.Or(t.Event.Event, t.Name), Encoding: t.Config, Hardware: t.Hardware, Scope: scopeOf(t.Scope),
		Measured: t.Measured > 0, Value: t.Value, LowerBound: t.LowerBound, Sampling: s,
	}
	if t.Unit != "count" {
		c.Unit = t.Unit
	}
	if s.Scale > 1 {
		c.Share = 1 / s.Scale
	}
	return c
}

// scopeOf turns a profile's privilege levels into a Count's.
func scopeOf(levels string) Scope {
	if levels == "uk" {
		return Scope{}
	}
	return Scope{Levels: levels}
}
