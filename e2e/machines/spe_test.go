//go:build linux

package machines

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	perfrecord "github.com/hwprof/hwprof/sampler/record"
)

// speScript is chaseScript with a branch and work in the kernel, on two CPUs. It is
// stretched so that a period of 1,024 takes one sample for each 100 of the original's operations.
func speScript(t *testing.T) fakekernel.Program {
	t.Helper()
	program := e2e.ChaseScript(t)
	branch := program.Steps[0]
	branch.Store, branch.Addr, branch.Times, branch.Mispredicted = false, 0, 4_000, true
	const kernelText = 0xffff_8000_8000_0000
	program.Steps = append(program.Steps, branch, fakekernel.Step{InKernel: true, IP: kernelText, Times: 40_000, Served: fakekernel.DRAM, Latency: 500, Addr: kernelText})
	for i := range program.Steps {
		program.Steps[i].Times = program.Steps[i].Times / 100 * 1024
		program.Steps[i].CPU = i % 2
	}
	return program
}

func findingOf(r e2e.Recording, rule string) string {
	findings := r.Runs[0].Findings
	if i := slices.IndexFunc(findings, func(f profile.Finding) bool { return f.Rule == rule }); i >= 0 {
		return findings[i].Message
	}
	return ""
}

func TestScriptedSPE(t *testing.T) {
	const k = 1024
	program := speScript(t)
	neoverse := func(program fakekernel.Program) e2e.ScriptedMachine {
		m := e2e.Scripted(fakekernel.NeoverseWithSPE(), fakemachine.NeoverseWithSPE(), program)
		m.Paranoid = 2
		return m
	}
	opened := func(m e2e.ScriptedMachine) unix.PerfEventAttr {
		return m.Accepted(0)[slices.IndexFunc(m.Accepted(0), func(a unix.PerfEventAttr) bool { return a.Type == fakemachine.TypeSPE })]
	}

	t.Run("one stream gives every event", func(t *testing.T) {
		r := neoverse(program).Record(t, "arm_spe:ops=1024")
		for name, want := range map[string]int64{
			"arm_spe": 3040, "LOADS": 2500, "STORES": 500, "L1_MISS": 1700, "LLC_MISS": 1000, "DTLB_MISS": 0, "BRANCHES": 40, "BRANCH_MISS": 40, "LOAD_LATENCY": 2500,
		} {
			e2e.Near(t, name, r.Sum(t, name, e2e.Everywhere), want*k, 0)
			if e := r.Event(t, name); e.Counted != nil || e.Mechanism != profile.BySPE || e.Blame != profile.BlameExact || *e.ExactShare != 1 {
				t.Errorf("%s is %+v, want exact samples and no count", name, e)
			}
		}
		chaseLines(t, r, map[string]int64{"chase": 1000 * k, "visit": 200 * k, "call": 500 * k}, "-sample_index=L1_MISS")
		byTextLabel(t, r, "LOADS", "process", map[string]int64{"chase": 2500 * k})
	})

	t.Run("load latency", func(t *testing.T) {
		m := neoverse(program)
		r := m.Record(t, "LOAD_LATENCY_GT_4:ops=1024,LOAD_LATENCY_GT_64")
		if a := opened(m); a.Config != 1<<33|1<<16|1 || a.Ext1 != 0x2 || a.Ext2 != 5 {
			t.Errorf("opened %+v, want timestamps, jitter, and a filter for retired loads of 5 cycles or more", a)
		}
		// The line "call" has (20,000 × 40 + 30,000 × 14) ÷ 50,000 = 24.4 cycles a load.
		chaseLines(t, r, map[string]int64{"chase": 300, "visit": 50, "call": 24}, "-mean")
		byTextLabel(t, r, "LOAD_LATENCY_GT_4", "source", map[string]int64{"DRAM": 1000 * k, "peer cache": 200 * k, "L3": 200 * k, "L2": 300 * k, "L1": 0})
		byTextLabel(t, r, "LOAD_LATENCY_GT_4", "data", map[string]int64{"visits": 200 * k, "[stack]": 300 * k, "[heap]": 100 * k, "[kernel]": 0})
		e2e.Near(t, "slow loads", r.Sum(t, "LOAD_LATENCY_GT_64", e2e.Everywhere), 1000*k, 0)
	})

	t.Run("beside a counter", func(t *testing.T) {
		m := neoverse(program)
		r := m.Record(t, "L1_MISS:p:ops=1100,INSTRUCTIONS:sa=10240")
		if a := opened(m); a.Sample != 1024 || a.Ext1 != 0xa || !strings.Contains(findingOf(r, "period"), "1,024") {
			t.Errorf("opened %+v, want a rounded period, and a filter for retired loads that refill L1", a)
		}
		e2e.Near(t, "L1_MISS", r.Sum(t, "L1_MISS", e2e.Everywhere), 1700*k, 0)
		e2e.Near(t, "INSTRUCTIONS", r.Sum(t, "INSTRUCTIONS", e2e.Everywhere), 3040*k, 0)
		if m.StillOpen() != 0 {
			t.Errorf("%d descriptors are still open", m.StillOpen())
		}
	})

	t.Run("whole CPUs", func(t *testing.T) {
		m := neoverse(program)
		m.Root = true
		machine := m.Describe(t)
		plan, err := machine.Plan([]event.Spec{{Name: "STORES", Ops: k}})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(perfsys.With(t.Context(), m.Kernel))
		session, err := sampler.Start(ctx, sampler.Config{Machine: machine, Plan: plan, AllCPUs: true})
		if err != nil {
			t.Fatal(err)
		}
		cancel()
		stores := 0
		err = session.Run(ctx, func(r perfrecord.Record) {
			if s, ok := r.(*perfrecord.Sample); ok && s.Outcome == perfrecord.Store && s.PID > 0 {
				stores++
			}
		})
		if session.Close(); err != nil || stores != 500 || m.StillOpen() != 0 {
			t.Errorf("got %d stores, %d open descriptors and %v", stores, m.StillOpen(), err)
		}
	})

	t.Run("full buffers and collisions", func(t *testing.T) {
		flood := program
		flood.Steps = slices.Clone(program.Steps)
		flood.Steps[0].Collides, flood.Steps[1].Times = true, 100_000*k // 6.4 MB of records
		r := neoverse(flood).Record(t, "LOAD_LATENCY:ops=1024")
		e2e.Contains(t, findingOf(r, "spe-truncated"), "full 1 time", "--ring-size", "ops=4096")
		e2e.Contains(t, findingOf(r, "spe-collisions"), "1 time", "ops=4096")
	})

	t.Run("refusals", func(t *testing.T) {
		for events, cause := range map[string]string{
			"L1_MISS:p:sa=2000":                "ops=N",
			"LOAD_LATENCY:freq=100":            "no frequency",
			"LOAD_LATENCY:ops=512":             "from 1,024",
			"cycles:p":                         "only SPE is precise",
			"LOAD_LATENCY:k":                   "perf_event_paranoid",
			"LOADS:p,arm_spe/store_filter=1/":  "one set at a time",
			"LOADS:p:ops=2048,STORES:ops=4096": "same period",
		} {
			neoverse(program).Refuses(t, events, cause)
		}
		e2e.Scripted(fakekernel.Neoverse(5), fakemachine.Arm64(), program).Refuses(t, "LOAD_LATENCY", "no SPE", "arm_spe_pmu")
	})
}

func TestImportSPE(t *testing.T) {
	t.Parallel()
	const pid = 7
	program, data := e2e.ChaseScript(t), fakekernel.NewSPEData(4096)
	for _, m := range program.Mappings {
		m.PID, m.TID, m.Time = pid, pid, 1
		data.Add(1, &m)
	}
	data.Add(0, &fakekernel.TraceStart{OnCPU: fakekernel.OnCPU{Time: 2, PID: pid, TID: pid}},
		&fakekernel.AuxData{OnCPU: fakekernel.OnCPU{Time: 8}, Flags: unix.PERF_AUX_FLAG_COLLISION}, &perfrecord.Exit{Time: 9, PID: pid, TID: pid})
	visit := program.Steps[2]
	load := fakekernel.SPERecord{
		Kind: fakekernel.SPELoad, PC: visit.IP, Addr: visit.Addr, Latency: 250, Source: 0xe, Timestamp: fakekernel.TimerCount(5),
		Events: fakekernel.SPERetired | fakekernel.SPEL1Refill,
	}
	data.AddTrace(0, pid, load.AppendTo(load.AppendTo(nil)))
	dir := t.TempDir()
	e2e.PutFile(t, filepath.Join(dir, "perf.data"), data.File())

	r := e2e.Imported(t, dir)
	chaseLines(t, r, map[string]int64{"visit": 250}, "-mean")
	byTextLabel(t, r, "L1_MISS", "data", map[string]int64{"visits": 2 * 4096})
	byTextLabel(t, r, "L1_MISS", "source", map[string]int64{"DRAM": 2 * 4096})
	e2e.Contains(t, findingOf(r, "spe-collisions"), "perf record -c 16384")
}
