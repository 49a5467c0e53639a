package event_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/event"
)

func TestDescribe(t *testing.T) {
	for want, tree := range map[string]fstest.MapFS{
		"GenuineIntel-6-3F-2 haswellx amd64 true true true 0 []":                           fakemachine.HaswellX(),
		"GenuineIntel-6-97-2 alderlake amd64 true true true 0 [{core [0 1]} {atom [2 3]}]": fakemachine.AlderLake(),
		"AuthenticAMD-25-1-1 amdzen3 amd64 true false false 0 []":                          fakemachine.NoPMU(),
		"0x00000000410fd492 neoverse-n2-v2 arm64 false false true 5 []":                    fakemachine.Arm64(),
	} {
		m := describe(t, tree)
		equal(t, "machine", strings.TrimSpace(fmt.Sprintln(m.CPU, m.Name, m.Arch, m.SMT, m.Watchdog, m.HasCounters(), m.Slots, m.CoreTypes())), want)
	}
	if _, err := event.Describe(fstest.MapFS{}); err == nil {
		t.Error("a machine without sysfs was described")
	}
}

func TestForCPU(t *testing.T) {
	for id, want := range map[string]string{
		"HaswellX": "haswellx", "genuineintel-6-3f": "haswellx", "GenuineIntel,6,63,2": "haswellx", "GenuineIntel-6-55-4": "skylakex",
		"GenuineIntel-6-55-B": "cascadelakex", "AuthenticAMD-25-21-0": "amdzen3", "AuthenticAMD-25-61": "amdzen4", "AuthenticAMD-16-A": "k10",
		"0x413fd0c1": "neoverse-n1", "Sapphire Rapids": "sapphirerapids", "neoverse-v2": "neoverse-n2-v2", "GenuineIntel-6-FF": "", "": "",
	} {
		equal(t, id, cpu(t, id).Name, want)
	}
	for id, want := range map[string]string{"haswelx": "did you mean haswell", "GenuineIntel-6-55": "skylakex and cascadelakex"} {
		_, err := event.ForCPU(id, false)
		contains(t, fmt.Sprint(err), want)
	}
}

// The numbers are those of the kernel's perf_event.h and hw_breakpoint.h.
func TestKernelDefinedEvents(t *testing.T) {
	m := describe(t, fakemachine.WithTracepoints(fakemachine.HaswellX()))
	for spec, want := range map[string]string{
		"Page_Faults:sa=100":           "page-faults count type=1 0x2 0x0 0 user=true kernel=false",
		"CS":                           "context-switches count type=1 0x3 0x0 0 user=true kernel=true",
		"task-clock:k":                 "task-clock:k nanoseconds type=1 0x1 0x0 0 user=false kernel=true",
		"cpu-cycles:ku:freq=99":        "cycles:uk count type=0 0x0 0x0 0 user=true kernel=true",
		"instructions:name=work":       "work count type=0 0x1 0x0 0 user=true kernel=false",
		"dtlb-store-misses":            "dTLB-store-misses count type=3 0x10103 0x0 0 user=true kernel=false",
		"R08D1":                        "r08d1 count type=4 0x8d1 0x0 0 user=true kernel=false",
		"cpu/event=0xd1,umask=8/":      "cpu/event=0xd1,umask=8/ count type=4 0x8d1 0x0 0 user=true kernel=false",
		"cycles:cmask=2:inv":           "cycles:cmask=2:inv count type=4 0x280003c 0x0 0 user=true kernel=false",
		"cpu/uops_issued.any,edge/":    "cpu/UOPS_ISSUED.ANY,edge/ count type=4 0x4010e 0x0 0 user=true kernel=false",
		"mem:0x1000/2:W":               "mem:0x1000/2:w count type=5 0x0 0x1000 2 user=true kernel=false",
		"SYSCALLS:sys_enter_READ:sa=1": "syscalls:sys_enter_read count type=2 0x2c0 0x0 0 user=true kernel=true",
	} {
		p := plan(t, m, spec)
		e, a := p.Events[0], p.Attrs[0]
		equal(t, spec, fmt.Sprintf("%s %s type=%d %#x %#x %d user=%t kernel=%t", e.Name, e.Unit, a.Type, a.Config, a.Config1, a.BreakpointType, a.User, a.Kernel), want)
	}
	equal(t, "AMD's wide event field", plan(t, describe(t, fakemachine.Zen4(false)), "cpu/event=0x1a0,umask=0x1e/").Attrs[0].Config, 0x100001ea0)
}

func TestDefaultEvent(t *testing.T) {
	for want, tree := range map[string]fstest.MapFS{"cycles": fakemachine.Arm64(), "cpu-clock": fakemachine.NoPMU()} {
		p, err := describe(t, tree).Plan(nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "default event", p.Events[0].Name, want)
		contains(t, notes(p, "default-event"), want)
	}
}

func TestDefaultPeriodsArePrime(t *testing.T) {
	for _, name := range []string{"haswellx", "amdzen4", "neoverse-n1"} {
		m := cpu(t, name)
		for _, entry := range m.List() {
			p, err := m.Plan(parse(t, entry.Name))
			if err == nil && !p.Attrs[0].Wait && !strings.HasPrefix(p.Attrs[0].PMU, "ibs") && p.Attrs[0].PMU != "arm_spe_0" && !new(big.Int).SetUint64(p.Attrs[0].Period).ProbablyPrime(1) {
				t.Errorf("%s on %s has the period %d", entry.Name, name, p.Attrs[0].Period)
			}
		}
	}
}

func TestNoCounters(t *testing.T) {
	m := describe(t, fakemachine.NoPMU())
	for _, list := range []string{"cycles", "L1_MISS:p", "L1_HIT", "LOAD_LATENCY", "r76", "cpu/event=1/", "ex_ret_ops", "LLC-loads", "ibs_op", "page-faults,cycles,L2_MISS"} {
		if _, err := m.Plan(parse(t, list)); !errors.Is(err, event.ErrNoCounters) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want ErrNoCounters once", list, err)
		}
	}
	plan(t, m, "page-faults,cpu-clock,mem:0x10")
}

func TestRefusals(t *testing.T) {
	tree := fakemachine.WithTracepoints(fakemachine.HaswellX())
	fakemachine.Set(tree, "proc/sys/kernel/", "perf_event_max_sample_rate", "5000")
	m := describe(t, tree)
	for list, want := range map[string]string{
		"page-fualts":                      "did you mean page-faults",
		"cycles:foo":                       `unknown modifier "foo"`,
		"faults,PAGE-FAULTS:sa=3":          "page-faults is given twice",
		"cycles:name=samples":              "keeps that name",
		"cpu-clock:sa=9999":                "sa=10000 or more",
		"cycles:freq=5001":                 "freq=5000 or less",
		"cycles:sa=31":                     "sa=32 or more",
		"INSTRUCTIONS:sa=100":              "sa=128 or more",
		"cs:u":                             "always be 0",
		"page-faults:p":                    "hardware event",
		"page-faults:inv":                  "core events",
		"cycles:ops=4096":                  "IBS",
		"L1_MISS:ldlat=9":                  "LOAD_LATENCY",
		"UOPS_ISSUED.ANY:p":                "no PEBS",
		"LLC-loads:cmask=1":                "generic",
		"stalled-cycles-backend":           "maps this generic event to nothing",
		"cpu/event=0x100/":                 "the most is 0xff",
		"cpu/evnt=1/":                      "did you mean event",
		"cpu//":                            "between the slashes",
		"cpo/event=1/":                     "did you mean cpu",
		"energy-pkg":                       "hwprof stat",
		"mem:0xq":                          "mem:0xADDRESS",
		"mem:0x1001/8":                     "watch 0x1000",
		"mem:0x1000/3":                     "1, 2, 4 or 8",
		"mem:0x1000:r":                     "use rw",
		"mem:0x1000:wx":                    "code and data",
		"mem:4,mem:8,mem:12,mem:16,mem:20": "4 debug registers",
		"sched:sched_swich":                "did you mean sched:sched_switch",
		"sched:enable":                     "unknown tracepoint",
		"..:..":                            "unknown tracepoint",
	} {
		refused(t, m, list, want)
	}
	plan(t, m, "cycles:sa=32,cycles:k,cycles:name=again:freq=5000")
	contains(t, notes(plan(t, m, "cpu-clock:sa=10000"), "period"), "throttled")
	refused(t, cpu(t, "broadwell"), "INST_RETIRED.PREC_DIST:sa=1000", "sa=960")
	refused(t, cpu(t, "skylake"), "cycles:sa=1", "sa=2 or more")
	refused(t, cpu(t, "sapphirerapids"), "L1_MISS:ppp:sa=127", "sa=128")
}

// closedFS refuses tracefs, as it does an ordinary user.
type closedFS struct{ fs.FS }

func (c closedFS) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name, "sys/kernel/tracing/") {
		return nil, fs.ErrPermission
	}
	return c.FS.Open(name)
}

func TestTracefsOutOfReach(t *testing.T) {
	refused(t, describe(t, fakemachine.NoPMU()), "sched:sched_switch", "mount -t tracefs")
	refused(t, describe(t, closedFS{fakemachine.NoPMU()}), "sched:sched_switch", "may not read", "root")
}

func TestCountingSysfsEvents(t *testing.T) {
	p := count(t, describe(t, fakemachine.HaswellX()), "power/energy-pkg/,imc/cas_count_read/,L1_MISS:sa=2000:pp")
	energy, l1 := p.Attrs[0], p.Attrs[3]
	equal(t, "energy", fmt.Sprint(p.Events[0].Unit, energy.Type, energy.Config, energy.Scale*(1<<32), energy.SystemWide, energy.CPUs, energy.Kernel), "Joules9 2 1 true [0] true")
	equal(t, "memory controllers", fmt.Sprint(p.Events[1].Attrs, p.Attrs[1].Type, p.Attrs[2].Type, p.Attrs[2].Config), "[1 2] 20 21 772")
	equal(t, "period and precision", l1.Period+uint64(l1.Precise), 0)
}

func TestSlotMetricsFollowSlots(t *testing.T) {
	m := describe(t, fakemachine.SapphireRapids())
	for list, want := range map[string]string{
		"topdown-retiring,cycles,topdown-be-bound":        "0x0 | aux 0x400 0x8000 0x8300",
		"topdown-retiring,TOPDOWN.SLOTS,topdown-be-bound": "0x400 0x8000 0x8300",
	} {
		p := count(t, m, list)
		equal(t, list, layout(p), want)
		for _, e := range p.Events {
			equal(t, "the attr of "+e.Name, p.Attrs[e.Attrs[0]].Name, e.Name)
		}
	}
	refused(t, m, "topdown-retiring", "counted but not sampled")
}

// layout shows the configs of a plan, with bars between its groups.
func layout(p *event.Plan) string {
	var words []string
	for i, a := range p.Attrs {
		if !a.Follows && i > 0 {
			words = append(words, "|")
		}
		if a.Auxiliary {
			words = append(words, "aux")
		}
		words = append(words, fmt.Sprintf("%#x", a.Config))
	}
	return strings.Join(words, " ")
}

func TestHybrid(t *testing.T) {
	m := describe(t, fakemachine.AlderLake())
	p := plan(t, m, "cycles,L2_HIT,MEM_LOAD_RETIRED.L1_MISS,cpu_atom/LOADS/")
	equal(t, "attrs", layout(p), "0x400000000 | 0x800000000 | 0x2d1 | 0x2d1 | 0x8d1 | 0x81d0")
	atom := p.Attrs[3]
	equal(t, "the small cores' L2_HIT", fmt.Sprint(atom.Type, atom.CPUs, atom.CoreType, p.Events[1].Attrs), "8 [2 3]atom[2 3]")
	equal(t, "lacking", fmt.Sprint(p.Events[1].Lacking, p.Events[2].Lacking), "[] [{atom [2 3]}]")
	misses := plan(t, m, "L3_MISS").Attrs // the two tables suggest different SAVs
	equal(t, "the small cores' SAV", misses[1].Period, misses[0].Period)
	contains(t, notes(p, "core-type"), "L1_MISS", "atom")
	refused(t, m, "cpu_atom/MEM_LOAD_RETIRED.L1_MISS/", "cpu_atom has no event")
}

func TestArm(t *testing.T) {
	m := describe(t, fakemachine.Arm64())
	p := plan(t, m, "L1_MISS,op_retired")
	equal(t, "attrs", fmt.Sprint(layout(p), " ", p.Attrs[0].Type, p.Attrs[0].Precise), "0x42 | 0x3a 7 0")
	refused(t, m, "cycles:p", "no event of Arm's counters is precise")
	refused(t, m, "L3D_CACHE_REFILL", "does not implement", "always be 0")
	refused(t, m, "LOAD_LATENCY", "closest is L1_MISS")
	refused(t, m, "CPU_CYCLES:cmask=1", "x86")
}

// Arm's driver lacks PERF_PMU_CAP_EXTENDED_HW_TYPE before Linux 6.6.
func TestArmCoreTypesTakeGenericEventsByCPU(t *testing.T) {
	tree := fakemachine.Arm64()
	fakemachine.Set(tree, fakemachine.Devices, "armv8_pmuv3_0/cpus", "0-1", "armv8_pmuv3_1/cpus", "2-3", "armv8_pmuv3_1/type", "8")
	p := plan(t, describe(t, tree), "instructions")
	equal(t, "attrs", fmt.Sprint(layout(p), " ", p.Attrs[0].CPUs, p.Attrs[1].CPUs), "0x1 | 0x1 [0 1] [2 3]")
}

func TestArmAliasFromSysfs(t *testing.T) {
	for _, midr := range []string{"0x00000000410fd034", "0x00000000410fdff0"} { // Cortex-A53, and no known design
		tree := fakemachine.Arm64()
		fakemachine.Set(tree, "sys/devices/system/cpu/cpu0/", "regs/identification/midr_el1", midr)
		p := plan(t, describe(t, tree), "L2_MISS")
		equal(t, "L2_MISS on "+midr, layout(p), "0x17")
		contains(t, notes(p, "stand-in"), "lines refilled")
	}
}

func TestUnknownCPUUsesGenericEvents(t *testing.T) {
	p := plan(t, cpu(t, "GenuineIntel-6-FF"), "L1_MISS,LLC_MISS,DTLB_MISS,BRANCH_MISS,CYCLES,INSTRUCTIONS")
	equal(t, "configs", layout(p), "0x10000 | 0x10002 | 0x10003 | 0x5 | 0x0 | 0x1")
	if slices.ContainsFunc(p.Attrs[:3], func(a event.Attr) bool { return a.Type != 3 }) {
		t.Errorf("not cache events: %+v", p.Attrs)
	}
	contains(t, notes(p, "stand-in"), "L1_MISS is measured as L1-dcache-load-misses")
}
