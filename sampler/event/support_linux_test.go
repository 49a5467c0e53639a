package event_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func probed(t *testing.T, tree fstest.MapFS, cpu fakekernel.CPU) *event.Machine {
	m := describe(t, tree)
	m.Probe(perfsys.With(t.Context(), &fakekernel.Kernel{CPU: cpu, Paranoid: 2}))
	return m
}

func listed(m *event.Machine, name string) event.Entry {
	entries := m.List()
	return entries[slices.IndexFunc(entries, func(e event.Entry) bool { return e.Name == name })]
}

func TestCoreTypeWithoutAGenericEvent(t *testing.T) {
	m := probed(t, fakemachine.UnknownHybrid(), fakekernel.LunarLake())
	p := plan(t, m, "L1_MISS")
	equal(t, "attrs", fmt.Sprint(layout(p), p.Events[0].Lacking), "0x400010000[{atom [2 3]}]")
	contains(t, notes(p, "stand-in"), "L1-dcache-load-misses")
	equal(t, "listed on", fmt.Sprint(listed(m, "L1_MISS").CoreTypes), "[core]")
	refused(t, m, "cpu_atom/L1_MISS/", "no code for L1-dcache-load-misses", "--events")
	refused(t, m, "NO_SUCH_THING_AT_ALL", "cpu_core/r08d1/")
	contains(t, notes(plan(t, m, "r08d1"), "core-type"), "another event on each")
}

func TestKernelOlderThanItsCPU(t *testing.T) {
	const graniteRapids, meteorLake = 0xad, 0xaa
	server := describe(t, fakemachine.OnOlderKernel(graniteRapids))
	equal(t, "a plain event", layout(plan(t, server, "L1_MISS")), "0x8d1")
	for _, name := range []string{"LOAD_LATENCY", "FRONTEND_RETIRED.L1I_MISS", "LLC-load-misses", "cpu/event=0x2a,umask=1,config1=1/"} {
		refused(t, server, name, "Linux 6.1.0 is older than graniterapids")
	}
	equal(t, "LOAD_LATENCY is available", listed(server, "LOAD_LATENCY").Available, false)

	hybrid := describe(t, fakemachine.OnOlderKernel(meteorLake))
	refused(t, hybrid, "L1_MISS", "types of core")
	equal(t, "events with one code on both types", layout(plan(t, hybrid, "LOADS,BRANCH_MISS,L2_HIT")), "0x81d0 | 0xc5 | 0x2d1")

	refused(t, probed(t, fakemachine.NovaLake(), fakekernel.NovaLake(false)), "cpu_core/L3_MISS/", "ignore this event's second register")
	equal(t, "once it has that register", layout(plan(t, probed(t, fakemachine.NovaLake(), fakekernel.NovaLake(true)), "cpu_core/L3_MISS/")), "0x1d6")
}

func TestWhatAHypervisorHides(t *testing.T) {
	for _, listsSlots := range []bool{false, true} {
		refused(t, probed(t, fakemachine.IceLakeGuest(listsSlots), fakekernel.IceLakeGuest()), "TOPDOWN.SLOTS", "TOPDOWN.SLOTS_P")
	}

	narrow := fakemachine.LunarLake()
	equal(t, "a wide unit mask", layout(plan(t, describe(t, narrow), "cpu_core/L1_HIT/")), "0x100000001d1")
	fakemachine.Set(narrow, fakemachine.Devices, "cpu_core/format/umask", "config:8-15")
	refused(t, describe(t, narrow), "cpu_core/L1_HIT/", "second byte")

	graviton := probed(t, fakemachine.FilteredGraviton(), fakekernel.FilteredGraviton())
	equal(t, "the events that sysfs vouches for", layout(plan(t, graviton, "L1_MISS,L2_MISS")), "0x3 | 0x17")
	contains(t, notes(plan(t, graviton, "LOADS"), "always-zero"), "hides some", "LD_SPEC")
	refused(t, graviton, "BUS_ACCESS", "hypervisor hides")
	refused(t, graviton, "L3_MISS", "no code for LLC-load-misses")
}

func TestTablesWithoutThePEBSField(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "cache.json"), `[
		{"EventName": "MEM_LOAD_RETIRED.L1_MISS", "EventCode": "0xd1", "UMask": "0x8", "Data_LA": "1"},
		{"EventName": "BR_MISP_RETIRED.ALL_BRANCHES", "EventCode": "0xc5"},
		{"EventName": "UOPS_RETIRED.SLOTS", "EventCode": "0xc2", "UMask": "0x2"},
		{"EventName": "NEWER.REGISTER", "EventCode": "0x1", "MSRIndex": "0x123", "MSRValue": "1"}]`)
	for _, id := range []string{"sapphirerapids", "lunarlake", "GenuineIntel-19-FE"} {
		m := cpu(t, id)
		if err := m.LoadEvents(file); err != nil {
			t.Fatal(err)
		}
		p := plan(t, m, "MEM_LOAD_RETIRED.L1_MISS,UOPS_RETIRED.SLOTS,BRANCH_MISS")
		equal(t, id, fmt.Sprint(p.Events[0].Attrs, p.Attrs[0].Precise, p.Attrs[0].Ops, p.Attrs[1].Precise, p.Attrs[2].Precise), fmt.Sprint("[0] 2 ", record.OpMemory, " 0 2"))
		refused(t, m, "NEWER.REGISTER", "MSRIndex")
	}
}

func TestAppleNeedsExcludeGuest(t *testing.T) {
	p := plan(t, describe(t, fakemachine.AppleM1()), "cycles,page-faults")
	equal(t, "attrs", fmt.Sprint(p.Attrs[0].CoreType, p.Attrs[0].ExcludeGuest, p.Attrs[1].ExcludeGuest, p.Attrs[2].ExcludeGuest), "firestormtrue true false")
	equal(t, "by its id", plan(t, cpu(t, "0x611f0231"), "cycles").Attrs[0].ExcludeGuest, true)
}

// Code that waits for memory runs 40 million ops a second, and code that does not up to 12 billion.
func TestIBSPeriodSuitsSlowAndFastCode(t *testing.T) {
	period := plan(t, cpu(t, "amdzen4"), "LOAD_LATENCY").Attrs[0].Period
	if period%16 != 0 || 40e6/period < 300 || 12e9/period > 100_000 {
		t.Errorf("the default period is %d ops", period)
	}
}
