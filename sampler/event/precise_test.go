package event_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestHaswellL1Miss(t *testing.T) {
	for _, name := range []string{"L1_MISS", "l1_miss", "MEM_LOAD_UOPS_RETIRED.L1_MISS", "MEM_LOAD_UOPS_RETIRED.L1_MISS_PS", "mem_load_uops_retired_l1_miss"} {
		p := plan(t, cpu(t, "haswellx"), name+":sa=2000")
		a := p.Attrs[0]
		equal(t, name, fmt.Sprintf("%s %d %#x %d %d %d", a.Event, a.Type, a.Config, a.Period, a.Precise, a.MinPrecise), "MEM_LOAD_UOPS_RETIRED.L1_MISS 4 0x8d1 2000 2 0")
		equal(t, "sample type", p.Events[0].Name, strings.ToUpper(name))
		equal(t, "data addresses", a.Ops, record.OpMemory)
	}
}

// The codes are those of the vendors' tables.
func TestAliasesByGeneration(t *testing.T) {
	const list = "L1_MISS,L3_MISS,LOADS,DTLB_MISS,BRANCH_MISS"
	for name, want := range map[string]string{
		"sandybridge":      "0x10000 0x2d4p 0x81d0p 0x11d0p 0x4c5p",
		"ivytown":          "0x8d1p 0x20d1p 0x81d0p 0x11d0p 0x4c5p",
		"skylakex":         "0x8d1p 0x20d1p 0x81d0p 0x11d0p 0x4c5p",
		"sapphirerapids":   "0x8d1p 0x20d1p 0x81d0p 0x11d0p 0xc5p",
		"snowridgex":       "0x8d1p 0x80d1p 0x81d0p 0x11d0p 0xc5p",
		"sierraforest":     "0x40d1p 0x10002 0x81d0p 0x10003 0xc5p",
		"alderlaken":       "0x8d1p 0x80d1p 0x81d0p 0x11d0p 0xc5p",
		"clearwaterforest": "0x40d1p 0xffd3p 0x81d0p 0x11d0p 0xc5p",
		// Each alias on the big cores, then on the small ones.
		"lunarlake":   "0x8d1p 0x40d1p 0x20d1p 0x80d1p 0x81d0p 0x81d0p 0x11d0p 0x11d0p 0xc5p 0xc5p",
		"arrowlake":   "0x8d1p 0x40d1p 0x20d1p 0xa00010002 0x81d0p 0x81d0p 0x11d0p 0x11d0p 0xc5p 0xc5p",
		"pantherlake": "0x8d1p 0x40d1p 0x20d1p 0xffd3p 0x81d0p 0x81d0p 0x11d0p 0x11d0p 0xc5p 0xc5p",
		"novalake":    "0x10d1p 0x1d6p 0xa00010002 0x81d0p 0xa00000000 0x11d0p 0xa00010003 0xc5p 0xc5p",
		"amdzen6":     "0xdf43 0xdc43 0x129 0xf045 0xc3",
		"neoverse-n3": "0x3 0x37 0x70 0x34 0x22",
		"neoverse-v3": "0x42 0x37 0x70 0x34 0x22",
		"amdzen2":     "0x5b43 0x5843 0x129 0xf045 0xc3",
		"amdzen4":     "0xff43 0xdc43 0x129 0xf045 0xc3",
		"neoverse-v1": "0x42 0x37 0x70 0x34 0x22",
	} {
		var got []string
		for _, a := range plan(t, cpu(t, name), list).Attrs {
			got = append(got, fmt.Sprintf("%#x%s", a.Config, strings.Repeat("p", a.Precise/2)))
		}
		equal(t, name, strings.Join(got, " "), want)
	}
	contains(t, notes(plan(t, cpu(t, "sandybridge"), "L1_MISS"), "stand-in"), "L1D.REPLACEMENT")
	refused(t, cpu(t, "sandybridge"), "L2_MISS", "closest is L3_HIT")
}

// Whatever list offers can be planned under that name, sampled or counted.
func TestEveryListedEventPlans(t *testing.T) {
	for _, model := range catalog.CPUs() {
		m := cpu(t, model.ID)
		equal(t, "the model of "+model.ID, m.Name, model.Name)
		for _, entry := range m.List() {
			if !entry.Available {
				continue
			}
			specs := parse(t, entry.Name)
			if entry.Kind == "alias" && entry.Precise {
				specs[0].Precise = 1
			}
			if _, err := m.Plan(specs); err != nil {
				if _, countErr := m.PlanCounting(specs); countErr != nil || entry.Kind != "pmu" {
					t.Errorf("%s: %v", m.Name, err)
				}
			}
		}
	}
}

func TestPreciseLevels(t *testing.T) {
	for spec, want := range map[string]string{"L1_MISS": "2 0", "L1_MISS:p": "2 1", "L1_MISS:pp": "2 2", "L1_MISS:ppp": "3 3", "cycles": "0 0", "L1_MISS:cmask=1": "0 0"} {
		a := plan(t, cpu(t, "skylake"), spec).Attrs[0]
		equal(t, spec, fmt.Sprint(a.Precise, a.MinPrecise), want)
	}
	refused(t, cpu(t, "sandybridge"), "LOADS:ppp", "use pp")

	tree := fakemachine.HaswellX()
	fakemachine.Set(tree, fakemachine.Devices, "cpu/caps/max_precise", "0")
	virtual := describe(t, tree)
	p := plan(t, virtual, "L1_MISS,BRANCH_MISS")
	equal(t, "without PEBS", fmt.Sprint(layout(p), " ", p.Attrs[0].Precise), "0x8d1 | 0xc5 0")
	contains(t, notes(p, "not-precise"), "no PEBS", "L1_MISS")
	refused(t, virtual, "L1_MISS:p", "leave out p")
	refused(t, virtual, "LOAD_LATENCY", "needs PEBS")
}

// KVM has no MSR_PEBS_FRONTEND, so x86_pmu_extra_regs refuses the FRONTEND_RETIRED events.
func TestFetchAliasesNeedNoSecondRegisterWithoutPEBS(t *testing.T) {
	const list = "ITLB_MISS,ICACHE_MISS"
	tree := fakemachine.SapphireRapids()
	equal(t, "with PEBS", plan(t, describe(t, tree), list).Attrs[0].Event, "FRONTEND_RETIRED.ITLB_MISS")
	fakemachine.Set(tree, fakemachine.Devices, "cpu/caps/max_precise", "0")
	virtual := describe(t, tree)
	for _, p := range []*event.Plan{plan(t, virtual, list), count(t, virtual, list)} {
		equal(t, "without", layout(p), "0x10004 | 0x10001")
		contains(t, notes(p, "stand-in"), "iTLB-load-misses", "L1-icache-load-misses")
	}
}

func TestAMDWithoutIBS(t *testing.T) {
	tree := fakemachine.Zen4(false)
	maps.DeleteFunc(tree, func(name string, _ *fstest.MapFile) bool { return strings.Contains(name, "ibs_") })
	virtual := describe(t, tree)
	p := plan(t, virtual, "cycles,L1_MISS:sa=2000")
	equal(t, "attrs", fmt.Sprint(layout(p), " ", p.Attrs[0].Precise+p.Attrs[1].Precise, notes(p, "not-precise")), "0x0 | 0xff43 0")
	for _, spec := range []string{"L1_MISS:p", "cycles:pp", "LOAD_LATENCY", "L1_HIT", "ibs_op"} {
		refused(t, virtual, spec, "has no IBS")
	}
	refused(t, virtual, "LOAD_LATENCY", "closest is L1_MISS")
}

func TestThresholdsShareOneAttr(t *testing.T) {
	m := cpu(t, "ivytown")
	p := plan(t, m, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64:sa=2000,LOAD_LATENCY_GT_32,LOAD_LATENCY:ldlat=100")
	a := p.Attrs[0]
	equal(t, "attr", fmt.Sprintf("%s %d %d %d", layout(p), a.Config1, a.Period, a.MinPrecise), "0x1cd 32 2000 1")
	for i, want := range []uint64{64, 0, 100} {
		equal(t, p.Events[i].Name, fmt.Sprint(p.Events[i].LatencyAbove, p.Events[i].Latency), fmt.Sprint(want, true))
	}
	refused(t, m, "LOAD_LATENCY_GT_32:sa=2000,LOAD_LATENCY_GT_64:sa=100", "same period")
	refused(t, m, "LOAD_LATENCY_GT_32,LOAD_LATENCY_GT_64:k", "same u and k")
	refused(t, m, "LOAD_LATENCY:ldlat=2", "from 3")
	refused(t, m, "LOAD_LATENCY_GT_65536", "to 65535")
}

func TestLatencyIsExplainedOnce(t *testing.T) {
	for name, says := range map[string]string{"alderlake": "over 64 and over 32 cycles", "amdzen4": "only the loads that miss"} {
		note := notes(plan(t, cpu(t, name), "LOAD_LATENCY_GT_64,LOAD_LATENCY_GT_32"), "load-latency")
		contains(t, note, "LOAD_LATENCY_GT_64, LOAD_LATENCY_GT_32: ", says)
		equal(t, "further notes", strings.Count(note, "\n"), 0)
	}
}

func TestEventsThatCountLessThanTheySeemTo(t *testing.T) {
	contains(t, notes(plan(t, cpu(t, "haswellx"), "OFFCORE_RESPONSE"), "offcore"), "stays 0")
	equal(t, "with a request", notes(plan(t, cpu(t, "haswellx"), "cpu/OFFCORE_RESPONSE,offcore_rsp=0x10001/"), "offcore"), "")
	contains(t, notes(plan(t, cpu(t, "amdzen4"), "ibs_fetch/l3missonly=1/"), "ibs-filtered"), "level 3")
	equal(t, "unfiltered", notes(plan(t, cpu(t, "amdzen4"), "ibs_op"), "ibs-filtered"), "")
}

func TestLatencyLeader(t *testing.T) {
	for name, want := range map[string]string{
		"icelakex": "0x1cd", "sapphirerapids": "aux 0x8203 0x1cd", "alderlake": "aux 0x8203 0x1cd | 0x5d0",
		"meteorlake": "0x1cd | 0x5d0", "graniterapids": "0x1cd", "nehalemep": "0x100b",
	} {
		equal(t, name, layout(plan(t, cpu(t, name), "LOAD_LATENCY")), want)
	}
	p := plan(t, describe(t, fakemachine.SapphireRapids()), "page-faults,cpu/mem-loads,ldlat=50/")
	equal(t, "from sysfs", fmt.Sprint(layout(p), p.Events[1].Attrs, p.Attrs[1].Period, p.Attrs[2].Config1), "0x2 | aux 0x8203 0x1cd[2] 0 50")
	refused(t, cpu(t, "sapphirerapids"), "LOAD_LATENCY:ppp", "counter 0")
}

func TestSandyBridgeLatencyIsAlone(t *testing.T) {
	m := cpu(t, "sandybridge")
	equal(t, "precision of LOADS", plan(t, m, "LOADS,LOAD_LATENCY").Attrs[0].Precise, 0)
	refused(t, m, "LOADS:p,LOAD_LATENCY", "two runs")
}

func TestIBS(t *testing.T) {
	m := describe(t, fakemachine.Zen4(false))
	p := plan(t, m, "L1_MISS:p:ops=100003,BRANCH_MISS:p,LOAD_LATENCY_GT_200,ITLB_MISS:p")
	op, fetch := p.Attrs[0], p.Attrs[1]
	equal(t, "attrs", fmt.Sprint(layout(p), " ", op.Type, fetch.Type, op.Period, op.Ops, fetch.Ops), "0x80000 | 0x0 13 12 100000 2 3")
	for i, want := range []record.Outcome{record.L1Miss, record.BranchMiss, record.Load | record.Timed, record.ITLBMiss} {
		equal(t, p.Events[i].Name, p.Events[i].Only, want)
	}
	equal(t, "threshold", p.Events[2].LatencyAbove, 200)
	contains(t, notes(p, "period"), "100,000")
	equal(t, "filter", fmt.Sprint(op.FilterLater, op.Config2), "true 0")
	contains(t, op.Refused, "perf_event_paranoid=1", "L1_MISS, on a core counter")

	filtered := plan(t, describe(t, fakemachine.Zen4(true)), "L1_MISS:p").Attrs[0]
	equal(t, "with swfilt", fmt.Sprint(filtered.FilterLater, filtered.Config2, filtered.Refused), "false 1")

	counter := plan(t, m, "L1_MISS:sa=2000")
	equal(t, "without p", fmt.Sprint(counter.Attrs[0].PMU, counter.Attrs[0].Period), "cpu2000")
	contains(t, notes(counter, "not-precise"), "L1_MISS:p")
	equal(t, "precise cycles", layout(plan(t, m, "cycles:pp:sa=1600")), "0x0")

	for list, want := range map[string]string{
		"L1_MISS:p:sa=2000": "ops=N", "LOAD_LATENCY:sa=2000": "ops=N", "ibs_op:sa=1000": "sa=992", "ibs_op:ops=143": "144",
		"L1_MISS:ops=160,LOADS:ops=320": "same period", "L1_HIT": "L1_HIT:p", "ex_ret_near_ret:p": "only IBS", "L1_MISS:p:inv": "IBS has no",
	} {
		refused(t, m, list, want)
	}
	refused(t, cpu(t, "amdzen3"), "ICACHE_MISS:p", "erratum 1238")
	refused(t, cpu(t, "haswellx"), "ibs_op", "AMD")
}

func TestIBSStreamIsDecoded(t *testing.T) {
	p := plan(t, cpu(t, "amdzen4"), "ibs_op:ops=4096,L1_MISS:p")
	var names []string
	for _, e := range p.Events {
		names = append(names, e.Name)
	}
	equal(t, "events", strings.Join(names, " "), "ibs_op L1_MISS BRANCHES BRANCH_MISS LOADS STORES L1_HIT L2_HIT L2_MISS L3_HIT L3_MISS DTLB_MISS LOAD_LATENCY")
	equal(t, "attrs", fmt.Sprint(layout(p), " ", p.Attrs[0].Period), "0x80000 4096")
}
