//go:build linux

package machines

import (
	"slices"
	"testing"

	pprofile "github.com/google/pprof/profile"
	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

func preciseLevel(attr unix.PerfEventAttr) uint64 { return attr.Bits / unix.PerfBitPreciseIPBit1 & 3 }

func TestScriptedPEBS(t *testing.T) {
	program := e2e.ChaseScript(t)
	haswell := func() e2e.ScriptedMachine {
		return e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), program)
	}

	t.Run("misses land on their own lines", func(t *testing.T) {
		m := haswell()
		r := m.Record(t, "L1_MISS:sa=2000")
		attrs := m.Accepted(0) // the event, and its twin that only counts
		if len(attrs) != 2 || attrs[0].Config != 0x8d1 || attrs[0].Sample != 2000 || preciseLevel(attrs[0]) != 2 ||
			attrs[1].Config != 0x8d1 || attrs[1].Sample != 0 || preciseLevel(attrs[1]) != 0 {
			t.Errorf("opened %+v", attrs)
		}
		chaseLines(t, r, map[string]int64{"chase": 100_000, "visit": 20_000, "call": 50_000})
		if e := r.Event(t, "L1_MISS"); e.Precise != 2 || *e.ExactShare != 1 || e.Samples != 85 || *e.Counted != 170_000 || r.Found("precision") {
			t.Errorf("got %+v\n%s", e, r.Summary)
		}
		called := func(s *pprofile.Sample) bool { return e2e.In("visit")(s) && e2e.Under("main")(s) }
		e2e.Near(t, "misses of visit under main", r.Sum(t, "L1_MISS", called), 20_000, 0)
		byTextLabel(t, r, "L1_MISS", "data", map[string]int64{"visits": 20_000, "[anon]": 100_000})
	})

	t.Run("share of exact addresses", func(t *testing.T) {
		m := haswell()
		m.Program.Steps[2].Untraced = true
		r := m.Record(t, "L1_MISS:sa=1000")
		e2e.Near(t, "exact share", *r.Event(t, "L1_MISS").ExactShare, 150.0/170, 1e-9)
		e2e.Near(t, "misses that skidded", r.Sum(t, "L1_MISS", e2e.At(t, "chase.c", "elsewhere")), 20_000, 0)
	})

	t.Run("stepping down", func(t *testing.T) {
		for level, words := range []string{"precise level 0", "precise level 1"} {
			m := haswell()
			m.CPU.Cores[0].MaxPrecise = level
			r := m.Record(t, "L1_MISS:sa=2000")
			e2e.Contains(t, r.Summary, words)
			if e := r.Event(t, "L1_MISS"); e.Precise != level || e.ExactShare != nil && *e.ExactShare != 0 {
				t.Errorf("got %+v", e)
			}
			e2e.Near(t, "misses that skidded", r.Sum(t, "L1_MISS", e2e.At(t, "chase.c", "elsewhere")), 170_000, 0)
		}
	})

	t.Run("no stepping down where precision is needed", func(t *testing.T) {
		m := haswell()
		m.CPU.Cores[0].MaxPrecise = 0
		m.Refuses(t, "L1_MISS:sa=2000:p", "L1_MISS", "virtual machines", "leave out :p")
		m.Refuses(t, "LOAD_LATENCY", "LOAD_LATENCY", "virtual machines", "L1_MISS works without it")
	})

	t.Run("load latency", func(t *testing.T) {
		r := haswell().Record(t, "LOAD_LATENCY:ldlat=3:sa=100:name=LOAD_LATENCY")
		// The line "call" has (20,000 × 40 + 30,000 × 14 + 80,000 × 4) ÷ 130,000 = 11.8 cycles a load.
		chaseLines(t, r, map[string]int64{"chase": 300, "visit": 50, "call": 11}, "-mean")
		byTextLabel(t, r, "LOAD_LATENCY", "source", map[string]int64{"DRAM": 100_000, "HITM": 20_000, "L3": 20_000, "L2": 30_000, "L1": 80_000})
		byTextLabel(t, r, "LOAD_LATENCY", "data",
			map[string]int64{"[anon]": 100_000, "visits": 20_000, "[heap]": 10_000, "/data/table": 10_000, "[stack]": 110_000})
		chaseLines(t, r, map[string]int64{"visit": 20_000}, "-sample_index=LOAD_LATENCY", "-tagfocus=source=HITM")
		slow := func(s *pprofile.Sample) bool { return slices.Equal(s.NumLabel["latency"], []int64{300}) }
		e2e.Near(t, "cycles of the loads that took 300", r.Sum(t, "LOAD_LATENCY.cycles", slow), 100_000*300, 0)
		e2e.Contains(t, r.Summary, "random subset")
	})

	t.Run("two thresholds", func(t *testing.T) {
		m := haswell()
		r := m.Record(t, "LOAD_LATENCY_GT_64,LOAD_LATENCY_GT_32:sa=100")
		if attrs := m.Accepted(0); len(attrs) != 1 || attrs[0].Config != 0x1cd || attrs[0].Ext1 != 32 {
			t.Errorf("opened %+v", attrs)
		}
		e2e.Near(t, "loads over 32 cycles", r.Sum(t, "LOAD_LATENCY_GT_32", e2e.Everywhere), 140_000, 0)
		e2e.Near(t, "loads over 64 cycles", r.Sum(t, "LOAD_LATENCY_GT_64", e2e.Everywhere), 100_000, 0)
		if r.Event(t, "LOAD_LATENCY_GT_64").Counted != nil || *r.Event(t, "LOAD_LATENCY_GT_32").Counted != 140_000 {
			t.Errorf("got %+v", r.Runs[0].Events)
		}
		chaseLines(t, r, map[string]int64{"chase": 300}, "-mean")
	})

	t.Run("auxiliary leader", func(t *testing.T) {
		m := e2e.Scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
		r := m.Record(t, "cycles:sa=100003,LOAD_LATENCY:sa=100")
		attrs := m.Accepted(0) // cycles and its twin come first
		if len(attrs) != 4 || attrs[2].Config != 0x8203 || attrs[2].Sample != 0 || attrs[3].Config != 0x1cd {
			t.Errorf("opened %+v", attrs)
		}
		chaseLines(t, r, map[string]int64{"chase": 300, "visit": 50, "call": 40}, "-mean", "-sample_index=LOAD_LATENCY.cycles")

		m = e2e.Scripted(fakekernel.SapphireRapids(), fakemachine.HaswellX(), program) // its sysfs names no leader
		m.Refuses(t, "LOAD_LATENCY", "mem-loads-aux")
	})

	// The small cores have no event of this name.
	const bigCoreMisses = "MEM_LOAD_RETIRED.L1_MISS:sa=1000:name=L1_MISS"

	t.Run("hybrid", func(t *testing.T) {
		m := e2e.Scripted(fakekernel.AlderLake(), fakemachine.AlderLake(), program)
		m.Program.Steps[2].CPU = 2 // 20,000 × 51 of the 32,840,000 cycles
		r := m.Record(t, "LOADS:sa=1000,"+bigCoreMisses+",LOAD_LATENCY:sa=100")
		byTextLabel(t, r, "LOADS", "core_type", map[string]int64{"core": 230_000, "atom": 20_000})
		byTextLabel(t, r, "L1_MISS", "core_type", map[string]int64{"core": 150_000, "atom": 0})
		byTextLabel(t, r, "LOAD_LATENCY.cycles", "core_type", map[string]int64{"atom": 20_000 * 50})
		if e := r.Event(t, "LOADS"); *e.Counted != 250_000 || e.Scale != 1 || e.CountKind != "exact" {
			t.Errorf("got %+v", e)
		}
		if e := r.Event(t, "L1_MISS"); *e.Counted != 150_000 || e.CountKind != "lower_bound" {
			t.Errorf("got %+v", e)
		}
		e2e.Contains(t, r.Summary, "3.1% of the CPU time passed on the atom cores, which lack L1_MISS")
	})

	t.Run("hybrid, where a part exceeds a whole that the small cores lack", func(t *testing.T) {
		m := e2e.Scripted(fakekernel.AlderLake(), fakemachine.AlderLake(), program)
		m.Program.Steps[1].CPU = 2
		r := m.Record(t, bigCoreMisses+",L3_MISS:sa=1000")
		if *r.Event(t, "L1_MISS").Counted != 70_000 || *r.Event(t, "L3_MISS").Counted != 100_000 || r.Found("subset") {
			t.Errorf("the audit takes a partial count for a whole one, or the counts are wrong: %+v", r.Runs[0].Events)
		}
	})

	t.Run("hybrid, all on the cores that lack the event", func(t *testing.T) {
		m := e2e.Scripted(fakekernel.AlderLake(), fakemachine.AlderLake(), program)
		for i := range m.Program.Steps {
			m.Program.Steps[i].CPU = 3
		}
		r := m.Record(t, "LOADS:sa=1000,"+bigCoreMisses)
		if e := r.Event(t, "L1_MISS"); !e.NeverRan || e.Counted != nil || *r.Event(t, "LOADS").Counted != 250_000 {
			t.Errorf("got %+v", e)
		}
		e2e.Contains(t, r.Summary, "100.0% of the CPU time passed on the atom cores")
	})

	t.Run("taking turns", func(t *testing.T) {
		m := haswell()
		m.CPU.Cores[0].Counters = 1
		m.Program.Steps = slices.Repeat(m.Program.Steps[1:2], 2) // each event has one of the two halves
		r := m.Record(t, "L1_MISS:sa=1000,L3_MISS:sa=1000")
		for _, e := range r.Runs[0].Events {
			if e.Samples != 100 || e.Scale != 2 || *e.Counted != 200_000 || e.CountKind != "scaled" {
				t.Errorf("got %+v", e)
			}
			e2e.Near(t, e.Name, r.Sum(t, e.Name, e2e.At(t, "chase.c", "chase")), 200_000, 0)
		}
	})

	t.Run("never ran", func(t *testing.T) {
		m := haswell()
		m.CPU.Cores[0].Taken = true
		r := m.Record(t, "L1_MISS:sa=2000,cpu-clock")
		if e := r.Event(t, "L1_MISS"); !e.NeverRan || e.Counted != nil {
			t.Errorf("got %+v", e)
		}
		e2e.Contains(t, r.Summary, "not measured")
		e2e.Contains(t, e2e.Hwprof(t, "", "report", r.Path).Stdout, "not measured")
	})
}
