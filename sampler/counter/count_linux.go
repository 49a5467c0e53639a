package counter

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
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

func (c *Counter) read() (r account.Readings, err error) {
	if c.session == nil {
		return r, errClosed
	}
	if r.Attrs, err = c.session.Counts(); err != nil {
		return r, err
	}
	r.CoreTypeTime = map[string]time.Duration{}
	for _, e := range c.session.Plan().Events {
		for _, core := range e.Lacking {
			if r.CoreTypeTime[core.Name], err = c.session.CPUTime(core.CPUs...); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// countsOf returns the count of each of a plan's events.
func countsOf(plan *event.Plan, r account.Readings) []Count {
	kinds := map[account.Quality]Kind{account.Exact: Exact, account.Scaled: Scaled, account.LowerBound: LowerBound}
	counts := make([]Count, len(plan.Events))
	for i := range plan.Events {
		e := &plan.Events[i]
		counts[i] = Count{Name: e.Name, Event: e.Event, Unit: e.Unit, Value: math.NaN()}
		// The calling thread always runs, so no running time means that the counter was never started.
		c := account.Of(plan, e, r)
		if c.Running > 0 {
			counts[i].Value, counts[i].Kind, counts[i].Share = c.Value, kinds[c.Quality], c.Share*(1-c.Elsewhere)
		}
	}
	return counts
}
