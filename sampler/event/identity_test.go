package event_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

func TestIdentify(t *testing.T) {
	for _, test := range []struct{ cpu, spellings, event, alias, notAlias string }{
		{"haswellx", "L2_MISS r10d1:u MEM_LOAD_UOPS_RETIRED.L2_MISS_PS MEM_LOAD_UOPS_RETIRED_L2_MISS:PMC0 cpu/event=0xd1,umask=0x10/uppH", "MEM_LOAD_UOPS_RETIRED.L2_MISS", "L2_MISS", "L1_MISS"},
		{"haswellx", "cycles CYCLES cpu-cycles:Pu CPU_CLK_UNHALTED_CORE r3c", "CPU_CLK_UNHALTED.THREAD", "CYCLES", "REF_CYCLES"},
		{"haswellx", "INST_RETIRED.PREC_DIST", "INST_RETIRED.PREC_DIST", "INST_RETIRED.ANY", "CYCLES"},
		{"haswellx", "L1-dcache-load-misses", "L1D.REPLACEMENT", "L1-dcache-load-misses", "L1_MISS"},
		{"haswellx", "LLC-load-misses", "LLC-load-misses", "LLC-load-miss", "LLC-loads"},
		{"haswellx", "UOPS_RETIRED.STALL_CYCLES r18001c2", "UOPS_RETIRED.STALL_CYCLES", "UOPS_RETIRED.ALL:cmask=1:inv", "UOPS_RETIRED.ALL"},
		{"ivytown", "LOAD_LATENCY_GT_64 LOAD_LATENCY:ldlat=64 cpu/mem-loads,ldlat=64/P", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64", "LOAD_LATENCY_GT_64", "LOAD_LATENCY_GT_32"},
		{"icelake", "TOPDOWN.SLOTS TOPDOWN_SLOTS", "TOPDOWN.SLOTS", "slots", "topdown-retiring"},
		{"k10", "DISPATCH_STALLS_ROB_FULL rd5", "DISPATCH_STALL_FOR_REORDER_BUFFER_FULL", "DISPATCH_STALLS_ROB_FULL", "DISPATCH_STALLS"},
		{"k10", "INSTRUCTIONS_RETIRED instructions", "RETIRED_INSTRUCTIONS", "INSTRUCTIONS", "CYCLES"},
		{"neoverse-n1", "cycles r11 cpu_cycles armv8_pmuv3_0/cpu_cycles/", "CPU_CYCLES", "CYCLES", "INSTRUCTIONS"},
		{"", "cycles:u CYCLES", "cycles", "cpu-cycles", "INSTRUCTIONS"},
		{"", "BRANCH_MISS branch-misses", "branch-misses", "BRANCH_MISS", "BRANCHES"},
		{"", "faults", "page-faults", "faults", "minor-faults"},
	} {
		m := cpu(t, test.cpu)
		for name := range strings.FieldsSeq(test.spellings) {
			id, err := m.Identify(name)
			if err != nil || id.Event != test.event || !slices.Contains(id.Aliases, test.alias) || slices.Contains(id.Aliases, test.notAlias) {
				t.Errorf("%s on %s: %+v, %v", name, test.cpu, id, err)
			}
		}
	}
}

func TestIdentityFacts(t *testing.T) {
	id, _ := cpu(t, "haswellx").Identify("r10d1:k")
	equal(t, "errata and scope", fmt.Sprint(id.Errata, id.Scope), "[HSD29 HSM30]k")
	id, _ = cpu(t, "alderlake").Identify("cpu_atom/cycles/u")
	equal(t, "core type", id.CoreType, "atom")
	id, _ = describe(t, fakemachine.NoPMU()).Identify("BRANCH_MISS")
	equal(t, "without counters", id.Event, "ex_ret_brn_misp")
	_, err := cpu(t, "knc").Identify("L2_RED_MISS")
	contains(t, fmt.Sprint(err), "L2_READ_MISS")
}
