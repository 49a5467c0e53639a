package profile

import (
	"maps"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestAPassSeesTheFilesAndHowEachLeafWasTaken(t *testing.T) {
	exe := testenv.Build(t, "symbols/known.c")
	const start = 0x10000000
	main := symtest.Address(t, exe, "main")
	b := oneEvent(event.Attr{Period: 1})
	b.Add(&record.Mmap{PID: 7, TID: 7, Executable: true, Start: start, Len: 1 << 20, Path: exe})
	want := map[binaries.Leaf]int64{{}: 1, {Exact: true}: 2, {Kernel: true}: 3}
	for leaf, n := range want {
		s := &record.Sample{
			PID: 7, TID: 7, Mode: record.ModeUser, Exact: leaf.Exact, IP: start + main, Period: 1, Repeats: uint64(n - 1),
			Callchain: []uint64{record.ContextUser, start + main},
		}
		if leaf.Kernel {
			s.Mode, s.IP = record.ModeKernel, 0xffffffff81000000
		}
		b.Add(s)
	}
	b.Add(&record.Comm{PID: 7, TID: 7, Name: "next", Exec: true}) // the program has gone by the cut

	got := map[binaries.Leaf]int64{}
	var added *pprof.Location
	b.Annotate(func(p *Profile, held binaries.Set) {
		for _, s := range p.Pprof.Sample {
			got[held.Leaf(s)] += s.Value[0]
			leaf := s.Location[0]
			if _, addr, ok := held.Code(leaf); !ok || addr != main {
				t.Errorf("the leaf is at %#x, want %#x", addr, main)
			}
			added = &pprof.Location{ID: uint64(len(p.Pprof.Location) + 1), Mapping: leaf.Mapping, Address: leaf.Address + 1}
			p.Pprof.Location = append(p.Pprof.Location, added)
		}
		held.Name()
	})
	p := b.Cut(Run{})()
	b.Finish(Run{})
	if !maps.Equal(got, want) {
		t.Errorf("samples by leaf: %v, want %v", got, want)
	}
	if err := p.Pprof.CheckValid(); err != nil || len(added.Line) == 0 || added.Line[0].Function.Name != "main" {
		t.Errorf("the added location has the lines %v (%v), want main", added.Line, err)
	}
}
