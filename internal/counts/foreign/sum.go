package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/profile"
)

// table sums each event's rows.
func (s *sheet) table() (*counts.Table, error) {
	s.tallyLast()
	if s.rows > 0 || s.leftOut.total > 0 {
		s.checkTitles()
	}
	switch {
	case s.err != nil:
		return nil, s.err
	case s.rows == 0 && s.origin == counts.PerfStat && s.leftOut.total > 0:
		return nil, fmt.Errorf("%s is no row of perf stat, and neither is any other; remove what a launcher or a log "+
			"has put before each line, or run perf stat with -o FILE and without --metric-only", s.leftOut.first[0])
	case s.rows == 0 && s.origin == counts.PerfStat:
		return nil, errors.New("this result of perf stat holds no counts; run it with events, and without --metric-only")
	case s.rows == 0 && s.leftOut.total > 0:
		return nil, fmt.Errorf("it holds no counts that can be read: %s; a row is NAME COUNT", s.leftOut)
	case s.rows == 0:
		return nil, errors.New("it holds no counts; give the output of perf stat (which goes to standard error) without " +
			"--metric-only, VTune's table of hardware events, likwid's tables, or lines of NAME COUNT")
	}
	t := &counts.Table{
		Origin: s.origin, Elapsed: s.elapsed, WholeCPUs: s.wholeCPUs, Runs: s.runs, Passes: s.passes, Printed: s.printed,
	}
	if s.last.run > 0 {
		t.Passes = s.last.run + 1
	}
	if s.leftOut.total > 0 {
		s.report(profile.Warning, nil, "Left out, since no count could be read there: %s.", s.leftOut)
	}
	for _, name := range s.names {
		c, err := s.count(s.byName[name])
		if err != nil {
			return nil, err
		}
		t.Counts = append(t.Counts, c)
	}
	if s.fraction != nil && !hasLargeCount(t) {
		return nil, s.fraction
	}
	t.Findings = s.findings
	// The clocks cover what was counted; perf's user and system times miss a child that was not waited for.
	t.CPUTime = cmp.Or(s.cpuTime, seconds(t, "task-clock"), seconds(t, "cpu-clock"), s.userAndSystemTime)
	t.Elapsed = cmp.Or(t.Elapsed, seconds(t, "duration_time"))
	assumeScale(t)
	return t, nil
}

func seconds(t *counts.Table, clock string) float64 {
	for _, c := range t.Counts {
		if c.Unit == counts.Nanoseconds && strings.EqualFold(eventname.Parse(c.Name).Base(), clock) {
			return c.Value / 1e9
		}
	}
	return 0
}

// count sums the tallies of one event.
func (s *sheet) count(tallies []*tally) (counts.Count, error) {
	for _, t := range tallies {
		if t.err != nil {
			return counts.Count{}, t.err
		}
		for _, d := range t.doubts {
			if err := s.marks.settle(d.cell); err != nil {
				return counts.Count{}, fmt.Errorf("line %d: %w", d.line, err)
			}
		}
	}
	parts := s.withoutOverlaps(tallies)
	first := append(measured(parts), parts[0])[0]
	var sum amount
	var onCounter float64
	for _, t := range measured(parts) {
		if t.unit != first.unit {
			return counts.Count{}, fmt.Errorf("line %d: %s has the unit %q here and %q above; give it one", t.line, t.name, t.unit, first.unit)
		}
		sum.add(t.sum)
		onCounter += t.onCounter
	}
	c := counts.Count{
		Name: first.name, Unit: first.unit, Measured: sum.measured, Unsupported: !sum.measured && first.unsupported,
		Value: sum.value, Spread: sum.spread,
		Event: first.known.event, Scope: counts.Scope{Levels: first.known.levels}, LowerBound: first.known.lowerBound,
	}
	// One box alone is not the whole PMU, and keeps its number.
	if strings.Contains(first.box, "/") && !slices.ContainsFunc(parts, func(t *tally) bool { return t.box != first.box }) {
		c.Name = first.box
	}
	if onCounter < c.Value {
		c.Share = onCounter / c.Value
	}
	if sum.sampled {
		c.Sampling = s.explain(c.Value, sum.samples, first.sav)
	}
	return c, nil
}

// unitOf returns our name for a unit, and the factor that converts to it.
func unitOf(printed string) (unit string, factor float64) {
	switch strings.ToLower(printed) {
	case "minutes":
		return counts.Nanoseconds, 60e9
	case "s", "sec", "secs", "seconds":
		return counts.Nanoseconds, 1e9
	case "msec", "ms", "milliseconds":
		return counts.Nanoseconds, 1e6
	case "us", "µs", "usec", "microseconds":
		return counts.Nanoseconds, 1e3
	case "ns", counts.Nanoseconds:
		return counts.Nanoseconds, 1
	case "count":
		return "", 1
	}
	return printed, 1
}

func isTimeUnit(printed string) bool {
	unit, _ := unitOf(printed)
	return unit == counts.Nanoseconds
}

// explain relates a count to its samples. A count that is a multiple of
// samples × SAV was made from them; any other was read from a counter.
func (s *sheet) explain(count, samples, sav float64) *counts.Sampling {
	const most = 1 << 62
	sampling := &counts.Sampling{SAV: uint64(min(sav, most)), Scale: 1}
	estimate := count
	if sampling.SAV > 0 && (count > 0 || samples >= 1) {
		factor := count / max(samples*sav, 1)
		whole := math.Abs(factor-math.Round(factor)) < 1e-3*factor
		if samples >= 1 && factor > 0.99 && (whole || s.origin == counts.VTune) {
			sampling.Scale = max(factor, 1)
		} else {
			sampling.Counted, estimate = true, samples*sav
		}
	}
	sampling.Estimate.Add(estimate, uint64(min(samples, most)))
	return sampling
}

// assumeScale gives an event without samples the largest multiplex scale in the table, since its own cannot be
// worked out from a count of 0.
func assumeScale(t *counts.Table) {
	scale := 1.0
	for _, c := range t.Counts {
		if c.Sampling != nil {
			scale = max(scale, c.Sampling.Scale)
		}
	}
	for _, c := range t.Counts {
		if c.Sampling != nil && c.Sampling.Estimate.Samples == 0 && !c.Sampling.Counted {
			c.Sampling.Scale = scale
		}
	}
}
