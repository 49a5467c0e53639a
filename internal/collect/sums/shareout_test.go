package sums

import (
	"math"
	"testing"
)

func TestShareOut(t *testing.T) {
	// stop is a stop of 1,000 ns, before which each event took so long, with the cost of the samples.
	stop := func(perEvent float64) stopTally { return stopTally{1000, 1000 / perEvent, 1000} }
	for name, test := range map[string]struct {
		stops  []stopTally
		steady bool
		want   []float64
	}{
		"free samples":                 {stops: []stopTally{stop(2), stop(10)}, want: []float64{500, 100}},
		"a cost of 10 ns":              {stops: []stopTally{stop(12), stop(20)}, want: []float64{500, 100}},
		"a cost that hides the code":   {stops: []stopTally{stop(100), stop(103)}, want: []float64{500, 500}},
		"cycles under an uneven cost":  {stops: []stopTally{stop(12), stop(20)}, steady: true, want: []float64{300, 300}},
		"no rate, so the mean":         {stops: []stopTally{{nanoseconds: 1000}, {nanoseconds: 3000}}, want: []float64{100, 300}},
		"stops that hid no event":      {stops: []stopTally{stop(2)}, want: []float64{0}},
		"fewer events than were shown": {stops: []stopTally{stop(2), stop(10)}, want: []float64{50, 10}},
	} {
		var hidden float64
		for _, share := range test.want {
			hidden += share
		}
		for i, got := range shareOut(hidden, test.stops, test.steady) {
			if !(math.Abs(got-test.want[i]) < 0.01) {
				t.Errorf("%s: stop %d gets %v, want %v", name, i, got, test.want[i])
			}
		}
	}
}
