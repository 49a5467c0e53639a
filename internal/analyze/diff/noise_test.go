package diff

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	cpu "github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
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

// poisson counts arrivals one by one, or for a large mean draws their normal limit.
func poisson(random *rand.Rand, mean float64) (n int64) {
	if mean > 500 {
		return int64(math.Round(mean + math.Sqrt(mean)*random.NormFloat64()))
	}
	for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
		n++
	}
	return n
}

// drawn samples a program of 200 lines whose n'th has 1/n of the first's
// 10,000,000 events. first and all multiply the first line and all of them.
func drawn(random *rand.Rand, sav int64, first, all float64) fixture {
	samples := make([]int64, 200)
	for i := range samples {
		samples[i] = poisson(random, first*all*1e7/float64(i+1)/float64(sav))
		first = 1
	}
	return misses(sav, samples...)
}

func significantLines(t *testing.T, base, next fixture) (lines []int64) {
	t.Helper()
	table := compare(t, base, next, Options{By: tally.ByLine}).tables[0]
	for _, r := range table.rows[:table.significant] {
		lines = append(lines, r.place.Line)
	}
	return lines
}

func TestFalseAlarmsAndPower(t *testing.T) {
	for _, sav := range []int64{1000, 97, 50021} {
		random := rand.New(rand.NewPCG(uint64(sav), 7))
		alarms := 0
		for range 200 {
			alarms += min(len(significantLines(t, drawn(random, 1000, 1, 1), drawn(random, sav, 1, 1))), 1)
		}
		if t.Logf("SAV 1000 against %d: %d of 200 equal builds have a marked row", sav, alarms); alarms > 10 {
			t.Fail()
		}
	}
	for _, factor := range []float64{1.1, 0.9} {
		random := rand.New(rand.NewPCG(1, 8))
		found := 0
		for range 200 {
			if slices.Contains(significantLines(t, drawn(random, 1000, 1, 1), drawn(random, 1000, factor, 1)), 1) {
				found++
			}
		}
		if t.Logf("×%v on 10,000 samples: found in %d of 200", factor, found); found < 190 {
			t.Fail()
		}
	}
}

// Runs differ by 5%, which is far more than sampling explains.
func TestSpreadBetweenRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	five := func(first float64) fixture {
		var runs []fixture
		for range 5 {
			runs = append(runs, drawn(random, 100, first, 1+0.05*random.NormFloat64()))
		}
		return repeats(t, runs...)
	}
	const trials = 60
	rowAlarms, gateAlarms, found, opts := 0, 0, 0, gates(t, "L1_MISS>0%")
	for range trials {
		base := five(1)
		c := compare(t, base, five(1), opts)
		rowAlarms, gateAlarms = rowAlarms+min(c.tables[1].significant, 1), gateAlarms+len(c.Failures())
		if slices.Contains(significantLines(t, base, five(2)), 1) {
			found++
		}
	}
	t.Logf("of %d: %d with a false row, %d false gates, %d doublings found", trials, rowAlarms, gateAlarms, found)
	if rowAlarms > trials/20 || gateAlarms > trials/10 || found < trials*9/10 {
		t.Fail()
	}
}

func TestMissingSamplesAreNoChange(t *testing.T) {
	whole := misses(100, 6000, 3000)
	for _, cause := range []string{schema.Lost, schema.BelowSAV} {
		c := compare(t, misses(100, 4000, 2000).unattributed(cause, 3000), whole, Options{})
		if len(marked(c)) > 0 {
			t.Errorf("%s: marked %+v", cause, marked(c))
		}
		says(t, asText(t, c), "900,000 900,000 0.0% exact", "warning (unattributed)")
	}
	// Kernel time belongs to no line, so it hides nothing.
	if c := compare(t, misses(100, 4000, 2000).unattributed(schema.KernelTime, 3000), whole, Options{}); len(marked(c)) != 2 {
		t.Errorf("marked %+v, want both lines", marked(c))
	}
}

// pipelined samples two functions on a Sandy Bridge, which has 4 slots a cycle.
// sum retires in 80% of its slots. chase does in 10% of 40,000, and waits for the back end in the rest.
func pipelined(t *testing.T, random *rand.Rand, chaseCycles float64) fixture {
	t.Helper()
	f := newRun(100003, "CPU_CLK_UNHALTED.THREAD", "UOPS_RETIRED.RETIRE_SLOTS", "UOPS_ISSUED.ANY", "IDQ_UOPS_NOT_DELIVERED.CORE", "INT_MISC.RECOVERY_CYCLES")
	for event, means := range [][2]float64{{chaseCycles, 10000}, {4000, 32000}, {4000, 33000}, {0, 4000}, {0, 100}} {
		f.add(event, poisson(random, means[0]), 1, "chase")
		samples := poisson(random, means[1])
		onFirst := min(poisson(random, means[1]/4), samples)
		f.add(event, onFirst, 2, "sum").add(event, samples-onFirst, 3, "sum")
	}
	machine, err := cpu.ForCPU(f.run().CPU, false)
	if err != nil {
		t.Fatal(err)
	}
	model, err := topdown.For(machine)
	if err == nil {
		_, err = model.Derive(f.Profile)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestTopdown(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 10))
	alarms := 0
	for range 60 {
		alarms += min(len(marked(compare(t, pipelined(t, random, 10000), pipelined(t, random, 10000), Options{}))), 1)
	}
	if alarms > 3 {
		t.Errorf("%d of 60 equal builds have a marked row", alarms)
	}

	opts := gates(t, "backend_bound>50%", "topdown.retiring>5%")
	opts.Events = []string{"topdown.backend_bound", "topdown.retiring"}
	c := compare(t, pipelined(t, random, 10000), pipelined(t, random, 19000), opts)
	rows := marked(c) // from 36,000 slots to 72,000
	if len(rows) != 1 || rows[0].Event != "topdown.backend_bound" || rows[0].Function != "chase" || *rows[0].Low > 1 || *rows[0].High < 1 {
		t.Errorf("marked %+v", rows)
	}
	if len(c.Failures()) != 1 {
		t.Errorf("failures: %q", c.Failures())
	}
	says(t, asText(t, c), "% of slots", "FAIL: topdown.backend_bound", "pass: topdown.retiring")
}
