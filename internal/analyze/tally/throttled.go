package tally

import (
	"math"

	"github.com/hwprof/hwprof/internal/base/stats"
)

const (
	// restoredOdds is the factor by which a part's share of the restored events may be off, against that of the rest.
	restoredOdds = 4
	// negligibleHidden is the share of an event up to which unknown hidden events still leave an upper end.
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
	// Each stop is also given away on the word of a few samples, and so counts as
	// one more sample itself. Stops differ in length, so each is taken to hide twice the mean.
	stop := 2 * all / float64(max(e.Recorded.Throttled, 1))
	fewest, most := stats.Estimate{Value: part.Restored, Variance: part.Restored * stop}.Bounds(stop)
	if sampled := part.Value - part.Restored; sampled > 0 {
		low += min(withOdds(1.0/restoredOdds)*low/sampled, fewest)
	}
	// Any code may have run during the stops, unseen, as much as it did between them.
	unseen := high * throttling.Share / max(1-throttling.Share, 1e-6)
	return low, high + min(max(withOdds(restoredOdds), unseen, most), all)
}
