package tally

import (
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

func TestFindTakesEveryNameOfAnEvent(t *testing.T) {
	const haswell = "GenuineIntel-6-3F"
	for _, c := range []struct {
		cpu, recorded, typed string
		found                bool
	}{
		{"", "page-faults", "PAGE-FAULTS:sa=10", true},
		{"", "LLC_MISS", "L3_MISS", true},
		{"", "L3_MISS:k", "llc-miss:k", true},
		{"", "LLC_MISS.simulated", "L3_MISS", true},
		{"", "LLC_MISS.simulated", "L3_MISS.simulated", true},
		{"", "LLC_MISS.simulated", "LLC-load-misses", true},
		{"", "page-faults", "faults", true},
		{haswell, "cycles", "cpu-cycles", true},
		{haswell, "MEM_LOAD_UOPS_RETIRED.L3_MISS", "LLC_MISS", true},

		{"", "LLC_MISS", "L3_MISS:k", false},
		{"", "LLC_MISS", "L3_MISS.simulated", false},
		{"", "LLC_MISS.simulated", "L1_MISS", false},
		{"", "LLC_MISS.simulated", "L3_MISS:k", false},
		{haswell, "cycles", "cpu-cycles:k", false},
		{haswell, "cycles:k", "cpu-cycles", false},
		{haswell, "L3_MISS", "LLC-load-misses", false}, // that one counts offcore responses
		{haswell, "L1_MISS", "L1_MISS:cmask=1", false},
		{haswell, "LOAD_LATENCY_GT_64", "LOAD_LATENCY_GT_128", false},
		{haswell, "LOAD_LATENCY", "LOAD_LATENCY_GT_128", false},
	} {
		p := &profile.Profile{
			Pprof: &pprof.Profile{SampleType: []*pprof.ValueType{{Type: c.recorded, Unit: "count"}}},
			Runs:  []profile.Run{{CPU: c.cpu, Events: []profile.Event{{Name: c.recorded}}}},
		}
		if found := Find(Events(p), c.typed) == 0; found != c.found {
			t.Errorf("looking for %s in a profile of %s: found = %v", c.typed, c.recorded, found)
		}
	}
}
