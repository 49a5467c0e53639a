package run

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/sampler/event"
)

// A tableMaker turns the readings of one plan into tables of counts.
type tableMaker struct {
	plan   *event.Plan
	counts []counts.Count // identified, and without values
}

func newTableMaker(plan *event.Plan, m *event.Machine) tableMaker {
	var t counts.Table
	for _, e := range plan.Events {
		attr := plan.Attrs[e.Attrs[0]]
		c := counts.Count{Name: e.Name, Event: e.Event, Hardware: attr.Hardware, Encoding: fmt.Sprintf("%#x", attr.Config)}
		if e.Unit != "count" {
			c.Unit = e.Unit
		}
		switch {
		case attr.SystemWide || attr.User == attr.Kernel:
		case attr.User:
			c.Scope.Levels = "u"
		default:
			c.Scope.Levels = "k"
		}
		if len(e.Attrs) == 1 && attr.CoreType != "" {
			c.Scope.CoreType = "cpu_" + attr.CoreType
		}
		for _, core := range e.Lacking {
			c.Lacking = append(c.Lacking, core.Name)
		}
		t.Counts = append(t.Counts, c)
	}
	t.Identify(m)
	return tableMaker{plan, t.Counts}
}

func (m tableMaker) table(r account.Readings, elapsed time.Duration) *counts.Table {
	t := &counts.Table{Origin: counts.Stat, Elapsed: elapsed.Seconds(), CPUTime: r.CPUTime.Seconds(), Counts: slices.Clone(m.counts)}
	for i := range t.Counts {
		c, counted := &t.Counts[i], account.Of(m.plan, &m.plan.Events[i], r)
		c.Measured, c.Value = counted.Quality != account.NotMeasured, counted.Value
		c.LowerBound, c.Elsewhere = counted.Quality == account.LowerBound || counted.Elsewhere > 0, counted.Elsewhere
		if counted.Share < 1 {
			c.Share = counted.Share
		}
		switch c.Event {
		case "duration_time":
			c.Measured, c.Value = true, float64(elapsed)
		case "user_time", "system_time": // known only once the program has ended
			c.Measured = false
		}
	}
	return t
}

// fillUsage gives perf's user_time and system_time their values, from a program that has ended or nil.
func fillUsage(t *counts.Table, usage *os.ProcessState) {
	for i := range t.Counts {
		c := &t.Counts[i]
		switch {
		case usage == nil:
		case c.Event == "user_time":
			c.Measured, c.Value = true, float64(usage.UserTime())
		case c.Event == "system_time":
			c.Measured, c.Value = true, float64(usage.SystemTime())
		}
	}
}
