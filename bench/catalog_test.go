//go:build linux

package bench

import (
	"testing"

	"github.com/hwprof/hwprof/sampler/event"
)

// BenchmarkCatalog times what the catalog adds to the start of a recording:
// finding the CPU, unpacking its table and planning one event. Cascade Lake's
// table is the largest by far.
func BenchmarkCatalog(b *testing.B) {
	for name, id := range map[string]string{"haswellx": "GenuineIntel-6-3F", "cascadelakex": "GenuineIntel-6-55-7"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				machine, err := event.ForCPU(id, true)
				if err == nil {
					_, err = machine.Plan([]event.Spec{{Name: "L1_MISS"}})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
