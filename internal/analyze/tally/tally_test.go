package tally

import (
	"math"
	"math/rand/v2"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
)

func at(functions ...string) *pprof.Location {
	location := &pprof.Location{}
	for _, name := range functions {
		location.Line = append(location.Line, pprof.Line{Function: &pprof.Function{Name: name, Filename: "a.c"}, Line: 1})
	}
	return location
}

func sample(value, samples int64, stack ...*pprof.Location) *pprof.Sample {
	return &pprof.Sample{Value: []int64{value, samples}, Location: stack}
}

func leftOver(value int64) *pprof.Sample {
	return sample(value, 0, at(schema.BelowSAV), at(schema.Unattributed))
}

// misses is a profile of one event, counted exactly and sampled every 100.
func misses(samples ...*pprof.Sample) *profile.Profile {
	return &profile.Profile{
		Pprof: &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "misses", Unit: "count"}, {Type: schema.Samples}}, Sample: samples},
		Runs:  []profile.Run{{Events: []profile.Event{{Name: "misses", SAV: new(uint64(100)), Scale: 1, CountKind: profile.Exact}}}},
	}
}

// sumByInstruction charges each sample to the instruction at which it was taken.
func sumByInstruction(samples []*pprof.Sample, events []Event, by Grain, cumulative bool) []Row {
	return NewView(&pprof.Profile{}, ChargeInstruction, nil).Sum(samples, events, by, cumulative)
}

func TestOwnAndCumulative(t *testing.T) {
	main, walk := at("main"), at("walk")
	p := misses(
		sample(600, 6, at("inlined", "walk"), walk, walk, main),
		sample(300, 3, walk, main),
		sample(100, 1, main),
		leftOver(57),
	)
	want := map[string][2]float64{"main": {100, 1000}, "walk": {300, 900}, "inlined": {600, 600}}
	rows := sumByInstruction(p.Pprof.Sample, Events(p), ByFunction, true)
	if len(rows) != len(want) || rows[0].Function != "main" {
		t.Fatalf("rows = %+v", rows)
	}
	for _, row := range rows {
		if got := [2]float64{row.Own[0].Value, row.Cum[0].Value}; got != want[row.Function] || row.Cum[0].Samples != uint64(got[1]/100) {
			t.Errorf("%s: own and cumulative are %v in %d samples, want %v", row.Function, got, row.Cum[0].Samples, want[row.Function])
		}
	}
}

func TestUnnamedCode(t *testing.T) {
	// Two processes have loaded one library at different addresses.
	first := &pprof.Location{Address: 0x7040, Mapping: &pprof.Mapping{File: "/lib/libz.so", Start: 0x7000, Offset: 0x1000}}
	second := &pprof.Location{Address: 0x9040, Mapping: &pprof.Mapping{File: "/lib/libz.so", Start: 0x9000, Offset: 0x1000}}
	p := misses(sample(200, 2, first), sample(200, 2, second), sample(200, 2, &pprof.Location{Address: 0xbeef}), sample(100, 1))
	for by, want := range map[Grain][]string{
		ByLine:     {"libz.so+0x1040", "0xbeef", "[unknown]"},
		ByAddress:  {"libz.so+0x1040", "0xbeef", "[unknown]"},
		ByFunction: {"[libz.so]", "[unknown]"},
	} {
		rows := sumByInstruction(p.Pprof.Sample, Events(p), by, false)
		if len(rows) != len(want) {
			t.Fatalf("by %s: rows = %+v", by, rows)
		}
		for i, row := range rows {
			if row.Function != want[i] {
				t.Errorf("by %s: row %d is %s, want %s", by, i, row.Function, want[i])
			}
		}
	}
}

func TestBounds(t *testing.T) {
	// Garwood's limits, from tables: 4.795 to 18.39 for 10 events, and 3.689 for none.
	for name, c := range map[string]struct {
		p         *profile.Profile
		part      stats.Estimate
		low, high float64
	}{
		"sampled":          {misses(sample(1000, 10, at("f"))), stats.Estimate{Value: 1000, Samples: 10, Variance: 1e5}, 479.5, 1839},
		"with left-over":   {misses(sample(1000, 10, at("f")), leftOver(500)), stats.Estimate{Value: 1000, Samples: 10, Variance: 1e5}, 479.5, 2339},
		"with kernel time": {misses(sample(1000, 10, at("f")), sample(9000, 0, at(schema.KernelTime), at(schema.Unattributed))), stats.Estimate{Value: 1000, Samples: 10, Variance: 1e5}, 479.5, 1839},
		"with stolen time": {misses(sample(1000, 10, at("f")), sample(9000, 0, at(schema.StolenTime), at(schema.Unattributed))), stats.Estimate{Value: 1000, Samples: 10, Variance: 1e5}, 479.5, 1839},
		"no sample":        {misses(sample(1000, 10, at("f")), leftOver(50)), stats.Estimate{}, 0, 418.9},
		"never sampled":    {misses(leftOver(50)), stats.Estimate{}, 0, 51},
		"zero":             {misses(), stats.Estimate{}, 0, 0},
	} {
		if low, high := Events(c.p)[0].Bounds(c.part); math.Abs(low-c.low) > 0.1 || math.Abs(high-c.high) > 0.1 {
			t.Errorf("%s: %.1f to %.1f, want %v to %v", name, low, high, c.low, c.high)
		}
	}
}

// Short threads never reach the SAV, so their line is always underestimated.
func TestIntervalsCoverLinesOfShortThreads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	covered := 0
	for range 1000 {
		var truth, samples int64
		for range 200 {
			events := random.Int64N(130)
			truth, samples = truth+events, samples+events/100
		}
		p := misses(sample(100*samples, samples, at("f")), leftOver(truth-100*samples))
		events := Events(p)
		if low, high := events[0].Bounds(sumByInstruction(p.Pprof.Sample, events, ByLine, false)[0].Own[0]); low <= float64(truth) && float64(truth) <= high {
			covered++
		}
	}
	if covered < 950 {
		t.Errorf("%d of 1000 intervals cover the truth", covered)
	}
}

func TestKinds(t *testing.T) {
	for want, change := range map[Kind]func(*profile.Profile){
		Sampled:     func(p *profile.Profile) { p.Runs = nil },
		Complete:    func(p *profile.Profile) { p.Runs[0].Events[0].Kind = profile.KindComplete },
		Simulated:   func(p *profile.Profile) { p.Runs[0].Source = profile.Simulated },
		NotMeasured: func(p *profile.Profile) { p.Runs[0].Events[0].NeverRan = true },
		Plain:       func(p *profile.Profile) { p.Pprof.Sample[0].Value[0] = -100 },
	} {
		p := misses(sample(100, 1, at("f")))
		change(p)
		if got := Events(p)[0].Kind; got != want {
			t.Errorf("kind = %s, want %s", got, want)
		}
	}
}

func TestRowsAndLeftOverMakeTheTotal(t *testing.T) {
	locations := []*pprof.Location{at("a"), at("b"), at("c", "a"), {Address: 1}}
	property.Check(t, func(t *rapid.T) {
		p, total := misses(leftOver(7)), int64(7)
		for _, stack := range rapid.SliceOf(rapid.SliceOf(rapid.SampledFrom(locations))).Draw(t, "stacks") {
			n := rapid.Int64Range(1, 50).Draw(t, "samples")
			p.Pprof.Sample, total = append(p.Pprof.Sample, sample(100*n, n, stack...)), total+100*n
		}
		events := Events(p)
		sum := events[0].Unattributed
		for _, row := range sumByInstruction(p.Pprof.Sample, events, rapid.SampledFrom([]Grain{ByLine, ByFunction, ByAddress}).Draw(t, "by"), true) {
			sum += row.Own[0].Value
			if cum := row.Cum[0].Value; cum < row.Own[0].Value || cum > events[0].Attributed.Value {
				t.Fatalf("%+v of %v", row, total)
			}
		}
		if sum != float64(total) || events[0].Total() != sum {
			t.Fatalf("the rows sum to %v and the event to %v, want %d", sum, events[0].Total(), total)
		}
	})
}
