//go:build linux

package machines

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

func TestScriptedIBS(t *testing.T) {
	program := e2e.ChaseScript(t)
	branch := program.Steps[0]
	branch.Store, branch.Addr, branch.Times, branch.Mispredicted, branch.ICacheMiss = false, 0, 4_000, true, true
	const kernelText = 0xffff_ffff_8100_0000
	program.Steps = append(program.Steps, branch, fakekernel.Step{
		InKernel: true, IP: kernelText, Skid: kernelText + 8, Times: 40_000, Served: fakekernel.DRAM, Latency: 500, Addr: kernelText + 1<<24,
	})
	zen4 := func(softwareFilter bool, paranoid int) e2e.ScriptedMachine {
		m := e2e.Scripted(fakekernel.Zen4(softwareFilter), fakemachine.Zen4(softwareFilter), program)
		m.Paranoid = paranoid
		return m
	}

	t.Run("one stream gives every event", func(t *testing.T) {
		m := zen4(false, 1)
		r := m.Record(t, "ibs_op:ops=400")
		if attrs := m.Accepted(0); len(attrs) != 1 || attrs[0].Type != fakemachine.TypeIBSOp || attrs[0].Config != 1<<19 || attrs[0].Sample != 400 {
			t.Errorf("opened %+v", attrs)
		}
		for name, want := range map[string]int64{
			"LOADS": 250_000, "STORES": 50_000, "L1_HIT": 80_000, "L1_MISS": 170_000, "L2_HIT": 30_000, "L2_MISS": 140_000,
			"L3_HIT": 40_000, "L3_MISS": 100_000, "DTLB_MISS": 0, "BRANCHES": 4_000, "BRANCH_MISS": 4_000, "LOAD_LATENCY": 170_000,
		} {
			e2e.Near(t, name, r.Sum(t, name, e2e.Everywhere), want, 0)
			if r.Event(t, name).Counted != nil {
				t.Errorf("%s has a count, but IBS counts only ops", name)
			}
		}
		// The kernel's ops are counted, and their samples dropped.
		if e := r.Event(t, "ibs_op"); *e.Counted != 344_000 || e.Attributed != 304_000 || e.Unattributed.KernelTime != 40_000 {
			t.Errorf("got %+v", e)
		}
		chaseLines(t, r, map[string]int64{"chase": 100_000, "visit": 20_000, "call": 50_000}, "-sample_index=L1_MISS")
		for _, f := range r.Runs[0].Findings {
			if f.Severity == "error" {
				t.Errorf("consistent events gave %+v", f)
			}
		}
	})

	t.Run("load latency", func(t *testing.T) {
		r := zen4(false, 1).Record(t, "LOAD_LATENCY:ops=400,LOAD_LATENCY_GT_64")
		// The line "call" has (20,000 × 40 + 30,000 × 14) ÷ 50,000 = 24.4 cycles a miss.
		chaseLines(t, r, map[string]int64{"chase": 300, "visit": 50, "call": 24}, "-mean")
		byTextLabel(t, r, "LOAD_LATENCY", "source", map[string]int64{"DRAM": 100_000, "HITM": 20_000, "L3": 20_000, "L2": 30_000, "L1": 0})
		byTextLabel(t, r, "LOAD_LATENCY", "data", map[string]int64{"visits": 20_000, "[stack]": 30_000, "[kernel]": 0})
		e2e.Near(t, "loads over 64 cycles", r.Sum(t, "LOAD_LATENCY_GT_64", e2e.Everywhere), 100_000, 0)
		e2e.Contains(t, r.Summary, "only the loads that miss")
	})

	t.Run("the period as the hardware rounds it", func(t *testing.T) {
		r := zen4(false, 1).Record(t, "L1_MISS:p:ops=410")
		if e := r.Event(t, "L1_MISS"); *e.SAV != 400 || e.Samples != 425 || e.Attributed != 170_000 || *e.ExactShare != 1 {
			t.Errorf("got %+v", e)
		}
		e2e.Contains(t, r.Summary, "ops=410 down to 400")
	})

	t.Run("with the kernel", func(t *testing.T) {
		r := zen4(false, 1).Record(t, "L3_MISS:p:ops=400:u:k:name=L3_MISS")
		byTextLabel(t, r, "L3_MISS", "data", map[string]int64{"[anon]": 100_000, "[kernel]": 40_000})
	})

	t.Run("fetches", func(t *testing.T) {
		r := zen4(false, 1).Record(t, "ibs_fetch:ops=400")
		e2e.Near(t, "misses on the branch", r.Sum(t, "ICACHE_MISS", e2e.At(t, "chase.c", "store")), 4_000, 0)
		e2e.Near(t, "all misses", r.Sum(t, "ICACHE_MISS", e2e.Everywhere), 4_000, 0)
	})

	t.Run("without privilege", func(t *testing.T) {
		m := zen4(false, 2)
		m.Refuses(t, "L1_MISS:p", "perf_event_paranoid=1", "CAP_PERFMON", "L1_MISS, on a core counter, needs no privilege")
		r := zen4(false, 2).Record(t, "L1_MISS:sa=2000")
		e2e.Near(t, "misses that skidded", r.Sum(t, "L1_MISS", e2e.At(t, "chase.c", "elsewhere")), 170_000, 0)
		e2e.Contains(t, r.Summary, "L1_MISS:p uses IBS")
	})

	t.Run("the kernel's own filter needs no privilege", func(t *testing.T) {
		m := zen4(true, 2)
		r := m.Record(t, "ibs_op:ops=400")
		if attr := m.Accepted(0)[0]; attr.Ext2 != 1 || attr.Bits&unix.PerfBitExcludeKernel == 0 {
			t.Errorf("opened %+v", attr)
		}
		e2e.Near(t, "L1_MISS", r.Sum(t, "L1_MISS", e2e.Everywhere), 170_000, 0)
		if e := r.Event(t, "ibs_op"); e.Unattributed.BelowSAV > 400 || e.Unattributed.Total() != 40_000 {
			t.Errorf("the kernel's ops are put down to the period: %+v", e)
		}
	})
}
