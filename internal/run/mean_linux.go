package run

import (
	"cmp"
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/counts"
)

// joinPasses puts the tables of passes side by side, as one run. A pass that was not made leaves its events as they are.
func joinPasses(events []counts.Count, passes []*counts.Table) *counts.Table {
	t := &counts.Table{Origin: counts.Stat, Counts: slices.Clone(events)}
	if len(passes) > 1 {
		t.Passes = len(passes)
	}
	for _, pass := range passes {
		for i, c := range t.Counts {
			j := slices.IndexFunc(pass.Counts, func(other counts.Count) bool { return other.Name == c.Name })
			if j >= 0 {
				t.Counts[i] = pass.Counts[j]
			}
		}
		t.Elapsed += pass.Elapsed / float64(len(passes))
		t.CPUTime += pass.CPUTime / float64(len(passes))
	}
	return t
}

// meanOfRuns averages repeated runs, each event over the runs that measured it.
func meanOfRuns(runs []*counts.Table) *counts.Table {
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
			c := run.Counts[i]
			if c.Measured {
				values, shares = append(values, c.Value), append(shares, cmp.Or(c.Share, 1))
			}
		}
		if len(values) > 0 {
			c := &t.Counts[i]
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
