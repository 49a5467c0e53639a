package sampler

import (
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

// The rings fill between drains, and also while they are read.
func TestAnOverflowComesBeforeAnyRecordAfterALoss(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const deepest = 12
		clock := &clock{}
		m := merger{decoder: record.NewDecoder([]record.Layout{{SampleType: unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CALLCHAIN}})}
		for cpu := range 2 {
			memory := make([]byte, 4096+1024)
			meta := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
			meta.Data_offset, meta.Data_size = 4096, 1024
			in := m.add(newRing(0, cpu, memory))
			in.largestRecord, in.clock = 24+8*deepest, clock
		}
		var dropped []uint64 // the times of those that no overflow has covered yet
		var coveredUntil uint64
		produce := func(most int) {
			for range rapid.IntRange(0, most).Draw(t, "records") {
				now := clock.now()
				if !write(m.inputs[rapid.IntRange(0, 1).Draw(t, "cpu")].ring, now, rapid.IntRange(0, deepest).Draw(t, "depth")) {
					dropped = append(dropped, now)
				}
			}
		}
		for range 6 {
			produce(50)
			err := m.drain(func(r record.Record, _ int) {
				switch r := r.(type) {
				case *record.RingFull:
					if len(dropped) > 0 && dropped[0] < r.Time && dropped[0] > coveredUntil {
						t.Fatalf("%+v begins after the loss at %d", r, dropped[0])
					}
					coveredUntil = max(coveredUntil, r.Until)
					dropped = slices.DeleteFunc(dropped, func(time uint64) bool { return time <= coveredUntil })
				case *record.Sample:
					if len(dropped) > 0 && dropped[0] < r.Time {
						t.Fatalf("the record of %d came with no word of the loss at %d", r.Time, dropped[0])
					}
					produce(2)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}
