package catalog

import (
	"slices"
	"strings"
)

// otherNames maps names of likwid and VTune that are more than a change of
// punctuation to those of the tables. The first that a CPU has is meant.
var otherNames = map[string]string{
	"INSTR_RETIRED_ANY":               "INST_RETIRED.ANY",
	"CPU_CLK_UNHALTED_CORE":           "CPU_CLK_UNHALTED.THREAD",
	"CPU_CLK_UNHALTED_REF":            "CPU_CLK_UNHALTED.REF_TSC",
	"MEM_UOPS_RETIRED_LOADS":          "MEM_UOPS_RETIRED.ALL_LOADS",
	"MEM_UOPS_RETIRED_STORES":         "MEM_UOPS_RETIRED.ALL_STORES",
	"BR_INST_RETIRED_ALL_BRANCHES_PS": "BR_INST_RETIRED.ALL_BRANCHES_PEBS BR_INST_RETIRED.ALL_BRANCHES",
	"BR_MISP_RETIRED_ALL_BRANCHES_PS": "BR_MISP_RETIRED.ALL_BRANCHES_PEBS BR_MISP_RETIRED.ALL_BRANCHES",

	"CPU_CLOCKS_UNHALTED":       "CPU_CLK_UNHALTED ls_not_halted_cyc",
	"RETIRED_INSTRUCTIONS":      "ex_ret_instr",
	"RETIRED_UOPS":              "ex_ret_ops ex_ret_cops",
	"RETIRED_BRANCH_INSTR":      "ex_ret_brn",
	"RETIRED_MISP_BRANCH_INSTR": "ex_ret_brn_misp",

	"INSTRUCTIONS_RETIRED":         "RETIRED_INSTRUCTIONS",
	"UOPS_RETIRED":                 "RETIRED_UOPS",
	"BRANCH_RETIRED":               "RETIRED_BRANCH_INSTRUCTIONS",
	"BRANCH_MISPREDICT_RETIRED":    "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS",
	"ICACHE_FETCHES":               "INSTRUCTION_CACHE_FETCHES",
	"ICACHE_REFILLS_L2":            "INSTRUCTION_CACHE_REFILLS_FROM_L2",
	"ICACHE_REFILLS_MEM":           "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM",
	"DISPATCH_STALLS_BRANCH":       "DISPATCH_STALL_FOR_BRANCH_ABORT",
	"DISPATCH_STALLS_SERIAL":       "DISPATCH_STALL_FOR_SERIALIZATION",
	"DISPATCH_STALLS_SEGMENT_LOAD": "DISPATCH_STALL_FOR_SEGMENT_LOAD",
	"DISPATCH_STALLS_ROB_FULL":     "DISPATCH_STALL_FOR_REORDER_BUFFER_FULL",
	"DISPATCH_STALLS_RES_FULL":     "DISPATCH_STALL_FOR_RESERVATION_STATION_FULL",
	"DISPATCH_STALLS_FPU_FULL":     "DISPATCH_STALL_FOR_FPU_FULL",
	"DISPATCH_STALLS_LS_FULL":      "DISPATCH_STALL_FOR_LS_FULL",
	"DISPATCH_STALLS_ALL_QUIT":     "DISPATCH_STALL_WAITING_FOR_ALL_QUIET",
	"DISPATCH_STALLS_DRAIN":        "DISPATCH_STALL_FOR_FAR_TRANSFER_OR_RSYNC",
}

// OtherNames returns what other tools call the table's event of that name.
func (t *Table) OtherNames(name string) []string {
	var names []string
	for other := range otherNames {
		if e, ok := t.Find(other); ok && e.Name == name && key(other) != key(name) && !strings.HasSuffix(other, "_PS") {
			names = append(names, other)
		}
	}
	slices.Sort(names)
	return names
}
