package counts

import (
	"cmp"
	"math"

	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// preciseShare is the share of exact addresses from which an event counts as precise.
const preciseShare = 0.9

// FromRuns sums the events of a profile's runs. m is the machine that they were recorded on.
func FromRuns(runs []profile.Run, m *event.Machine) *Table {
	t := &Table{Origin: Recorded}
	timed, leftovers := true, 0
	var names []string
	accounts := map[string][]profile.Event{}
	for _, run := range runs {
		timed = timed && run.CPUTime > 0
		if run.Source != profile.Simulated { // whose time is not the program's
			t.Elapsed += float64(run.Elapsed) / 1e9
		}
		leftovers += run.Threads * run.CPUs
		t.CPUTime += float64(run.CPUTime) / 1e9
		if t.Command, t.TargetFlags = run.Command, run.Target; len(run.Target) > 0 && run.Target[0] == "-p" {
			t.Command = nil // we did not start it
		}
		for _, e := range run.Events {
			if accounts[e.Name] == nil {
				names = append(names, e.Name)
			}
			accounts[e.Name] = append(accounts[e.Name], e)
		}
	}
	if !timed {
		t.CPUTime = 0
	}
	most := 0
	for _, list := range accounts {
		most = max(most, len(list))
	}
	for _, name := range names {
		c := fromAccounts(accounts[name])
		c.Sampling.Leftovers = leftovers
		if n := len(accounts[name]); n < most {
			c.Scope.Runs = n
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

func fromAccounts(accounts []profile.Event) Count {
	first := accounts[0]
	s := &Sampling{SAV: savOf(first), Counted: true, Precise: true, Scale: 1}
	c := Count{
		Name: first.Name, Event: cmp.Or(first.Event, first.Name), Encoding: first.Config,
		Hardware: first.Hardware, Scope: scopeOf(first.Scope), Sampling: s,
	}
	if first.Unit != "count" {
		c.Unit = first.Unit
	}
	for _, e := range accounts {
		if e.NeverRan {
			continue
		}
		c.Measured = true
		c.LowerBound = c.LowerBound || e.CountKind == profile.LowerBound || e.Throttled > 0
		if e.Counted != nil {
			c.Value += float64(*e.Counted)
		} else {
			c.Value += float64(e.Attributed)
			s.Counted = false
		}
		if savOf(e) != s.SAV {
			s.SAV = 0
		}
		s.Estimate.Add(float64(e.Attributed), e.Samples)
		s.Scale = max(s.Scale, e.Scale)
		s.Precise = s.Precise && e.Precise > 0 && (e.ExactShare == nil || *e.ExactShare >= preciseShare)
		s.Lost += e.Lost
		s.Throttled += e.Throttled
		s.Unattributed.BelowSAV += e.Unattributed.BelowSAV
		s.Unattributed.Lost += e.Unattributed.Lost
		s.Unattributed.KernelTime += e.Unattributed.KernelTime
	}
	if s.Scale > 1 {
		c.Share = 1 / s.Scale
	}
	return c
}

func savOf(e profile.Event) uint64 {
	if e.SAV == nil {
		return 0
	}
	return *e.SAV
}

// scopeOf turns a profile's privilege levels into a Count's.
func scopeOf(levels string) Scope {
	if levels == "uk" {
		return Scope{}
	}
	return Scope{Levels: levels}
}
