package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

var simulatedEvents = []string{
	"cycles", "ref-cycles", "instructions", "branches", "branch-misses", "CYCLE_ACTIVITY.STALLS_TOTAL",
	"LOADS", "L1_HIT", "MEM_LOAD_RETIRED.FB_HIT", "L1_MISS", "L2_HIT", "L2_MISS", "L3_HIT", "L3_MISS",
}

// The positions of the wholes that have an identity.
var identityWholes = []int{6, 9, 11}

// trueCounts draws a program whose counts keep every relation, some of them with nothing to spare.
func trueCounts(r *rand.Rand, seconds float64) []float64 {
	between := func(low, high float64) float64 { return low + (high-low)*r.Float64() }
	share := func() float64 { return min(1, between(0.01, 1.2)) }
	reference := 2.5e9 * seconds
	cycles := reference * between(0.4, 1.6)
	instructions := cycles * between(0.1, 4)
	branches, loads := instructions*between(0.05, 0.3), instructions*between(0.1, 0.5)
	l1Miss, fbHit := loads*between(0.001, 0.5), loads*between(0.001, 0.3)
	l2Miss := l1Miss * between(0.01, 0.99)
	l3Miss := l2Miss * between(0.01, 0.99)
	return []float64{
		cycles, reference, instructions, branches, branches * share() / 2, cycles * share(),
		loads, loads - l1Miss - fbHit, fbHit, l1Miss, l1Miss - l2Miss, l2Miss, l2Miss - l3Miss, l3Miss,
	}
}

// poisson counts arrivals one by one, so that it shares no approximation with the intervals.
func poisson(r *rand.Rand, mean float64) (n uint64) {
	for at := r.ExpFloat64(); at < mean; at += r.ExpFloat64() {
		n++
	}
	return n
}

// sampleRun samples true counts as a tool without exact counts does. Each event
// expects from fewest to 10,000 samples, and half of them are multiplexed.
func sampleRun(r *rand.Rand, identified *counts.Table, truth []float64, seconds, fewest float64) *counts.Table {
	t := &counts.Table{Origin: counts.VTune, CPUTime: seconds, Counts: slices.Clone(identified.Counts)}
	for i, events := range truth {
		scale := float64(1 + r.IntN(2)*r.IntN(4))
		sav := math.Ceil(events / scale / (fewest * math.Pow(10_000/fewest, r.Float64())))
		n := poisson(r, events/scale/sav)
		c := &t.Counts[i]
		c.Value, c.Sampling = float64(n)*sav*scale, &counts.Sampling{SAV: uint64(sav), Scale: scale}
		c.Sampling.Estimate.Add(c.Value, n)
	}
	return t
}

// withCounts makes a recording of a sampled run: the same samples, beside exact counts.
func withCounts(sampled *counts.Table, truth []float64) *counts.Table {
	t := &counts.Table{Origin: counts.Recorded, CPUTime: sampled.CPUTime, Counts: slices.Clone(sampled.Counts)}
	for i := range t.Counts {
		c := &t.Counts[i]
		c.Value, c.Sampling = truth[i], new(*c.Sampling)
		c.Sampling.Counted = true
	}
	return t
}

func TestSimulatedRuns(t *testing.T) {
	const runs = 1000
	r, m := rand.New(rand.NewPCG(1, 2)), machine(t, "skylakex")
	identified := &counts.Table{}
	for _, name := range simulatedEvents {
		identified.Counts = append(identified.Counts, counts.Count{Name: name, Measured: true})
	}
	identified.Identify(m)
	accused := func(table *counts.Table, name string) bool {
		a := &audit{table: table, machine: m}
		a.checkCounts()
		return slices.ContainsFunc(a.findings, func(f profile.Finding) bool {
			return f.Severity == profile.Error && (name == "" || slices.Contains(f.Events, name))
		})
	}

	var falseErrors, covered, intervals, found, foundByCount float64
	for range runs {
		seconds := 1 + 59*r.Float64()
		truth := trueCounts(r, seconds)
		healthy := sampleRun(r, identified, truth, seconds, 0.5)
		if accused(healthy, "") || accused(withCounts(healthy, truth), "") {
			falseErrors++
		}
		for i, c := range healthy.Counts {
			if low, high := c.Sampling.Estimate.Bounds(c.Sampling.Weight()); low <= truth[i] && truth[i] <= high {
				covered++
			}
			intervals++
		}

		// Beside its exact count, any event shows that its samples are double.
		doubled, which := slices.Clone(truth), r.IntN(len(truth))
		doubled[which] *= 2
		if accused(withCounts(sampleRun(r, identified, doubled, seconds, 200), truth), simulatedEvents[which]) {
			foundByCount++
		}

		// One counter reads double or half. Only enough samples can show that.
		victim := identityWholes[r.IntN(len(identityWholes))]
		truth[victim] *= []float64{0.5, 2}[r.IntN(2)]
		if accused(sampleRun(r, identified, truth, seconds, 1000), simulatedEvents[victim]) {
			found++
		}
	}
	t.Logf("false errors %.1f%%, coverage %.1f%%, planted faults found %.1f%% by other events and %.1f%% by the exact count",
		100*falseErrors/runs, 100*covered/intervals, 100*found/runs, 100*foundByCount/runs)
	if falseErrors/runs >= 0.01 || covered/intervals < 0.93 || min(found, foundByCount)/runs <= 0.99 {
		t.Error("want false errors under 1%, coverage of 93% or more, and over 99% of faults found")
	}
}
