package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
	cpu "github.com/hwprof/hwprof/sampler/event"
)

// A series is one sample type on one side, over the repeats that measured it.
type series struct {
	name, unit string
	derived    bool
	// Each of these is set when it holds in any repeat.
	sampled, plain, inexact, simulated bool

	// blank is an amount with nothing added yet.
	blank amount
	// total is the whole count, and attributed what the lines in focus hold.
	total, attributed amount
}

func (s *side) series() []*series {
	var all []*series
	for _, r := range s.repeats {
		for i, e := range r.events {
			n := slices.IndexFunc(all, func(have *series) bool { return have.name == e.Name })
			if n < 0 {
				n, all = len(all), append(all, &series{name: e.Name, unit: e.Unit, derived: e.Derived, blank: amount{weight: 1}})
			}
			all[n].add(&r, i)
		}
	}
	for _, e := range all {
		e.total.runs, e.total.weight = e.blank.runs, e.blank.weight
		e.attributed.runs, e.attributed.weight, e.attributed.slack = e.blank.runs, e.blank.weight, e.blank.slack
	}
	return all
}

func (s *series) add(r *repeat, column int) {
	e := &r.events[column]
	s.blank.runs++
	s.blank.slack += r.slack[column]
	if e.Kind == tally.Sampled {
		s.blank.weight = max(s.blank.weight, e.Weight)
	}
	s.sampled = s.sampled || e.Kind == tally.Sampled
	s.plain = s.plain || e.Kind == tally.Plain
	s.inexact = s.inexact || !e.Exact && e.Kind != tally.Whole
	s.simulated = s.simulated || slices.ContainsFunc(r.runs, func(run profile.Run) bool {
		return run.Source == profile.Simulated && len(accounts([]profile.Run{run}, e.Name)) > 0
	})

	total := e.Attributed
	total.Value += e.Unattributed
	total.Variance += e.Unattributed * e.Weight
	if counted, ok := sumOfCounts(accounts(r.runs, e.Name)); ok && e.Exact {
		total.Value = counted // the samples may stand for more
	}
	s.total.addRun(total)
	var attributed stats.Estimate
	for _, line := range r.lines {
		accumulate(&attributed, line.values[column])
	}
	s.attributed.addRun(attributed)
}

func sumOfCounts(accounts []profile.Event) (sum float64, ok bool) {
	for _, a := range accounts {
		if a.Counted == nil {
			return 0, false
		}
		sum += float64(*a.Counted)
	}
	return sum, true
}

// An event is a sample type that both sides measured.
type event struct {
	name, unit string
	base, next *series
	// noise is that of its rows.
	noise noise
	// A top-down category has the root of its tree, and the inputs that its noise follows from.
	root   *event
	inputs []input

	total change
	focus *change // nil without a focus
}

// commonEvents pairs the sample types by name, and returns the names of the others too.
func commonEvents(base, next []*series) (events []*event, lonely [2][]string, err error) {
	for _, b := range base {
		i := slices.IndexFunc(next, func(n *series) bool { return n.name == b.name })
		switch {
		case i < 0:
			lonely[0] = append(lonely[0], b.name)
		case b.simulated != next[i].simulated:
			return nil, lonely, errSimulated(b.name, b.name)
		case b.unit != next[i].unit:
			return nil, lonely, fmt.Errorf("the base has %s in %s and the new profile has it in %s; record both with the same event", b.name, b.unit, next[i].unit)
		default:
			events = append(events, newEvent(b, next[i]))
		}
	}
	for _, n := range next {
		if !slices.ContainsFunc(events, func(e *event) bool { return e.name == n.name }) {
			lonely[1] = append(lonely[1], n.name)
		}
	}
	if len(events) > 0 {
		return events, lonely, nil
	}
	if len(base) > 0 && len(next) > 0 && base[0].simulated != next[0].simulated {
		return nil, lonely, fmt.Errorf("the profiles have no common event: %w", errSimulated(firstFew(lonely[0]), firstFew(lonely[1])))
	}
	return nil, lonely, fmt.Errorf("the profiles have no common event: the base measured %s and the new one %s; record both with the same flags",
		listOrNothing(lonely[0]), listOrNothing(lonely[1]))
}

func errSimulated(base, next string) error {
	return fmt.Errorf("the base has %s and the new profile %s, and a measured event cannot be compared with a simulated one; record both with --simulate, or neither", base, next)
}

func listOrNothing(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(names, ", ")
}

func newEvent(base, next *series) *event {
	e := &event{name: base.name, unit: base.unit, base: base, next: next, noise: noNoise}
	switch {
	case base.plain || next.plain:
		e.noise = unknownNoise
	case base.sampled || next.sampled:
		e.noise = poissonNoise
	}
	e.total = change{base.total, next.total, e.noise}
	if e.exact() {
		e.total.noise = noNoise
	}
	return e
}

// exact reports whether both totals are counts, not estimates.
func (e *event) exact() bool { return !e.base.inexact && !e.next.inexact }

// findEvent takes a name in any letter case: the event's own, without
// ".simulated" or "topdown.", the spec that recorded it, or the vendor's.
func (c *Comparison) findEvent(name string) (*event, error) {
	plain := name
	if specs, err := cpu.Parse(name); err == nil && len(specs) == 1 {
		spec := specs[0]
		spec.Period, spec.Freq, spec.Ops, spec.Precise = 0, 0, 0, 0
		plain = cmp.Or(spec.Label, spec.String())
	}
	for _, same := range []func(string) bool{
		func(have string) bool { return have == name },
		func(have string) bool { return strings.EqualFold(have, name) },
		func(have string) bool { return strings.EqualFold(have, plain) },
		func(have string) bool { return strings.EqualFold(have, plain+schema.SimulatedSuffix) },
		func(have string) bool { return strings.EqualFold(have, schema.Topdown+"."+name) },
		func(have string) bool {
			return slices.ContainsFunc(accounts(c.sides[1].ledger.Runs, have), func(a profile.Event) bool { return plain != "" && strings.EqualFold(a.Event, plain) })
		},
	} {
		if i := slices.IndexFunc(c.events, func(e *event) bool { return same(e.name) }); i >= 0 {
			return c.events[i], nil
		}
	}
	var names []string
	for _, e := range c.events {
		names = append(names, e.name)
	}
	return nil, fmt.Errorf("%q is not an event that both profiles measured; they share %s", name, strings.Join(names, ", "))
}
