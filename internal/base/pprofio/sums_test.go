package pprofio

import (
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"
)

func TestSumsKeepStacksAndLabelsApart(t *testing.T) {
	a, b := &pprof.Location{ID: 1}, &pprof.Location{ID: 2}
	deep := slices.Repeat([]*pprof.Location{a}, 40)
	samples := []*pprof.Sample{
		{},
		{Location: []*pprof.Location{a, b}},
		{Location: []*pprof.Location{b, a}},
		{Location: []*pprof.Location{b, a}, Label: map[string][]string{"thread": {"main"}}},
		{Location: deep},
		{Location: append(deep[:39:39], b)},
	}
	out := &pprof.Profile{SampleType: []*pprof.ValueType{{}}}
	sums := NewSums(out, 0)
	sums.For(samples[0])
	sums.byHash[sums.hash(samples[1].Location, LabelsOf(samples[1]))] = 0 // a collision
	for range 3 {
		for i, s := range samples {
			sums.For(s).Value[0] += int64(i + 1)
		}
	}
	if len(out.Sample) != len(samples) {
		t.Fatalf("%d sums of %d samples", len(out.Sample), len(samples))
	}
	for i, sum := range out.Sample {
		if sum.Value[0] != int64(3*(i+1)) || !slices.Equal(sum.Location, samples[i].Location) || len(sum.Label) != len(samples[i].Label) {
			t.Errorf("sum %d is %+v", i, sum)
		}
	}
}
