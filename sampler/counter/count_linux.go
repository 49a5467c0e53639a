package counter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Kind says how good a count is.
type Kind int

// The kinds of count.
const (
	// NotMeasured is an event that was never started, or never had a counter.
	NotMeasured Kind = iota
	// Exact is an event that had a counter throughout.
	Exact
	// Scaled is an estimate, from the turns that a multiplexed event had.
	Scaled
	// LowerBound lacks the work on one type of core of a hybrid CPU.
	LowerBound
)

// String returns the kind in words.
func (k Kind) String() string {
	return map[Kind]string{NotMeasured: "not measured", Exact: "exact", Scaled: "scaled", LowerBound: "lower bound"}[k]
}

// A Count is what one event counted.
type Count struct {
	Name  string // as it was given, such as "L1_MISS"
	Event string // what the name stands for on this machine
	Unit  string // "count", "nanoseconds", or a unit from sysfs such as "Joules"

	Value float64 // NaN when not measured
	Kind  Kind
	// Share is the part of the time for which the event had a counter, from 0 to 1.
	Share float64
}

// String returns the count in words, with its kind unless it is exact.
func (c Count) String() string {
	if c.Kind == NotMeasured {
		return c.Name + ": " + c.Kind.String()
	}
	text := c.Name + ": " + strconv.FormatFloat(c.Value, 'f', -1, 64)
	if c.Unit != "count" {
		text += " " + c.Unit
	}
	if c.Kind != Exact {
		text += fmt.Sprintf(" (%v, counted %.1f%% of the time)", c.Kind, 100*c.Share)
	}
	return text
}

// A reading is the state of a session.
type reading struct {
	attrs     []record.Count
	coreTypes map[string]time.Duration // spent on each of a hybrid CPU
}

func (c *Counter) read() (r reading, err error) {
	if c.session == nil {
		return r, errClosed
	}
	if r.attrs, err = c.session.Counts(); err != nil {
		return r, err
	}
	r.coreTypes = map[string]time.Duration{}
	for _, e := range c.session.Plan().Events {
		for _, core := range e.Lacking {
			if r.coreTypes[core.Name], err = c.session.CPUTime(core.CPUs...); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func (r reading) since(before reading) reading {
	out := reading{slices.Clone(r.attrs), map[string]time.Duration{}}
	for i, old := range before.attrs {
		a := &out.attrs[i]
		a.Value, a.Running, a.Wanted = a.Value-old.Value, a.Running-old.Running, a.Wanted-min(old.Wanted, a.Wanted)
	}
	for name, spent := range r.coreTypes {
		out.coreTypes[name] = spent - before.coreTypes[name]
	}
	return out
}

func (r reading) counts(plan *event.Plan) []Count {
	counts := make([]Count, len(plan.Events))
	for i, e := range plan.Events {
		c := Count{Name: e.Name, Event: e.Event, Unit: e.Unit, Kind: Exact}
		var counted, covered, missed float64 // times: on a counter, after scaling, and beyond its reach
		for _, index := range e.Attrs {
			a := &r.attrs[index]
			c.Value += math.Round(float64(a.Value)*a.Scale()) * cmp.Or(plan.Attrs[index].Scale, 1)
			counted, covered = counted+float64(a.Running), covered+float64(a.Running)*a.Scale()
			if a.Running == 0 {
				missed += float64(a.Wanted)
			}
		}
		for _, core := range e.Lacking {
			missed += float64(r.coreTypes[core.Name])
		}
		switch {
		case counted == 0:
			c.Kind, c.Value = NotMeasured, math.NaN()
		case missed > 0:
			c.Kind = LowerBound
		case covered > counted:
			c.Kind = Scaled
		}
		c.Share = counted / max(covered+missed, 1)
		counts[i] = c
	}
	return counts
}
