package merge

import (
	"fmt"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

func TestSimulationsOfOtherCachesAreNotSummed(t *testing.T) {
	simulation := func(event, caches string) *profile.Profile {
		return &profile.Profile{
			Pprof: &pprof.Profile{SampleType: []*pprof.ValueType{{Type: event, Unit: "count"}}},
			Runs:  []profile.Run{{Source: profile.Simulated, Caches: caches, Events: []profile.Event{{Name: event}}}},
		}
	}
	small := simulation("L1_MISS.simulated", "L1=32K:8:64")
	if _, err := Profiles(small, simulation("L1_MISS.simulated", "L1=48K:12:64")); !strings.Contains(fmt.Sprint(err), "same --cache") {
		t.Errorf("other caches: got %v", err)
	}
	if _, err := Profiles(small, simulation("L1_MISS.simulated", "L1=32K:8:64"), simulation("BRANCHES.simulated", "")); err != nil {
		t.Errorf("equal caches, and none: %v", err)
	}
}
