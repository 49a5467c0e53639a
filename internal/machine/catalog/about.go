package catalog

import "strings"

// About says what the family of an event counts, or "" for a family that we have no words for.
func About(name string) string {
	family, _, _ := strings.Cut(strings.ToUpper(name), ".")
	about := families[family]
	if about != "" {
		return about
	}
	for _, part := range [][2]string{
		{"_CACHE_REFILL", "lines brought into that cache"},
		{"_CACHE_WB", "lines written back from that cache"},
		{"_TLB_REFILL", "misses of that TLB"},
		{"_SPEC", "operations of that kind executed, on wrong paths too"},
		{"_RETIRED", "operations of that kind that retired"},
	} {
		if strings.Contains(family, part[0]) {
			return part[1]
		}
	}
	return ""
}

var families = map[string]string{
	// Intel
	"ARITH":                    "work of the divider",
	"ASSISTS":                  "times that microcode had to help",
	"BACLEARS":                 "times that the decoder corrected the branch predictor",
	"BR_INST_EXEC":             "branches executed, on wrong paths too",
	"BR_INST_RETIRED":          "branches retired, by kind",
	"BR_MISP_EXEC":             "mispredicted branches executed, on wrong paths too",
	"BR_MISP_RETIRED":          "mispredicted branches retired, by kind",
	"CPU_CLK_UNHALTED":         "cycles while not halted",
	"CYCLE_ACTIVITY":           "cycles, or stalled cycles, while a kind of load was pending",
	"DSB2MITE_SWITCHES":        "switches from the uop cache to the decoders",
	"DTLB_LOAD_MISSES":         "loads that missed the first data TLB, and their page walks",
	"DTLB_STORE_MISSES":        "stores that missed the first data TLB, and their page walks",
	"EXE_ACTIVITY":             "cycles, by how busy the execution ports were",
	"FP_ARITH_INST_RETIRED":    "floating-point instructions retired, by width",
	"FRONTEND_RETIRED":         "instructions retired that had waited for the front end, by cause",
	"ICACHE":                   "accesses, misses and stalls of the instruction cache",
	"IDQ":                      "uops, or cycles, by the part of the front end that delivered them",
	"IDQ_BUBBLES":              "issue slots that the front end left empty",
	"IDQ_UOPS_NOT_DELIVERED":   "issue slots that the front end left empty",
	"INST_RETIRED":             "instructions retired",
	"INT_MISC":                 "recovery from wrong paths, and other events at the issue stage",
	"ITLB_MISSES":              "fetches that missed the first instruction TLB, and their page walks",
	"L1D":                      "lines replaced in the level 1 data cache",
	"L1D_PEND_MISS":            "pending misses of the level 1 data cache",
	"L2_LINES_IN":              "lines brought into the level 2 cache",
	"L2_LINES_OUT":             "lines evicted from the level 2 cache",
	"L2_RQSTS":                 "requests to the level 2 cache, by origin and result",
	"LD_BLOCKS":                "loads that had to wait, by cause",
	"LD_BLOCKS_PARTIAL":        "loads delayed by a store whose address only looked the same",
	"LONGEST_LAT_CACHE":        "requests to the last-level cache",
	"LSD":                      "uops, or cycles, served by the loop buffer",
	"MACHINE_CLEARS":           "pipeline flushes that no branch caused",
	"MEMORY_ACTIVITY":          "cycles, or stalled cycles, while a load was missing a cache",
	"MEM_INST_RETIRED":         "load and store instructions retired",
	"MEM_LOAD_L3_HIT_RETIRED":  "loads that hit level 3, by what other cores answered",
	"MEM_LOAD_L3_MISS_RETIRED": "loads that missed level 3, by who served them",
	"MEM_LOAD_RETIRED":         "load instructions retired, by where their data was",
	"MEM_LOAD_UOPS_RETIRED":    "load uops retired, by where their data was",
	"MEM_TRANS_RETIRED":        "a random subset of memory operations, with their latency",
	"MEM_UOPS_RETIRED":         "load and store uops retired",
	"OCR":                      "requests that left the core, by kind and by who answered",
	"OFFCORE_REQUESTS":         "requests that left the core",
	"OFFCORE_RESPONSE":         "requests that left the core, by kind and by who answered",
	"RESOURCE_STALLS":          "cycles in which a full buffer stopped issue",
	"TOPDOWN":                  "issue slots, by what became of them",
	"TOPDOWN_BAD_SPECULATION":  "issue slots lost to wrong paths",
	"TOPDOWN_BE_BOUND":         "issue slots that the back end could not take",
	"TOPDOWN_FE_BOUND":         "issue slots that the front end left empty",
	"TOPDOWN_RETIRING":         "issue slots that did useful work",
	"UOPS_DISPATCHED":          "uops sent to an execution port",
	"UOPS_DISPATCHED_PORT":     "uops sent to an execution port",
	"UOPS_EXECUTED":            "uops executed, or cycles by their number",
	"UOPS_ISSUED":              "uops sent to the back end, on wrong paths too",
	"UOPS_RETIRED":             "uops retired, or cycles by their number",
	"HWP_L2HIT":                "hardware prefetches that hit the level 2 cache",
	"HWP_L2MISS":               "hardware prefetches that missed the level 2 cache",

	"MEM_LOAD_UOPS_L3_HIT_RETIRED":  "loads that hit level 3, by what other cores answered",
	"MEM_LOAD_UOPS_L3_MISS_RETIRED": "loads that missed level 3, by who served them",
	"OFFCORE_REQUESTS_OUTSTANDING":  "pending requests that left the core, summed over cycles",

	// AMD
	"DE_NO_DISPATCH_PER_SLOT": "dispatch slots left empty, by cause",
	"DE_SRC_OP_DISP":          "ops dispatched, by where they were decoded",
	"EX_NO_RETIRE":            "cycles in which nothing retired, by cause",
	"EX_RET_BRN":              "branches retired",
	"EX_RET_BRN_MISP":         "mispredicted branches retired",
	"EX_RET_INSTR":            "instructions retired",
	"EX_RET_OPS":              "ops retired",
	"FP_RET_SSE_AVX_OPS":      "floating-point operations retired, by kind",
	"IC_TAG_HIT_MISS":         "accesses to the instruction cache, by result",
	"L2_CACHE_REQ_STAT":       "requests to the level 2 cache, by origin and result",
	"L2_REQUEST_G1":           "requests to the level 2 cache, by kind",
	"LS_ANY_FILLS_FROM_SYS":   "lines brought into the level 1 data cache, by source",
	"LS_DISPATCH":             "operations sent to the load-store unit",
	"LS_DMND_FILLS_FROM_SYS":  "lines brought into the level 1 data cache on demand, by source",
	"LS_HW_PF_DC_FILLS":       "lines that the hardware prefetched into level 1, by source",
	"LS_L1_D_TLB_MISS":        "misses of the first data TLB, by page size and by result in the second",
	"LS_NOT_HALTED_CYC":       "cycles while not halted",
	"LS_REFILLS_FROM_SYS":     "lines brought into the level 1 data cache on demand, by source",
	"LS_SW_PF_DC_FILLS":       "lines that software prefetched into level 1, by source",

	// AMD K10
	"DISPATCH_STALLS":                             "cycles in which dispatch was stalled; its causes overlap, and may add up to more",
	"DISPATCH_STALL_FOR_BRANCH_ABORT":             "cycles in which dispatch waited for a mispredicted branch to retire",
	"DISPATCH_STALL_FOR_SERIALIZATION":            "cycles in which dispatch waited for a serializing instruction",
	"DISPATCH_STALL_FOR_SEGMENT_LOAD":             "cycles in which dispatch waited for a segment register to load",
	"DISPATCH_STALL_FOR_REORDER_BUFFER_FULL":      "cycles in which dispatch waited for room in the reorder buffer",
	"DISPATCH_STALL_FOR_RESERVATION_STATION_FULL": "cycles in which dispatch waited for room in an integer scheduler",
	"DISPATCH_STALL_FOR_FPU_FULL":                 "cycles in which dispatch waited for room in the floating-point scheduler",
	"DISPATCH_STALL_FOR_LS_FULL":                  "cycles in which dispatch waited for room in the load-store unit",
	"DISPATCH_STALL_WAITING_FOR_ALL_QUIET":        "cycles in which dispatch waited for all pending requests to end",
	"DISPATCH_STALL_FOR_FAR_TRANSFER_OR_RSYNC":    "cycles in which dispatch waited for a far transfer or a pipeline restart to retire",

	// Arm
	"BR_MIS_PRED":         "mispredicted branches, on wrong paths too",
	"CPU_CYCLES":          "cycles while not halted",
	"DTLB_WALK":           "page walks for loads and stores",
	"ITLB_WALK":           "page walks for instruction fetches",
	"L1D_CACHE":           "accesses to the level 1 data cache",
	"L1I_CACHE":           "accesses to the level 1 instruction cache",
	"L2D_CACHE":           "accesses to the level 2 cache",
	"MEM_ACCESS":          "loads and stores",
	"STALL_BACKEND":       "cycles in which the back end took nothing",
	"STALL_BACKEND_MEM":   "cycles in which the back end waited for a last-level miss",
	"STALL_FRONTEND":      "cycles in which the front end delivered nothing",
	"STALL_SLOT":          "issue slots left empty",
	"STALL_SLOT_BACKEND":  "issue slots that the back end could not take",
	"STALL_SLOT_FRONTEND": "issue slots that the front end left empty",
}
