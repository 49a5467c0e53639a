package perfdata

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

// numbered returns a record of some size that holds a number.
func numbered(n uint64, size int) []byte {
	raw := make([]byte, size)
	le.PutUint16(raw[6:], uint16(size))
	le.PutUint64(raw[8:], n)
	return raw
}

func perRecord(take func(raw []byte)) func([]byte) error {
	return func(entries []byte) error {
		eachRecord(entries, take)
		return nil
	}
}

func TestSorterAgreesWithAStableSort(t *testing.T) {
	type timed struct {
		time uint64
		raw  []byte
	}
	property.Check(t, func(t *rapid.T) {
		var waiting []timed
		var got, want [][]byte
		s := sorter{
			budget: rapid.SampledFrom([]int{0, chunkSize + 4*runCost, sortBudget}).Draw(t, "budget"),
			emit:   perRecord(func(raw []byte) { got = append(got, slices.Clone(raw)) }),
		}
		defer s.close()
		release := func(limit uint64) {
			slices.SortStableFunc(waiting, func(x, y timed) int { return cmp.Compare(x.time, y.time) })
			for ; len(waiting) > 0 && waiting[0].time <= limit; waiting = waiting[1:] {
				want = append(want, waiting[0].raw)
			}
			if err := s.release(limit); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("up to %d: error %v, %d records, want %d in order", limit, err, len(got), len(want))
			}
		}
		for n := range rapid.Uint64Range(0, 40).Draw(t, "records") {
			time := rapid.Uint64Range(0, 20).Draw(t, "time")
			if rapid.IntRange(0, 7).Draw(t, "release") == 7 {
				release(time)
			}
			raw := numbered(n, rapid.SampledFrom([]int{16, 21, 30000, 65535}).Draw(t, "size"))
			waiting = append(waiting, timed{time, raw})
			if err := s.add(time, raw); err != nil {
				t.Fatal(err)
			}
		}
		release(endOfTime)
	})
}

// One CPU's records all come before the other's, with no round between.
func TestSorterStaysInItsBudget(t *testing.T) {
	const budget, perCPU = 4 * chunkSize, 20_000
	var next uint64
	s := sorter{budget: budget, emit: perRecord(func(raw []byte) {
		if n := le.Uint64(raw[8:]); n != next {
			t.Fatalf("record %d came in place of %d", n, next)
		}
		next++
	})}
	for cpu := range uint64(2) {
		for i := range uint64(perCPU) {
			if err := s.add(2*i+cpu, numbered(2*i+cpu, 200)); err != nil {
				t.Fatal(err)
			}
			if held := s.inMemory + len(s.free)*chunkSize; held > budget+2*chunkSize {
				t.Fatalf("%d bytes are held", held)
			}
		}
	}
	if err := s.release(endOfTime); err != nil || next != 2*perCPU {
		t.Errorf("%d records, error %v", next, err)
	}
}
