package diff_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/show/diffview"
	cpu "github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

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
	for _, r := range compare(t, base, next, diff.Options{By: tally.ByLine}).Tables[0].Leading(math.MaxInt, 0) {
		lines = append(lines, r.Place.Line)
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
		rowAlarms, gateAlarms = rowAlarms+min(c.Tables[1].Significant, 1), gateAlarms+len(diffview.Failures(c))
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
		c := compare(t, misses(100, 4000, 2000).unattributed(cause, 3000), whole, diff.Options{})
		if len(marked(c)) > 0 {
			t.Errorf("%s: marked %+v", cause, marked(c))
		}
		says(t, asText(t, c), "900,000 900,000 0.0% exact", "warning (unattributed)")
	}
	// Kernel time belongs to no line, so it hides nothing.
	if c := compare(t, misses(100, 4000, 2000).unattributed(schema.KernelTime, 3000), whole, diff.Options{}); len(marked(c)) != 2 {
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
		alarms += min(len(marked(compare(t, pipelined(t, random, 10000), pipelined(t, random, 10000), diff.Options{}))), 1)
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
	if len(diffview.Failures(c)) != 1 {
		t.Errorf("failures: %q", diffview.Failures(c))
	}
	says(t, asText(t, c), "% of slots", "FAIL: topdown.backend_bound", "pass: topdown.retiring")
}
