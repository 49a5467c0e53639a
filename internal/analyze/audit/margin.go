package audit

import (
	"cmp"
	"math"

	"github.com/hwprof/hwprof/internal/counts"
)

// widening turns 95% margins into those that a rule must exceed: about four
// standard errors, which chance passes once in 20,000 comparisons. A table
// gives a few dozen, so a healthy one stays far below 1% false errors.
const widening = 2

// betweenRuns is the relative margin of a count that comes from another run than its neighbours.
const betweenRuns = 0.05

// timeSlice is how long the kernel leaves a multiplexed event on a counter, in seconds.
const timeSlice = 0.004

// A figure is a value with the distances to the ends of its 95% interval.
type figure struct {
	value, below, above float64
}

// figure gives a count the errors of sampling, of multiplexing and of repeated runs.
func (a *audit) figure(c counts.Count) figure {
	f := figure{value: c.Value}
	share := c.Share
	if s := c.Sampling; s != nil {
		if !s.Counted {
			f = estimated(s)
			f.value = c.Value
			f.above += float64(s.Lost) * s.Weight()
		}
		share = 1 / max(s.Scale, 1)
	}
	if c.LowerBound {
		f.above = math.Inf(1)
	}
	other := math.Hypot(c.Value*a.multiplexError(share), 1.96*c.Spread)
	if a.table.Passes > 1 {
		other = math.Hypot(other, c.Value*betweenRuns)
	}
	f.below, f.above = math.Hypot(f.below, other), math.Hypot(f.above, other)
	return f
}

func estimated(s *counts.Sampling) figure {
	low, high := s.Estimate.Bounds(s.Weight())
	return figure{s.Estimate.Value, s.Estimate.Value - low, high - s.Estimate.Value}
}

// multiplexError is the relative margin of a count that was scaled up from a
// share of the time. It shrinks with the number of turns on the counter, down
// to a floor for programs whose phases keep step with the turns.
func (a *audit) multiplexError(share float64) float64 {
	if share <= 0 || share >= 1 {
		return 0
	}
	const floor = 0.03
	turns := share * cmp.Or(a.table.CPUTime, a.table.Elapsed, 1) / timeSlice
	return math.Sqrt(1-share) * (floor + 1/math.Sqrt(turns))
}

// sum adds counts, whose errors are independent.
func (a *audit) sum(terms []counts.Count) (total figure) {
	for _, c := range terms {
		f := a.figure(c)
		total = figure{total.value + f.value, math.Hypot(total.below, f.below), math.Hypot(total.above, f.above)}
	}
	return total
}

func (f figure) times(k float64) figure { return figure{f.value * k, f.below * k, f.above * k} }

func (f figure) withStartSlack() figure { return figure{f.value + startSlack, f.below, f.above} }

// exceeds reports whether f is above g by more than their errors explain.
func (f figure) exceeds(g figure) bool {
	return f.value-g.value > widening*math.Hypot(f.below, g.above)
}
