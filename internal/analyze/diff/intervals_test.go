package diff

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hwprof/hwprof/internal/base/stats"
)

func sampledAmount(samples uint64, weight float64) amount {
	a := amount{runs: 1, weight: weight}
	a.sum.Add(float64(samples)*weight, samples)
	return a
}

func exactRuns(values ...float64) amount {
	a := amount{runs: len(values)}
	for _, value := range values {
		a.addRun(stats.Estimate{Value: value})
	}
	return a
}

func TestIntervals(t *testing.T) {
	odds := func(p float64) float64 { return p / (1 - p) }
	// With equal spreads and no change, Fieller's limits are the roots of (1-r)² = k(1+r²),
	// where k = t²s²/(n×mean²), and Student's t for 8 degrees of freedom is 2.306.
	k := 2.306 * 2.306 * 250 / (5 * 100 * 100)
	root := (1 - math.Sqrt(1-(1-k)*(1-k))) / (1 - k)
	for name, c := range map[string]struct {
		change
		low, high float64
	}{
		// Clopper and Pearson's limits, from tables: 0.1216 to 0.7376 for 4 of 10, and up to 0.3085 for none.
		"4 against 6":    {change{sampledAmount(6, 100), sampledAmount(4, 100), poissonNoise}, odds(0.12155), odds(0.73762)},
		"at twice a SAV": {change{sampledAmount(6, 100), sampledAmount(4, 200), poissonNoise}, 2 * odds(0.12155), 2 * odds(0.73762)},
		"none left":      {change{sampledAmount(10, 100), sampledAmount(0, 100), poissonNoise}, 0, odds(0.30850)},
		"many":           {change{sampledAmount(2e6, 7), sampledAmount(2e6, 7), poissonNoise}, 1 - 0.00196, 1 + 0.00196},
		"few of many":    {change{sampledAmount(1e12, 1), sampledAmount(10, 1e11), poissonNoise}, 0.4795, 1.8390}, // Garwood's, for 10
		"exact":          {change{exactRuns(200), exactRuns(250), noNoise}, 1.25, 1.25},
		"five runs":      {change{exactRuns(80, 90, 100, 110, 120), exactRuns(120, 110, 100, 90, 80), noNoise}, root, 1 / root},
	} {
		if low, high := c.bounds(); !(math.Abs(low+1-c.low) < 2e-4 && math.Abs(high+1-c.high) < 2e-4) {
			t.Errorf("%s: the ratio is from %.5f to %.5f, want %.5f to %.5f", name, low+1, high+1, c.low, c.high)
		}
	}
}

// Runs of one build differ by 10%, with the long upper tail of a log-normal. A
// table has 20 rows of 10,000 samples each, and may be marked once in 100 comparisons.
func TestFalseAlarmsForEverySplitOfRuns(t *testing.T) {
	const tables, rows, spread = 1000, 20, 0.1
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(runs int) amount {
		a := amount{runs: runs, weight: 1, varies: true}
		for range runs {
			mean := 1e4 * math.Exp(spread*random.NormFloat64())
			n := math.Round(mean + math.Sqrt(mean)*random.NormFloat64())
			a.addRun(stats.Estimate{Value: n, Samples: uint64(n), Variance: n})
		}
		return a
	}
	for _, split := range [][2]int{{1, 1}, {1, 2}, {1, 5}, {20, 1}, {2, 2}, {5, 5}, {2, 5}, {10, 2}, {20, 2}, {3, 20}, {20, 20}} {
		marked, covered := 0, 0
		for range tables {
			var c change
			alarm := false
			for range rows {
				c = change{draw(split[0]), draw(split[1]), poissonNoise}
				alarm = alarm || c.beyondNoise(falseAlarms/2/rows)
			}
			if alarm {
				marked++
			}
			if outcome := c.ofTotal(); !(outcome.Low > 0 || outcome.High < 0) {
				covered++
			}
		}
		t.Logf("%d against %d runs: %d of %d tables marked, %d intervals cover", split[0], split[1], marked, tables, covered)
		// At true rates of 1% and 95%, chance passes these limits once in 300 times.
		if marked > 19 || covered < 931 {
			t.Fail()
		}
	}
}
