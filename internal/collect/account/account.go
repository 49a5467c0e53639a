// Package account turns counter readings into an event's count and says how
// good that count is. record, stat and sampler/counter all count through it.
package account

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Readings is the state of a plan's counters at one moment.
type Readings struct {
	Attrs []record.Count // by index into the plan's attrs
	// CPU, if set, is the one CPU that was read. Attrs of other core types are then left out.
	CPU *int
	// CPUTime is how long the target ran, summed over threads; 0 when unknown.
	CPUTime time.Duration
	// CoreTypeTime is how long it ran on each core type of a hybrid CPU. If it
	// is nil, the time on cores that lack an event is worked out from CPUTime.
	CoreTypeTime map[string]time.Duration
}

// Since returns what was counted after earlier readings, which may be empty.
func (r Readings) Since(earlier Readings) Readings {
	delta := Readings{Attrs: slices.Clone(r.Attrs), CPU: r.CPU, CPUTime: r.CPUTime - earlier.CPUTime}
	for i, old := range earlier.Attrs {
		c := &delta.Attrs[i]
		c.Value -= old.Value
		c.Running -= old.Running
		c.Wanted -= min(old.Wanted, c.Wanted)
	}
	if r.CoreTypeTime != nil {
		delta.CoreTypeTime = map[string]time.Duration{}
	}
	for name, spent := range r.CoreTypeTime {
		delta.CoreTypeTime[name] = spent - earlier.CoreTypeTime[name]
	}
	return delta
}

// Quality says how good a count is.
type Quality int

// The qualities.
const (
	// NotMeasured is an event that never had a counter while the target ran.
	NotMeasured Quality = iota
	// Exact is an event that had a counter throughout. A target that never ran counts exactly 0.
	Exact
	// Scaled is an estimate for a multiplexed event, from the time that it had a counter.
	Scaled
	// LowerBound lacks all the work on one core type of a hybrid CPU.
	LowerBound
)

// A Count is what one event counted.
type Count struct {
	Quality Quality
	// Raw is the sum of the counters, and Events that sum scaled up for multiplexing.
	Raw, Events uint64
	// Value is Events in the event's unit. They differ where sysfs gives a scale, as for Joules.
	Value float64
	// Running is the time on a counter and Wanted the time for which the target
	// ran on cores that have the event, in nanoseconds.
	Running, Wanted uint64
	// Share is Running ÷ Wanted, and exactly 1 unless the event had to wait for a counter.
	Share float64
	// Elsewhere is the share of the CPU time that passed on cores which lack the event.
	Elsewhere float64
}

// Of returns the count of one of a plan's events.
func Of(plan *event.Plan, e *event.Event, r Readings) Count {
	c := Count{Share: 1}
	var waited uint64
	var wasRead, starved bool
	for _, i := range e.Attrs {
		attr, counter := &plan.Attrs[i], &r.Attrs[i]
		if r.CPU != nil && attr.CPUs != nil && !slices.Contains(attr.CPUs, *r.CPU) {
			continue
		}
		wasRead = true
		events := Scale(counter.Value, counter.Scale())
		c.Raw += counter.Value
		c.Events += events
		c.Value += float64(events) * cmp.Or(attr.Scale, 1)
		c.Running += counter.Running
		c.Wanted += counter.Wanted
		if counter.Running == 0 || counter.Scale() > 1 {
			waited += counter.Wanted - counter.Running
		}
		starved = starved || counter.Running == 0 && counter.Wanted > 0
	}
	if waited > 0 {
		c.Share = float64(c.Running) / float64(c.Running+waited)
	}
	c.Elsewhere = r.shareElsewhere(e, c.Running+waited)

	incomplete := starved || c.Elsewhere > 0
	switch {
	case !wasRead, incomplete && c.Running == 0:
		c.Quality = NotMeasured
	case incomplete:
		c.Quality = LowerBound
	case waited > 0:
		c.Quality = Scaled
	default:
		c.Quality = Exact
	}
	return c
}

// shareElsewhere returns the share of the CPU time that passed on cores which
// lack e, given the time on those that have it.
func (r Readings) shareElsewhere(e *event.Event, here uint64) float64 {
	if len(e.Lacking) == 0 {
		return 0
	}
	if r.CoreTypeTime != nil {
		var elsewhere time.Duration
		for _, core := range e.Lacking {
			elsewhere += r.CoreTypeTime[core.Name]
		}
		return float64(elsewhere) / max(float64(elsewhere)+float64(here), 1)
	}
	// The two times are read from different descriptors, and Scale ignores the small skew that this gives.
	times := record.Count{Running: here, Wanted: uint64(r.CPUTime)}
	if r.CPUTime == 0 || here > 0 && times.Scale() == 1 {
		return 0
	}
	return 1 - float64(here)/float64(r.CPUTime)
}

// Scale returns n × scale, rounded. A scale of 1 keeps all 64 bits of n.
func Scale(n uint64, scale float64) uint64 {
	if scale == 1 {
		return n
	}
	return uint64(math.Round(float64(n) * scale))
}
