// Package tally sums a profile by function, line or address, keeping beside
// each sum what its interval needs. It reads other tools' pprof files too.
package tally

import (
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// Kind says what can be known about an event's figures.
type Kind string

// The kinds.
const (
	Sampled     Kind = "sampled"      // estimates, with intervals
	Whole       Kind = "whole"        // simulated, or counted as exactly 0: zero is zero
	Plain       Kind = "plain"        // values without sample counts, such as a heap profile's
	NotMeasured Kind = "not_measured" // the event never got a counter
)

// An Event is one sample type of a profile.
type Event struct {
	Name, Unit string
	// Derived is set for the top-down types, which are computed from others.
	Derived bool
	Account

	column, samplesColumn int
}

// An Account is what a whole profile says of an event.
type Account struct {
	Kind Kind
	// Attributed is the sum over all code, and Unattributed the rest of the count.
	Attributed   stats.Estimate
	Unattributed float64
	// Causes splits Unattributed by its leaf frames.
	Causes profile.Unattributed
	// Elsewhere is the part of Unattributed that cannot lie in the samples at
	// hand, where those are of a span of time.
	Elsewhere float64
	// Weight is what one more sample would stand for.
	Weight float64
	// Exact is set when every run has an exact count of the event.
	Exact bool
}

// Events lists the sample types of p, the default one first, without the
// count of samples.
func Events(p *profile.Profile) []Event {
	types := p.Pprof.SampleType
	samplesColumn := slices.IndexFunc(types, func(t *pprof.ValueType) bool { return t.Type == schema.Samples })
	first := p.Pprof.DefaultSampleType
	if first == "" && len(p.Runs) == 0 && len(types) > 0 {
		first = types[len(types)-1].Type // as in pprof: a heap profile's inuse_space
	}
	var events []Event
	for column, t := range types {
		if column == samplesColumn && len(types) > 1 {
			continue
		}
		e := Event{Name: t.Type, Unit: t.Unit, Account: Account{Kind: Sampled}, column: column, samplesColumn: samplesColumn}
		e.Derived = strings.HasPrefix(e.Name, schema.Topdown+".")
		if e.Derived || samplesColumn < 0 {
			e.Kind = Plain
		}
		if e.Name == first {
			events = slices.Insert(events, 0, e)
		} else {
			events = append(events, e)
		}
	}
	for _, s := range p.Pprof.Sample {
		unattributed := IsUnattributed(s)
		for i := range events {
			switch e := &events[i]; {
			case s.Value[e.column] < 0: // a difference of two profiles
				e.Kind = Plain
				e.Attributed.Value += float64(s.Value[e.column])
			case unattributed:
				e.addUnattributed(s)
			default:
				e.AddTo(&e.Attributed, s)
			}
		}
	}
	for i := range events {
		events[i].describe(p.Runs)
	}
	return events
}

func (e *Event) addUnattributed(s *pprof.Sample) {
	value := s.Value[e.column]
	e.Unattributed += float64(value)
	switch placeOf(s.Location[0], 0, ByFunction).Function {
	case schema.BelowSAV:
		e.Causes.BelowSAV += uint64(value)
	case schema.Lost:
		e.Causes.Lost += uint64(value)
	case schema.KernelTime:
		e.Causes.KernelTime += uint64(value)
	}
}

// describe takes from the metadata what the samples cannot tell.
func (e *Event) describe(runs []profile.Run) {
	listed, measured, exact, simulated := false, false, true, false
	for _, run := range runs {
		for _, account := range run.Events {
			if account.Name != e.Name {
				continue
			}
			listed = true
			measured = measured || !account.NeverRan
			exact = exact && account.CountKind == profile.Exact
			simulated = simulated || run.Source == profile.Simulated
			if account.SAV != nil {
				e.Weight = max(e.Weight, float64(*account.SAV)*max(account.Scale, 1))
			}
		}
	}
	if e.Attributed.Samples > 0 {
		e.Weight = max(e.Weight, e.Attributed.Value/float64(e.Attributed.Samples))
	}
	e.Exact = listed && exact
	switch {
	case listed && !measured:
		e.Kind = NotMeasured
	case simulated, e.Exact && e.Total() == 0:
		e.Kind = Whole
	case e.Kind == Sampled && e.Weight == 0 && !e.Exact && e.Unattributed == 0:
		e.Kind = Plain // nothing says what a sample would have stood for
	}
}

// IsUnattributed reports whether s holds the part of a count that no sample explains.
func IsUnattributed(s *pprof.Sample) bool {
	if n := len(s.Location); n == 0 || n > 2 {
		return false
	}
	lines := s.Location[len(s.Location)-1].Line
	return len(lines) > 0 && lines[len(lines)-1].Function != nil && lines[len(lines)-1].Function.Name == schema.Unattributed
}

// Total is the event's whole count, as pprof shows it.
func (e *Event) Total() float64 { return e.Attributed.Value + e.Unattributed }

// AddTo adds to sum what s holds of the event.
func (e *Event) AddTo(sum *stats.Estimate, s *pprof.Sample) {
	value := s.Value[e.column]
	switch {
	case value == 0:
	case e.Kind == Sampled:
		sum.Add(float64(value), uint64(max(s.Value[e.samplesColumn], 0)))
	default:
		sum.Add(float64(value), 0)
	}
}

// Bounds returns the 95% interval of a part of the event. What stayed
// unattributed is not spread at random, so the upper end allows for all of it
// to belong to this part. Both ends are the value itself unless the event is
// Sampled.
func (e *Event) Bounds(part stats.Estimate) (low, high float64) {
	if e.Kind != Sampled {
		return part.Value, part.Value
	}
	low, high = part.Bounds(e.Weight)
	high += e.Unattributed - e.Elsewhere
	if part.Samples == 0 && (e.Weight == 0 || e.Exact && high > e.Total()) {
		high = e.Total() + 1
	}
	return low, high
}

// Few reports whether a part of the event rests on too few samples to rank it.
func (e *Event) Few(part stats.Estimate) bool {
	return e.Kind == Sampled && part.Samples < stats.FewSamples
}
