package stats

import (
	"math"
	"testing"
)

// The expected limits are χ²(0.025, 2n)/2 and χ²(0.975, 2n+2)/2.
func TestBoundsMatchChiSquaredTables(t *testing.T) {
	const sav = 2000
	for _, c := range []struct {
		samples   uint64
		low, high float64
	}{{0, 0, 3.6889}, {1, 0.025318, 5.5716}, {3, 0.61867, 8.7673}, {10, 4.7954, 18.390}, {100, 81.364, 121.63}, {1000, 938.97, 1063.95}} {
		var e Estimate
		e.Add(float64(c.samples*sav), c.samples)
		low, high := e.Bounds(sav)
		if math.Abs(low/sav-c.low) > c.low*2e-4 || math.Abs(high/sav-c.high) > c.high*2e-4 {
			t.Errorf("%d samples: %g to %g, want %g to %g", c.samples, low/sav, high/sav, c.low, c.high)
		}
	}
}
