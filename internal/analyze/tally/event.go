// Package tally is the read model of a profile: its events, and their sums by
// function, line or address, each with what its interval needs. Reports and
// comparisons are views of it. It reads other tools' pprof files too.
package tally

import (
	"cmp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/topdown"
)

// Kind says what can be known about an event's figures.
type Kind string

// The kinds.
const (
	Sampled     Kind = "sampled"      // estimates, with intervals
	Complete    Kind = "complete"     // every event is a sample, or the count is exactly 0: zero is zero
	Simulated   Kind = "simulated"    // complete too, but without samples
	Plain       Kind = "plain"        // values without sample counts, such as a heap profile's
	NotMeasured Kind = "not_measured" // the event never ran
)

// Whole reports whether every event was seen, so that figures have no sampling error.
func (k Kind) Whole() bool { return k == Complete || k == Simulated }

// An Event is one sample type of a profile.
type Event struct {
	Name, Unit string
	// Derived is set for the top-down types, which are computed from others.
	Derived bool
	Summary

	column, samplesColumn int
	cpu                   string // of the first run, whose names for the event Find takes
	// throttledLatencies says that it sums the latencies of an event that was throttled.
	throttledLatencies bool
	loadsBy            profile.Mechanism // of the event whose latencies it sums
}

// A Summary is what a whole profile says of an event.
type Summary struct {
	Kind Kind
	// Recorded is what the runs' metadata says. It is zero where no run lists the event.
	Recorded counts.Total
	// Attributed is the sum over all code, and Unattributed the rest of the count.
	Attributed   stats.Estimate
	Unattributed float64
	// Causes splits Unattributed by its leaf frames.
	Causes profile.Unattributed
	// OutsideWindow is, with --time, the unattributed count that must lie outside the window.
	OutsideWindow float64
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
	cpu, _ := RecordedOn(p)
	var events []Event
	for column, t := range types {
		if column == samplesColumn && len(types) > 1 {
			continue
		}
		e := Event{Name: t.Type, Unit: t.Unit, Summary: Summary{Kind: Sampled}, column: column, samplesColumn: samplesColumn, cpu: cpu}
		e.Derived = topdown.IsDerived(e.Name) // the format keeps these names for them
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
		unattributed := pprofio.IsUnattributed(s)
		for i := range events {
			e := &events[i]
			switch {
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
	totals := counts.Totals(p.Runs)
	for i := range events {
		e := &events[i]
		e.describe(counts.TotalOf(totals, e.Name))
		if e.Recorded.Runs == 0 {
			recorded := counts.TotalBehind(totals, e.Name)
			e.throttledLatencies, e.loadsBy = recorded.Throttled > 0, recorded.Mechanism
		}
	}
	return events
}

// SampledBy says what took the event's samples, also for a sum of latencies, which no run lists.
func (e *Event) SampledBy() profile.Mechanism { return cmp.Or(e.Recorded.Mechanism, e.loadsBy) }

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
	case schema.Throttled:
		e.Causes.Throttled += uint64(value)
	case schema.NoStack:
		e.Causes.NoStack += uint64(value)
	case schema.IdleThreads:
		e.Causes.IdleThreads += uint64(value)
	case schema.SkippedTicks:
		e.Causes.SkippedTicks += uint64(value)
	case schema.StolenTime:
		e.Causes.StolenTime += uint64(value)
	}
}

// describe takes from the metadata what the samples cannot tell.
func (e *Event) describe(recorded counts.Total) {
	e.Recorded, e.Weight, e.Exact = recorded, recorded.MaxWeight, recorded.Exact()
	if e.Attributed.Samples > 0 {
		e.Weight = max(e.Weight, (e.Attributed.Value-e.Attributed.Restored)/float64(e.Attributed.Samples))
	}
	switch {
	case recorded.NeverRan:
		e.Kind = NotMeasured
	case recorded.Kind == profile.KindSimulated:
		e.Kind = Simulated
	case e.IsWait(), recorded.Kind == profile.KindComplete && e.Unattributed == 0, e.Exact && e.Total() == 0:
		e.Kind = Complete
	case e.Kind == Sampled && e.Weight == 0 && !e.Exact && e.Unattributed == 0:
		e.Kind = Plain // nothing says what a sample would have stood for
	}
}

// IsWait reports whether the event is WAIT. Each of its waits is timed, so a row has
// no sampling error, though it may lack waits that have no stack.
func (s *Summary) IsWait() bool { return s.Recorded.Mechanism == profile.BySwitch }

// Total is the event's whole count, of which shares are taken. It equals pprof's total, less the waits of idle
// threads.
func (e *Event) Total() float64 {
	return e.Attributed.Value + e.Unattributed - float64(e.Causes.IdleThreads)
}

// AddTo adds to sum what s holds of the event.
func (e *Event) AddTo(sum *stats.Estimate, s *pprof.Sample) {
	value := s.Value[e.column]
	switch {
	case value == 0:
	case e.Kind == Sampled && s.Value[e.samplesColumn] == 0 && s.Label[schema.LabelRestored] != nil:
		sum.Value += float64(value)
		sum.Restored += float64(value)
	case e.Kind == Sampled:
		sum.Add(float64(value), uint64(max(s.Value[e.samplesColumn], 0)))
	case e.IsWait() && e.samplesColumn >= 0:
		sum.Value += float64(value)
		sum.Samples += uint64(max(s.Value[e.samplesColumn], 0))
	case e.Kind == Complete: // its samples have no variance
		sum.Value += float64(value)
		sum.Samples += uint64(max(value, 0))
	default:
		sum.Add(float64(value), 0)
	}
}

// Unplaced returns the unattributed count that may belong to any row. Kernel
// time belongs to none: a row of a user-only clock estimates user time.
// Nor does that of idle threads, or what a hypervisor stole.
func (e *Event) Unplaced() float64 {
	return e.Unattributed - float64(e.Causes.KernelTime+e.Causes.IdleThreads+e.Causes.StolenTime)
}

// Bounds returns the 95% interval of a part of the event. What is unplaced is
// not spread at random, so the upper end allows for all of it to belong to this
// part. Both ends are the value itself unless the event is Sampled or WAIT. The upper
// end is infinite where throttling hid an unknown number of events.
func (e *Event) Bounds(part stats.Estimate) (low, high float64) {
	if e.IsWait() {
		return part.Value, part.Value + e.Unplaced() - e.OutsideWindow
	}
	if e.Kind != Sampled {
		return part.Value, part.Value
	}
	low, high = part.Bounds(e.Weight)
	low, high = e.allowForThrottling(part, low, high)
	high += e.Unplaced() - e.OutsideWindow
	inRows := e.Attributed.Value + e.Unplaced()
	if part.Samples == 0 && (e.Weight == 0 || e.Exact && high > inRows) {
		high = inRows + 1
	}
	return low, high
}

// Few reports whether a part of the event rests on too few samples to rank it.
func (e *Event) Few(part stats.Estimate) bool {
	return e.Kind == Sampled && part.Samples < stats.FewSamples
}
