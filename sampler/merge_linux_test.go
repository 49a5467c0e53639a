package sampler

import (
	"encoding/binary"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// write adds a sample with a time and a call chain to a ring, as the kernel does, unless the ring is full.
func write(r *ring, time uint64, depth int) bool {
	size := 24 + 8*depth
	if r.meta.Data_head-r.meta.Data_tail+uint64(size) > uint64(len(r.data)) {
		return false
	}
	encoded := binary.NativeEndian.AppendUint32(nil, unix.PERF_RECORD_SAMPLE)
	encoded = binary.NativeEndian.AppendUint16(append(encoded, 0, 0), uint16(size))
	for _, word := range append([]uint64{time, uint64(depth)}, slices.Repeat([]uint64{time}, depth)...) {
		encoded = binary.NativeEndian.AppendUint64(encoded, word)
	}
	for _, b := range encoded {
		r.data[r.meta.Data_head%uint64(len(r.data))] = b
		r.meta.Data_head++
	}
	return true
}

// mergerOf returns a merger of rings of 1K.
func mergerOf(rings int) *merger {
	m := &merger{decoder: record.NewDecoder([]record.Layout{{SampleType: unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CALLCHAIN}})}
	for cpu := range rings {
		memory := make([]byte, 4096+1024)
		meta := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
		meta.Data_offset, meta.Data_size = 4096, 1024
		m.add(newRing(0, cpu, memory))
	}
	return m
}

// While the caller holds one record, the kernel writes many times what the rings hold.
func TestASlowCallerLosesNoRecord(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := mergerOf(3)
		m.spiller = &spiller{merger: m}
		var written, read uint64
		writeOne := func() {
			in, depth := m.inputs[rapid.IntRange(0, 2).Draw(t, "cpu")], rapid.IntRange(0, 20).Draw(t, "depth")
			m.spiller.mu.Lock()
			defer m.spiller.mu.Unlock()
			if written++; !write(in.ring, written, depth) {
				t.Fatalf("record %d found its ring full", written)
			}
		}
		for writeOne(); read < written; {
			err := m.drain(func(r record.Record, _ int) {
				s := r.(*record.Sample)
				if read++; s.Time != read || slices.ContainsFunc(s.Callchain, func(word uint64) bool { return word != read }) {
					t.Fatalf("record %d has time %d and chain %v", read, s.Time, s.Callchain)
				}
				for stall := rapid.SampledFrom([]int{0, 0, 1, 2, 60}).Draw(t, "stall"); stall > 0 && written < 200; stall-- {
					m.spiller.spill()
					writeOne()
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		for _, in := range m.inputs {
			if len(in.spilled) > 0 || in.meta.Data_tail != in.meta.Data_head {
				t.Fatalf("%d parts are left, and the tail is at %d of %d", len(in.spilled), in.meta.Data_tail, in.meta.Data_head)
			}
		}
	})
}

func TestRecordsComeWholeAndInTimeOrder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := mergerOf(3)
		var written, read uint64
		drain := func() {
			err := m.drain(func(r record.Record, _ int) {
				s := r.(*record.Sample)
				if read++; s.Time != read || slices.ContainsFunc(s.Callchain, func(word uint64) bool { return word != read }) {
					t.Fatalf("record %d has time %d and chain %v", read, s.Time, s.Callchain)
				}
			})
			if err != nil || read != written {
				t.Fatalf("read %d of %d: %v", read, written, err)
			}
		}
		for range 100 {
			if write(m.inputs[rapid.IntRange(0, 2).Draw(t, "cpu")].ring, written+1, rapid.IntRange(0, 40).Draw(t, "depth")) {
				written++
			} else {
				drain()
			}
		}
		drain()
	})
}
