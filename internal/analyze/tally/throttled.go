package tally

import (
	"math"

	"github.com/hwprof/hwprof/internal/base/stats"
)

const (
	// restoredOdds allows for restored events going to the wrong code: the odds that one belongs to a part, not to
	// the rest, may be off by this factor either way.
	restoredOdds = 4
	// negligibleHidden is the share of an event that throttling may have hidden, with no twin to count it, before
	// an interval's upper end becomes infinite.
	negligibleHidden = 0.01
)

// allowForThrottling turns the interval of a part's samples into that of the
// part, with the events that passed while the kernel had stopped the counter.
func (e *Event) allowForThrottling(part stats.Estimate, low, high float64) (float64, float64) {
	if e.throttledLatencies {
		return low, math.Inf(1)
	}
	throttling := e.Recorded.Throttling
	if e.Recorded.Throttled > 0 && !throttling.Twin {
		most := throttling.Rate * float64(throttling.Stopped) / 1e9
		if most == 0 || most > negligibleHidden*float64(e.Recorded.Attributed) {
			most = math.Inf(1)
		}
		return low, high + part.Restored + most
	}
	all := max(float64(throttling.Restored), e.Attributed.Restored)
	if all == 0 {
		return low, high
	}
	share := min(part.Restored/all, 1)
	withOdds := func(factor float64) float64 { return all * factor * share / (factor*share + 1 - share) }
	// The events of each stop are shared out by only a few samples, so each stop adds the variance of one more
	// sample. Stops differ in length, so each is taken to hide twice the mean.
	stop := 2 * all / float64(max(e.Recorded.Throttled, 1))
	fewest, most := stats.Estimate{Value: part.Restored, Variance: part.Restored * stop}.Bounds(stop)
	if sampled := part.Value - part.Restored; sampled > 0 {
		low += min(withOdds(1.0/restoredOdds)*low/sampled, fewest)
	}
	// Any code may have run during the stops, unseen, as much as it did between them.
	unseen := high * throttling.Share / max(1-throttling.Share, 1e-6)
	return low, high + min(max(withOdds(restoredOdds), unseen, most), all)
}
