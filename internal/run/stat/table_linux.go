package stat

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A reading is the state of a plan's counters at one moment, on one CPU or on all.
type reading struct {
	attrs            []record.Count
	elapsed, cpuTime time.Duration
}

// since returns what was counted after an earlier reading, which may be the zero one.
func (r reading) since(earlier reading) reading {
	r.elapsed, r.cpuTime, r.attrs = r.elapsed-earlier.elapsed, r.cpuTime-earlier.cpuTime, slices.Clone(r.attrs)
	for i, old := range earlier.attrs {
		c := &r.attrs[i]
		c.Value, c.Running, c.Wanted = c.Value-old.Value, c.Running-old.Running, c.Wanted-min(old.Wanted, c.Wanted)
	}
	return r
}

const allCPUs = -1

// A layout is a plan with its events identified, ready to take values.
type layout struct {
	plan   *event.Plan
	counts []counts.Count
}

func newLayout(plan *event.Plan, m *event.Machine) layout {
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
	return layout{plan, t.Counts}
}

// table scales a reading of one CPU, or of all, into counts.
func (l layout) table(r reading, cpu int) *counts.Table {
	t := &counts.Table{Origin: counts.Stat, Elapsed: r.elapsed.Seconds(), CPUTime: r.cpuTime.Seconds(), Counts: slices.Clone(l.counts)}
	for i, e := range l.plan.Events {
		c := &t.Counts[i]
		var running, wanted float64
		for _, index := range e.Attrs {
			attr, read := &l.plan.Attrs[index], r.attrs[index]
			if cpu != allCPUs && attr.CPUs != nil && !slices.Contains(attr.CPUs, cpu) {
				continue
			}
			if read.Running > 0 && read.Scale() == 1 {
				read.Wanted = read.Running
			}
			c.Measured = true
			c.Value += float64(read.Value) * read.Scale() * cmp.Or(attr.Scale, 1)
			running, wanted = running+float64(read.Running), wanted+float64(read.Wanted)
		}
		// A target that never ran did count 0, but an event that never had a counter counted nothing.
		if running < wanted {
			c.Share, c.Measured = running/wanted, running > 0
		}
		// Scale ignores the skew between two clocks, which must not pass for time on a type of core that lacks the event.
		if here := (record.Count{Running: uint64(wanted), Wanted: uint64(r.cpuTime)}); e.Lacking != nil && r.cpuTime > 0 && (wanted == 0 || here.Scale() > 1) {
			c.LowerBound, c.Measured, c.Elsewhere = true, running > 0, 1-wanted/float64(r.cpuTime)
		}
	}
	return t
}

// join puts the tables of passes side by side, as one run. A pass that was not made leaves its events as they are.
func join(events []counts.Count, passes []*counts.Table) *counts.Table {
	t := &counts.Table{Origin: counts.Stat, Counts: slices.Clone(events)}
	if len(passes) > 1 {
		t.Passes = len(passes)
	}
	for _, pass := range passes {
		for i, c := range t.Counts {
			if j := slices.IndexFunc(pass.Counts, func(other counts.Count) bool { return other.Name == c.Name }); j >= 0 {
				t.Counts[i] = pass.Counts[j]
			}
		}
		t.Elapsed += pass.Elapsed / float64(len(passes))
		t.CPUTime += pass.CPUTime / float64(len(passes))
	}
	return t
}

// mean averages repeated runs, each event over the runs that measured it.
func mean(runs []*counts.Table) *counts.Table {
	if len(runs) == 1 {
		return runs[0]
	}
	t := *runs[0]
	t.Runs, t.Counts = len(runs), slices.Clone(t.Counts)
	var elapsed, cpuTime []float64
	for _, run := range runs {
		elapsed, cpuTime = append(elapsed, run.Elapsed), append(cpuTime, run.CPUTime)
	}
	t.Elapsed, t.ElapsedSpread = meanAndError(elapsed)
	t.CPUTime, _ = meanAndError(cpuTime)
	for i := range t.Counts {
		var values, shares []float64
		t.Counts[i].Elsewhere = 0
		for _, run := range runs {
			if t.CPUTime > 0 {
				t.Counts[i].Elsewhere += run.Counts[i].Elsewhere * run.CPUTime / t.CPUTime / float64(len(runs))
			}
			t.Counts[i].LowerBound = t.Counts[i].LowerBound || run.Counts[i].LowerBound
			if c := run.Counts[i]; c.Measured {
				values, shares = append(values, c.Value), append(shares, cmp.Or(c.Share, 1))
			}
		}
		if c := &t.Counts[i]; len(values) > 0 {
			c.Measured, c.Share = true, 0
			c.Value, c.Spread = meanAndError(values)
			if slices.Min(shares) < 1 {
				c.Share, _ = meanAndError(shares)
			}
		}
	}
	return &t
}

// meanAndError returns the mean and its standard error.
func meanAndError(values []float64) (mean, spread float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += v
	}
	mean /= n
	for _, v := range values {
		spread += (v - mean) * (v - mean)
	}
	return mean, math.Sqrt(spread / max(n-1, 1) / n)
}
