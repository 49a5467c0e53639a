package tally

import (
	"testing"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// Two stops hid 100,000 misses, and all went to first. But one began just as first ended, and was second's.
func TestIntervalsAllowForAStopGivenToTheWrongCode(t *testing.T) {
	restored := sample(100_000, 0, at("first"))
	restored.Label = map[string][]string{schema.LabelRestored: {"throttled"}}
	p := misses(sample(100_000, 1000, at("first")), restored, sample(1000, 10, at("second")))
	e := &p.Runs[0].Events[0]
	e.Throttled, e.Throttling = 2, profile.Throttling{Twin: true, Restored: 100_000, Stopped: 2e6, Share: 0.5}
	for truth, part := range map[float64]stats.Estimate{
		150_000: {Value: 200_000, Samples: 1000, Variance: 1000 * 100 * 100, Restored: 100_000},
		51_000:  {Value: 1000, Samples: 10, Variance: 10 * 100 * 100},
	} {
		if low, high := Events(p)[0].Bounds(part); truth < low || truth > high || high > 210_000 {
			t.Errorf("%+v has the interval %.0f to %.0f; the truth is %.0f", part, low, high, truth)
		}
	}
}
