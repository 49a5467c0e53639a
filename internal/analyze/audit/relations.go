package audit

import (
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/sampler/event"
)

// This file is the data: how events relate, and on which CPUs. A term lists
// the names that one quantity has on different CPUs, separated by '|'.

const (
	cycles          = "cycles|CPU_CLK_UNHALTED.THREAD|CPU_CLK_UNHALTED.THREAD_P|CPU_CLK_UNHALTED.CORE|ls_not_halted_cyc|CPU_CYCLES"
	referenceCycles = "ref-cycles|CPU_CLK_UNHALTED.REF_TSC"
	instructions    = "instructions|INST_RETIRED.ANY|INST_RETIRED.ANY_P|ex_ret_instr|INST_RETIRED"
	branches        = "branches|branch-instructions|BR_INST_RETIRED.ALL_BRANCHES|ex_ret_brn|BR_RETIRED"
	branchMisses    = "branch-misses|BRANCH_MISS|BR_MISP_RETIRED.ALL_BRANCHES|BR_MISP_RETIRED.ALL_BRANCHES_PEBS|ex_ret_brn_misp|BR_MIS_PRED_RETIRED"

	// Intel's retired loads. The portable aliases are left out: elsewhere they
	// stand for speculative events, which prefetches add to.
	loads  = "MEM_INST_RETIRED.ALL_LOADS|MEM_UOPS_RETIRED.ALL_LOADS"
	l1Hit  = "MEM_LOAD_RETIRED.L1_HIT|MEM_LOAD_UOPS_RETIRED.L1_HIT"
	l1Miss = "MEM_LOAD_RETIRED.L1_MISS|MEM_LOAD_UOPS_RETIRED.L1_MISS"
	fbHit  = "MEM_LOAD_RETIRED.FB_HIT|MEM_LOAD_UOPS_RETIRED.HIT_LFB"
	l2Hit  = "MEM_LOAD_RETIRED.L2_HIT|MEM_LOAD_UOPS_RETIRED.L2_HIT"
	l2Miss = "MEM_LOAD_RETIRED.L2_MISS|MEM_LOAD_UOPS_RETIRED.L2_MISS"
	l3Hit  = "MEM_LOAD_RETIRED.L3_HIT|MEM_LOAD_UOPS_RETIRED.L3_HIT|MEM_LOAD_UOPS_RETIRED.LLC_HIT"
	l3Miss = "MEM_LOAD_RETIRED.L3_MISS|MEM_LOAD_UOPS_RETIRED.L3_MISS|MEM_LOAD_UOPS_RETIRED.LLC_MISS"

	k10Stalls = "DISPATCH_STALLS"
)

var portable = map[string]string{
	"LOADS": "MEM_INST_RETIRED.ALL_LOADS", "FB_HIT": "MEM_LOAD_RETIRED.FB_HIT",
	"L1_HIT": "MEM_LOAD_RETIRED.L1_HIT", "L1_MISS": "MEM_LOAD_RETIRED.L1_MISS",
	"L2_HIT": "MEM_LOAD_RETIRED.L2_HIT", "L2_MISS": "MEM_LOAD_RETIRED.L2_MISS",
	"L3_HIT": "MEM_LOAD_RETIRED.L3_HIT", "L3_MISS": "MEM_LOAD_RETIRED.L3_MISS",
}

// cpus lists prefixes of catalog names, or of CPU ids. An empty list matches every machine.
type cpus []string

func (list cpus) match(m *event.Machine) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(prefix string) bool {
		return strings.HasPrefix(m.Name, prefix) || strings.HasPrefix(m.CPU, prefix)
	})
}

// A chain lists events of which each is a part of those before it.
type chain struct {
	cpus   cpus
	events []string
}

func within(events ...string) chain { return chain{events: events} }

var nested = slices.Concat([]chain{
	within(instructions, branches, branchMisses),
	within(loads, l1Miss, l2Miss, l3Miss,
		"MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM|MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM|MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM"),
	within(l3Miss, "MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM|MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM|MEM_LOAD_UOPS_LLC_MISS_RETIRED.REMOTE_DRAM"),
	within(loads, l1Hit),
	within(loads, fbHit),
	within(loads, l1Miss, l2Hit),
	within(loads, l1Miss, l2Miss, l3Hit),
	within(loads, "MEM_INST_RETIRED.STLB_MISS_LOADS|MEM_UOPS_RETIRED.STLB_MISS_LOADS|MEM_UOPS_RETIRED.DTLB_MISS_LOADS"),
	within(instructions, "MEM_INST_RETIRED.ALL_LOADS"),
	within(instructions, "MEM_INST_RETIRED.ALL_STORES"),
	within(latencyThresholds()...),
	within("UOPS_ISSUED.ANY", "UOPS_RETIRED.RETIRE_SLOTS").on("sandybridge", "jaketown", "ivy", "haswell", "broadwell", "skylake", "cascadelake"),
	within("L2_RQSTS.REFERENCES", "L2_RQSTS.MISS"),
	within("cache-references|LONGEST_LAT_CACHE.REFERENCE", "cache-misses|LONGEST_LAT_CACHE.MISS"),
	within("LLC-loads", "LLC-load-misses"),
	within("dTLB-loads", "dTLB-load-misses").on("GenuineIntel"),
	within("page-faults", "minor-faults"),
	within("page-faults", "major-faults"),

	within(cycles, "CYCLE_ACTIVITY.STALLS_TOTAL|CYCLE_ACTIVITY.CYCLES_NO_EXECUTE", "CYCLE_ACTIVITY.STALLS_MEM_ANY|CYCLE_ACTIVITY.STALLS_LDM_PENDING"),
	within(cycles, "CYCLE_ACTIVITY.STALLS_TOTAL", "CYCLE_ACTIVITY.STALLS_L1D_MISS", "CYCLE_ACTIVITY.STALLS_L2_MISS", "CYCLE_ACTIVITY.STALLS_L3_MISS"),
	within(cycles, "CYCLE_ACTIVITY.STALLS_L1D_PENDING", "CYCLE_ACTIVITY.STALLS_L2_PENDING"),
	within(cycles, "MEMORY_ACTIVITY.STALLS_L1D_MISS", "MEMORY_ACTIVITY.STALLS_L2_MISS", "MEMORY_ACTIVITY.STALLS_L3_MISS"),
	within(cycles, "stalled-cycles-frontend|STALL_FRONTEND"),
	within(cycles, "stalled-cycles-backend|STALL_BACKEND", "STALL_BACKEND_MEM"),
	within(cycles, "ex_no_retire.not_complete", "ex_no_retire.load_not_complete"),
	within("TOPDOWN.SLOTS|slots", "topdown-retiring", "topdown-heavy-ops"),
	within("TOPDOWN.SLOTS|slots", "topdown-bad-spec", "topdown-br-mispredict"),
	within("TOPDOWN.SLOTS|slots", "topdown-fe-bound", "topdown-fetch-lat"),
	within("TOPDOWN.SLOTS|slots", "topdown-be-bound|TOPDOWN.BACKEND_BOUND_SLOTS", "topdown-mem-bound|TOPDOWN.MEMORY_BOUND_SLOTS"),

	within("de_src_op_disp.all", "ex_ret_ops", "ex_ret_ucode_ops"),
	within("L1D_CACHE", "L1D_CACHE_REFILL", "L1D_CACHE_REFILL_RD"),
	within("L2D_CACHE", "L2D_CACHE_REFILL", "L2D_CACHE_REFILL_RD"),
	within("LL_CACHE_RD", "LL_CACHE_MISS_RD"),
	within("L1D_TLB", "L1D_TLB_REFILL"),
	within("OP_SPEC", "OP_RETIRED"),
	within("INST_SPEC", "INST_RETIRED"),
}, stallChains())

func (c chain) on(list ...string) chain { return chain{list, c.events} }

// latencyThresholds relates tracked loads to each other alone: the hardware
// tags a random few, so they are no part of any other count of loads.
func latencyThresholds() (events []string) {
	for threshold := range strings.FieldsSeq("4 8 16 32 64 128 256 512 1024") {
		events = append(events, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_"+threshold+"|MEM_UOPS_RETIRED.LOAD_LATENCY_GT_"+threshold)
	}
	return events
}

// stallChains puts each cause of stalls within all stalls, and those within cycles.
func stallChains() (chains []chain) {
	for _, group := range overlapping {
		for _, cause := range group.causes {
			chains = append(chains, within(cycles, group.total, cause))
		}
	}
	return chains
}

// sums lists the wholes that equal the sum of their parts.
var sums = []struct {
	cpus  cpus
	says  string
	whole string
	parts []string
}{
	{nil, "Every load hits L1, misses it or joins a pending miss", loads, []string{l1Hit, l1Miss, fbHit}},
	{nil, "Every L1 miss hits or misses L2", l1Miss, []string{l2Hit, l2Miss}},
	{nil, "Every L2 miss hits or misses L3", l2Miss, []string{l3Hit, l3Miss}},
	{nil, "Every slot is retired, misspeculated or stalled", "TOPDOWN.SLOTS|slots", []string{"topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"}},
	{nil, "Every L1 refill is for a read or a write", "L1D_CACHE_REFILL", []string{"L1D_CACHE_REFILL_RD", "L1D_CACHE_REFILL_WR"}},
	// The N2 before r0p3 adds a slot in each cycle to two of these.
	{cpus{"neoverse-v1"}, "Every stalled slot waits for the front end or the back end", "STALL_SLOT", []string{"STALL_SLOT_FRONTEND", "STALL_SLOT_BACKEND"}},
}

// overlapping lists causes of stalls that can hold in the same cycle.
var overlapping = []struct {
	total  string
	causes []string
}{
	{k10Stalls, []string{
		"DISPATCH_STALL_FOR_BRANCH_ABORT|DISPATCH_STALLS_BRANCH",
		"DISPATCH_STALL_FOR_SERIALIZATION|DISPATCH_STALLS_SERIAL",
		"DISPATCH_STALL_FOR_SEGMENT_LOAD|DISPATCH_STALLS_SEGMENT_LOAD",
		"DISPATCH_STALL_FOR_REORDER_BUFFER_FULL|DISPATCH_STALLS_ROB_FULL",
		"DISPATCH_STALL_FOR_RESERVATION_STATION_FULL|DISPATCH_STALLS_RES_FULL",
		"DISPATCH_STALL_FOR_FPU_FULL|DISPATCH_STALLS_FPU_FULL",
		"DISPATCH_STALL_FOR_LS_FULL|DISPATCH_STALLS_LS_FULL",
		"DISPATCH_STALL_WAITING_FOR_ALL_QUIET|DISPATCH_STALLS_ALL_QUIT",
		"DISPATCH_STALL_FOR_FAR_TRANSFER_OR_RSYNC|DISPATCH_STALLS_DRAIN",
	}},
	{"RESOURCE_STALLS.ANY", []string{"RESOURCE_STALLS.RS", "RESOURCE_STALLS.ROB", "RESOURCE_STALLS.LB", "RESOURCE_STALLS.SB"}},
	{"", []string{
		"de_dis_dispatch_token_stalls1.load_queue_token_stall|de_dis_dispatch_token_stalls1.load_queue_rsrc_stall",
		"de_dis_dispatch_token_stalls1.store_queue_token_stall|de_dis_dispatch_token_stalls1.store_queue_rsrc_stall",
		"de_dis_dispatch_token_stalls1.int_phy_reg_file_token_stall|de_dis_dispatch_token_stalls1.int_phy_reg_file_rsrc_stall",
		"de_dis_dispatch_token_stalls1.fp_reg_file_rsrc_stall",
		"de_dis_dispatch_token_stalls0.retire_token_stall|de_dis_dispatch_token_stalls2.retire_token_stall",
	}},
}

// widest is above the retirement width of every core in the catalog.
const widest = 12

// A core is what the rules need to know of a CPU.
type core struct {
	cpus  cpus
	width int // instructions or fused pairs retired in a cycle
}

// cores is searched in order.
var cores = []core{
	{cpus{"knc"}, 2},
	{cpus{"k10"}, 3},
	{cpus{"sandybridge", "jaketown", "ivy", "haswell", "broadwell", "skylake", "cascadelake", "snowridge", "elkhartlake", "neoverse-n1"}, 4},
	{cpus{"icelake", "tigerlake", "rocketlake", "alderlaken"}, 5},
	{cpus{"sapphirerapids", "emeraldrapids", "graniterapids", "alderlake", "meteorlake", "sierraforest", "grandridge"}, 6},
	{cpus{"neoverse-v3"}, 10},
	{cpus{"amdzen", "lunarlake", "arrowlake", "pantherlake", "clearwaterforest", "neoverse"}, 8},
	{nil, widest},
}

func coreOf(m *event.Machine) core {
	return cores[slices.IndexFunc(cores, func(c core) bool { return c.cpus.match(m) })]
}

// related reports whether some relation names the event.
func related(c counts.Count) bool {
	return slices.ContainsFunc(keys(c), func(key string) bool { return relatedKeys()[key] })
}

var relatedKeys = sync.OnceValue(func() map[string]bool {
	terms := []string{referenceCycles}
	for _, c := range nested {
		terms = append(terms, c.events...)
	}
	for _, id := range sums {
		terms = append(append(terms, id.whole), id.parts...)
	}
	set := map[string]bool{}
	for name := range strings.SplitSeq(strings.Join(terms, "|"), "|") {
		set[key(name)] = true
	}
	return set
})
