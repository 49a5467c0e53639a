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

// How runs of one build may differ, as a factor on a row's events.
var spreads = map[string]func(*rand.Rand) float64{
	"log-normal, 10%":  func(random *rand.Rand) float64 { return math.Exp(0.1 * random.NormFloat64()) },
	"log-normal, 40%":  func(random *rand.Rand) float64 { return math.Exp(0.4 * random.NormFloat64()) },
	"only ever slower": func(random *rand.Rand) float64 { return 1 + 0.1*random.ExpFloat64() },
	"3% are outliers": func(random *rand.Rand) float64 {
		if random.Float64() < 0.03 {
			return 1.5 + 0.03*random.NormFloat64()
		}
		return 1 + 0.02*random.NormFloat64()
	},
}

// simulateEqualBuilds compares tables of 20 rows with 10,000 samples each. It
// returns how many had a marked row, and in how many the last row's interval held 0.
func simulateEqualBuilds(tables, baseRuns, newRuns int, spread func(*rand.Rand) float64) (marked, covered int) {
	const rows = 20
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(runs int) amount {
		a := amount{runs: runs, weight: 1, varies: true}
		for range runs {
			mean := 1e4 * spread(random)
			n := math.Round(mean + math.Sqrt(mean)*random.NormFloat64())
			a.addRun(stats.Estimate{Value: n, Samples: uint64(n), Variance: n})
		}
		return a
	}
	for range tables {
		var c change
		alarm := false
		for range rows {
			c = change{draw(baseRuns), draw(newRuns), poissonNoise}
			alarm = alarm || c.beyondNoise(falseAlarms/2/rows)
		}
		if alarm {
			marked++
		}
		outcome := c.ofTotal()
		if !(outcome.Low > 0 || outcome.High < 0) {
			covered++
		}
	}
	return marked, covered
}

// Equal builds may be marked once in 100 comparisons.
func TestFalseAlarmsForEverySplitOfRuns(t *testing.T) {
	for _, name := range []string{"log-normal, 10%", "3% are outliers"} {
		for _, split := range [][2]int{{1, 1}, {1, 5}, {20, 1}, {2, 2}, {5, 5}, {2, 5}, {10, 2}, {20, 2}, {3, 20}, {20, 20}} {
			marked, covered := simulateEqualBuilds(1000, split[0], split[1], spreads[name])
			// At true rates of 1% and 95%, chance passes these limits once in 300 times.
			if marked > 19 || covered < 931 {
				t.Errorf("%s, %d against %d runs: %d of 1000 tables marked, %d intervals cover", name, split[0], split[1], marked, covered)
			}
		}
	}
}

// BenchmarkFalseAlarms reports the worst rate over all splits of 1 to 20 runs a side.
func BenchmarkFalseAlarms(b *testing.B) {
	const tables = 4000
	runs := []int{1, 2, 3, 5, 10, 20}
	for name, spread := range spreads {
		b.Run(name, func(b *testing.B) {
			worst, where := 0, [2]int{}
			for i, baseRuns := range runs {
				for _, newRuns := range runs[:i+1] {
					marked, _ := simulateEqualBuilds(tables, baseRuns, newRuns, spread)
					if marked > worst {
						worst, where = marked, [2]int{baseRuns, newRuns}
					}
				}
			}
			b.Logf("worst with %d against %d runs", where[0], where[1])
			b.ReportMetric(100*float64(worst)/tables, "%marked")
		})
	}
}
