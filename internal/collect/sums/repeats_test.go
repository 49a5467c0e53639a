package sums

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// The samples have more distinct latencies than the table has slots, and a region changes its name half way.
func TestRepeatingSamplesAreSummedByTheirLabels(t *testing.T) {
	symbols := symfile.New(symfile.Options{})
	defer symbols.Close()
	plan := &event.Plan{Attrs: []event.Attr{{Ops: record.OpSPE, Period: 256}}, Events: []event.Event{
		{Attrs: []int{0}, Only: record.Load | record.Timed, Latency: true}, {Attrs: []int{0}, Only: record.L1Miss},
	}}
	c := NewCollector(plan, Options{Symbols: symbols, CPU: true})
	const page, samples = 0x1000, 3 * repeatSlots
	regions := []string{"/a", "/b", "/c", "/d", "/e", "/f"}
	name := func(i int, path string) {
		regions[i] = path
		c.Add(&record.Mmap{PID: 1, Start: uint64(i+1) * page, Len: page, Path: path})
	}
	for i, path := range regions {
		name(i, path)
	}

	type total struct{ samples, cycles uint64 }
	want, random := map[string]total{}, rand.New(rand.NewPCG(1, 2))
	for i := range samples {
		if i == samples/2 {
			name(2, "/new")
		}
		region := random.IntN(len(regions))
		s := record.Sample{
			PID: 1, TID: 1, CPU: random.Int32N(2), Mode: record.ModeUser, IP: 1 << 20, Period: 256, Latency: 1 + random.Uint64N(4095),
			Addr: uint64(region+1)*page + random.Uint64N(2)*(page-1), Outcome: record.Load | record.Timed,
		}
		events := 1 + random.IntN(2)
		if events == 2 {
			s.Outcome |= record.L1Miss
		}
		c.Add(&s)
		for e := range events {
			key := fmt.Sprint(e, s.CPU, regions[region])
			want[key] = total{want[key].samples + 1, want[key].cycles + 256*s.Latency}
		}
	}

	got, sums := map[string]total{}, c.Finish()
	for _, row := range sums.rows.rows {
		l := sums.labels.sets.values[row.labels]
		key := fmt.Sprint(l.event, l.cpu, sums.labels.strings.values[l.data])
		got[key] = total{got[key].samples + row.samples, got[key].cycles + row.cycles}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
