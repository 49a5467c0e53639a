package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// table sums each event's rows.
func (s *sheet) table() (*counts.Table, error) {
	switch s.tallyLast(); {
	case s.err != nil:
		return nil, s.err
	case s.rows == 0:
		return nil, errors.New("it holds no counts; give the output of perf stat (which goes to standard error), VTune's table of hardware events, likwid's tables, or lines of NAME COUNT")
	}
	t := &counts.Table{Origin: s.origin, Elapsed: s.elapsed, WholeCPUs: s.wholeCPUs, Runs: s.runs, Printed: s.printed}
	for _, tally := range s.tallies {
		c, err := s.count(tally)
		if err != nil {
			return nil, err
		}
		t.Counts = append(t.Counts, c)
	}
	// The clocks cover what was counted; perf's user and system times miss a child that was not waited for.
	t.CPUTime = cmp.Or(s.cpuTime, seconds(t, "task-clock"), seconds(t, "cpu-clock"), s.userAndSystemTime)
	t.Elapsed = cmp.Or(t.Elapsed, seconds(t, "duration_time"))
	assumeScale(t)
	return t, nil
}

func seconds(t *counts.Table, clock string) float64 {
	for _, c := range t.Counts {
		if name, _, _ := strings.Cut(c.Name, ":"); strings.EqualFold(name, clock) && c.Unit == counts.Nanoseconds {
			return c.Value / 1e9
		}
	}
	return 0
}

func (s *sheet) count(t *tally) (counts.Count, error) {
	t.endBatch()
	if t.err != nil {
		return counts.Count{}, t.err
	}
	for _, d := range t.doubts {
		if err := s.marks.settle(d.cell); err != nil {
			return counts.Count{}, fmt.Errorf("line %d: %w", d.line, err)
		}
	}
	c := counts.Count{
		Name: t.name, Unit: t.unit, Measured: t.sum.measured, Unsupported: !t.sum.measured && t.unsupported,
		Value: t.sum.value, Spread: t.sum.spread,
	}
	if t.onCounter < c.Value {
		c.Share = t.onCounter / c.Value
	}
	if t.sum.sampled {
		c.Sampling = s.explain(c.Value, t.sum.samples, t.sav)
	}
	return c, nil
}

// unitOf returns our name for a unit, and the factor that converts to it.
func unitOf(printed string) (unit string, factor float64) {
	switch strings.ToLower(printed) {
	case "s":
		return counts.Nanoseconds, 1e9
	case "msec", "ms":
		return counts.Nanoseconds, 1e6
	case "us":
		return counts.Nanoseconds, 1e3
	case "ns":
		return counts.Nanoseconds, 1
	case "count":
		return "", 1
	}
	return printed, 1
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

// assumeScale gives an event without samples the largest factor in the table,
// since its own cannot be seen.
func assumeScale(t *counts.Table) {
	scale := 1.0
	for _, c := range t.Counts {
		if c.Sampling != nil {
			scale = max(scale, c.Sampling.Scale)
		}
	}
	for _, c := range t.Counts {
		if s := c.Sampling; s != nil && s.Estimate.Samples == 0 && !s.Counted {
			s.Scale = scale
		}
	}
}
