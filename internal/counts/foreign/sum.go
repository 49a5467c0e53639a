package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// table sums each event's rows.
func (s *sheet) table() (*counts.Table, error) {
	var names []string
	byName := map[string][]*row{}
	for _, r := range s.rows {
		if byName[r.name] == nil {
			if names = append(names, r.name); len(names) > maxEvents {
				return nil, fmt.Errorf("line %d: a table may hold up to %d events; split it", r.line, maxEvents)
			}
		}
		byName[r.name] = append(byName[r.name], r)
	}
	t := &counts.Table{Origin: s.origin, Elapsed: s.elapsed, Runs: s.runs, Printed: s.printed}
	for _, name := range names {
		rows, err := s.distinct(byName[name])
		if err != nil {
			return nil, err
		}
		c, err := s.sum(rows)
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

// distinct leaves one row for each part of the work.
func (s *sheet) distinct(rows []*row) ([]*row, error) {
	// Sums that follow the details would count everything twice.
	if slices.ContainsFunc(rows, func(r *row) bool { return r.timed }) {
		rows = slices.DeleteFunc(rows, func(r *row) bool { return !r.timed })
	}
	if slices.ContainsFunc(rows, func(r *row) bool { return !r.total }) {
		rows = slices.DeleteFunc(rows, func(r *row) bool { return r.total })
	}
	var kept []*row
	index := map[string]int{}
	for _, r := range rows {
		i, seen := index[r.part]
		switch {
		case !seen:
			index[r.part] = len(kept)
			kept = append(kept, r)
		case s.origin == counts.PerfStat:
			// perf counts an event once for each group that needs it.
			if r.coverage() > kept[i].coverage() {
				kept[i] = r
			}
		case !slices.Equal(r.values, kept[i].values):
			return nil, fmt.Errorf("lines %d and %d give different counts for %s; keep one run, group or region", kept[i].line, r.line, r.name)
		}
	}
	return kept, nil
}

// coverage returns the share of the time for which the row was counted.
func (r *row) coverage() float64 {
	if !slices.ContainsFunc(r.values, isNumber) {
		return 0
	}
	if percent, ok := fractional(r.share); ok && percent > 0 && percent < 100 {
		return percent / 100
	}
	return 1
}

func (s *sheet) sum(rows []*row) (counts.Count, error) {
	c := counts.Count{Name: rows[0].name}
	var onCounter, samples, sav float64
	sampled := false
	for _, r := range rows {
		value, measured, err := s.value(r)
		if err == nil && measured && (!isAbsent(r.samples) || !isAbsent(r.sav)) {
			var n float64
			n, sav, err = s.sampling(r, value)
			samples, sampled = samples+n, true
		}
		if err != nil {
			return c, fmt.Errorf("line %d: %w", r.line, err)
		}
		c.Unit, _ = unitOf(r.unit)
		c.Measured = c.Measured || measured
		c.Value += value
		onCounter += value * r.coverage()
		spread, _ := fractional(r.spread)
		c.Spread = math.Hypot(c.Spread, value*spread/100)
	}
	c.Unsupported = !c.Measured && slices.ContainsFunc(rows[0].values, isUnsupported)
	if onCounter < c.Value {
		c.Share = onCounter / c.Value
	}
	if sampled {
		c.Sampling = s.explain(c.Value, samples, sav)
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

func (s *sheet) value(r *row) (sum float64, measured bool, err error) {
	unit, factor := unitOf(r.unit)
	for _, cell := range r.values {
		value, ok := fractional(cell)
		if ok && factor == 1 && (r.times == 0 || !strings.Contains(cell, ".")) && (unit == "" || unit == counts.Nanoseconds) {
			if value, err = s.marks.whole(cell); err != nil {
				return 0, false, err
			}
		}
		if ok {
			sum, measured = sum+value*factor*cmp.Or(r.times, 1), true
		}
	}
	if unit == counts.Nanoseconds {
		sum = math.Round(sum)
	}
	return sum, measured, nil
}

func (s *sheet) sampling(r *row, value float64) (samples, sav float64, err error) {
	if !isAbsent(r.sav) {
		if sav, err = s.marks.whole(r.sav); err != nil {
			return 0, 0, err
		}
	}
	switch {
	case !isAbsent(r.samples):
		samples, err = s.marks.whole(r.samples)
	case sav >= 1:
		samples = math.Round(value / sav)
	}
	return samples, sav, err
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
