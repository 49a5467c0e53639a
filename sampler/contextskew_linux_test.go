package sampler

import (
	"testing"

	"github.com/hwprof/hwprof/sampler/record"
)

func TestContextSkewIsToldFromMultiplexing(t *testing.T) {
	for name, c := range map[string]struct {
		enabled, reference uint64 // the attr ran for 1,000 µs, half of it on each of two CPUs
		want               bool
	}{
		"the reference ended later":         {1000, 1020, true},
		"it waited for a counter a moment":  {1020, 1020, false},
		"it waited until the thread's exit": {1000, 1500, false},
	} {
		var readings []descriptorReading
		for cpu := range 2 {
			readings = append(readings, descriptorReading{descriptor: descriptor{cpu: cpu}, enabled: c.enabled * 1000, running: 500_000})
		}
		if got := isContextSkew(&record.Count{Running: 1_000_000, Wanted: c.reference * 1000}, readings); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
