package sums

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Few chains come often, with every label that can differ between them, and another library takes their place half way.
func TestKnownChainsAreSummedByTheirLabelsAndCode(t *testing.T) {
	symbols := symfile.New(symfile.Options{})
	defer symbols.Close()
	plan := &event.Plan{Attrs: []event.Attr{{User: true}, {User: true}}, Events: []event.Event{{Attrs: []int{0}}, {Attrs: []int{1}}}}
	c := NewCollector(plan, Options{Symbols: symbols, TID: true, CPU: true})
	const code, samples = 0x1000, 40_000
	want, random := map[string]uint64{}, rand.New(rand.NewPCG(1, 2))
	s := record.Sample{PID: 1, TID: 1, Mode: record.ModeUser, Period: 100}
	c.Add(&record.Mmap{PID: 1, TID: 1, Executable: true, Start: 1 << 20, Len: 0x1000, Path: "/absent/app"})
	for _, path := range []string{"/absent/old.so", "/absent/new.so"} {
		c.Add(&record.Mmap{PID: 1, TID: 1, Executable: true, Start: code, Len: 0x1000, Path: path})
		for range samples / 2 {
			if random.IntN(20) == 0 {
				s.Attr, s.TID, s.CPU = random.IntN(2), 1+random.Int32N(2), random.Int32N(2)
				s.Period, s.Exact = 100*(1+random.Uint64N(2)), random.IntN(2) == 0
			}
			leaf, caller := random.Uint64N(2), 0x100+random.Uint64N(2)
			s.IP = code + leaf
			s.Callchain = []uint64{record.ContextUser, s.IP, code + caller + 1}
			c.Add(&s)
			want[fmt.Sprint(path, leaf, caller, s.Attr, s.TID, s.CPU, s.Period, s.Exact)] += s.Period
		}
	}

	got, sums := map[string]uint64{}, c.Finish()
	for _, row := range sums.rows.rows {
		l, locations := sums.labels.sets.values[row.labels], sums.stacks.locations.values
		leaf, caller := locations[sums.stacks.frame(row.stack, 0)], locations[sums.stacks.frame(row.stack, 1)]
		path, tid := sums.stacks.regions.values[leaf.region].path, sums.labels.threads.values[l.thread].tid
		got[fmt.Sprint(path, leaf.offset, caller.offset, l.event, tid, l.cpu, l.period, l.exact)] += row.period
	}
	for key, sum := range want {
		if got[key] != sum {
			t.Fatalf("%s has %d, want %d", key, got[key], sum)
		}
	}
	if counted := sums.Attrs[0].Samples + sums.Attrs[1].Samples; counted != samples || sums.unwinding.Stacks != samples {
		t.Errorf("%d samples and %d stacks, want %d of each", counted, sums.unwinding.Stacks, samples)
	}
}
