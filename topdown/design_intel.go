package topdown

import "fmt"

// remainders are the level-2 nodes that take what their sibling leaves.
func remainders() terms {
	return terms{
		"light_operations": "retiring - heavy_operations",
		"machine_clears":   "bad_speculation - branch_mispredicts",
		"fetch_bandwidth":  "frontend_bound - fetch_latency",
		"core_bound":       "backend_bound - memory_bound",
	}
}

// bigCore holds what all of Intel's big cores share. The events of level 3
// count cycles, so each node takes its part of memory_bound.
func bigCore() terms {
	return remainders().with(terms{
		"branch_mispredicts": "bad_speculation * BR_MISP_RETIRED.ALL_BRANCHES / (BR_MISP_RETIRED.ALL_BRANCHES + MACHINE_CLEARS.COUNT)",
		"memory_stalls":      "load_stalls + store_stalls",
		"l1_bound":           "memory_bound * (load_stalls - l1_miss_stalls) / memory_stalls",
		"l2_bound":           "memory_bound * (l1_miss_stalls - l2_miss_stalls) / memory_stalls",
		"l3_bound":           "memory_bound * (l2_miss_stalls - l3_miss_stalls) / memory_stalls",
		"dram_bound":         "memory_bound * l3_miss_stalls / memory_stalls",
		"store_bound":        "memory_bound * store_stalls / memory_stalls",
	})
}

// fourWide is the model from Sandy Bridge to Cascade Lake, but for the terms given.
func fourWide(title string, smt bool, own terms) design {
	d := design{title: title, width: 4, clock: "CPU_CLK_UNHALTED.THREAD", terms: bigCore().with(terms{
		totalSlots:         "4 * CPU_CLK_UNHALTED.THREAD",
		"retiring":         "UOPS_RETIRED.RETIRE_SLOTS / total_slots",
		"bad_speculation":  "(UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * INT_MISC.RECOVERY_CYCLES) / total_slots",
		"frontend_bound":   "IDQ_UOPS_NOT_DELIVERED.CORE / total_slots",
		"backend_bound":    "1 - retiring - bad_speculation - frontend_bound",
		"fetch_latency":    "4 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / total_slots",
		"heavy_operations": "retiring * IDQ.MS_UOPS / UOPS_ISSUED.ANY",
	}).with(own)}
	if smt {
		// A thread has half of the core's slots, and all of them while it is alone.
		// Counts of whole CPUs give the core's cycles instead.
		d.terms[totalSlots] = "2 * CPU_CLK_UNHALTED.THREAD * first(1 + min(1, CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK), CPU_CLK_UNHALTED.THREAD_ANY / CPU_CLK_UNHALTED.THREAD)"
		d.standIns = terms{"INT_MISC.RECOVERY_CYCLES": "INT_MISC.RECOVERY_CYCLES_ANY / 2"}
		d.notes = []string{"With SMT on, a thread's slots are estimated from how long it had the core to itself. Its own recovery cycles stand for half of the core's, unless INT_MISC.RECOVERY_CYCLES_ANY was measured."}
	}
	return d
}

// beforeSkylake has no event for stalls on an L3 miss, and takes a miss to cost seven hits.
func beforeSkylake(l3Hit, l3Miss string) terms {
	return terms{
		"memory_bound":    "backend_bound * memory_stalls / (execution_stalls + few_uops_cycles - starved_cycles + store_stalls)",
		"few_uops_cycles": "UOPS_EXECUTED.CYCLES_GE_1_UOP_EXEC - (UOPS_EXECUTED.CYCLES_GE_3_UOPS_EXEC if high_ipc else UOPS_EXECUTED.CYCLES_GE_2_UOPS_EXEC)",
		"high_ipc":        "INST_RETIRED.ANY / CPU_CLK_UNHALTED.THREAD > 1.8",
		"starved_cycles":  "RS_EVENTS.EMPTY_CYCLES if fetch_latency > 0.1 else 0",

		"execution_stalls": "min(CPU_CLK_UNHALTED.THREAD, CYCLE_ACTIVITY.CYCLES_NO_EXECUTE)",
		"load_stalls":      "min(CPU_CLK_UNHALTED.THREAD, CYCLE_ACTIVITY.STALLS_LDM_PENDING)",
		"store_stalls":     "RESOURCE_STALLS.SB",
		"l1_miss_stalls":   "CYCLE_ACTIVITY.STALLS_L1D_PENDING",
		"l2_miss_stalls":   "CYCLE_ACTIVITY.STALLS_L2_PENDING",
		"l3_miss_stalls":   fmt.Sprintf("l2_miss_stalls * 7 * %[2]s / max(1, %[1]s + 7 * %[2]s)", l3Hit, l3Miss),
	}
}

func fewUopsByMask(uops string) string {
	return fmt.Sprintf("%[1]s:cmask=1 - (%[1]s:cmask=3 if high_ipc else %[1]s:cmask=2)", uops)
}

func sandyBridge(smt bool, l3Miss string) design {
	d := fourWide("Sandy Bridge", smt, beforeSkylake("MEM_LOAD_UOPS_RETIRED.LLC_HIT", l3Miss).with(terms{
		"few_uops_cycles":  fewUopsByMask("UOPS_DISPATCHED.THREAD"),
		"execution_stalls": "min(CPU_CLK_UNHALTED.THREAD, CYCLE_ACTIVITY.CYCLES_NO_DISPATCH)",
		"load_stalls":      "min(CPU_CLK_UNHALTED.THREAD, CYCLE_ACTIVITY.STALLS_L1D_PENDING)",
	}))
	delete(d.terms, "l1_bound")
	delete(d.terms, "l2_bound")
	d.gaps = map[string]string{"memory_bound": "Sandy Bridge has no events for L1 bound and L2 bound, so their part stays unattributed."}
	return d
}

func ivyBridge(smt bool) design {
	return fourWide("Ivy Bridge", smt, beforeSkylake("MEM_LOAD_UOPS_RETIRED.LLC_HIT", "MEM_LOAD_UOPS_RETIRED.LLC_MISS"))
}

func haswell(smt bool) design {
	fewUops := fewUopsByMask("UOPS_EXECUTED.CORE")
	if smt {
		fewUops = "(" + fewUops + ") / 2"
	}
	return fourWide("Haswell", smt, beforeSkylake("MEM_LOAD_UOPS_RETIRED.L3_HIT", "MEM_LOAD_UOPS_RETIRED.L3_MISS").with(terms{"few_uops_cycles": fewUops}))
}

func broadwell(smt bool) design {
	return fourWide("Broadwell", smt, beforeSkylake("MEM_LOAD_UOPS_RETIRED.L3_HIT", "MEM_LOAD_UOPS_RETIRED.L3_MISS").with(terms{
		"execution_stalls": "CYCLE_ACTIVITY.STALLS_TOTAL",
		"load_stalls":      "CYCLE_ACTIVITY.STALLS_MEM_ANY",
		"l1_miss_stalls":   "CYCLE_ACTIVITY.STALLS_L1D_MISS",
		"l2_miss_stalls":   "CYCLE_ACTIVITY.STALLS_L2_MISS",
	}))
}

// skylakeMemory serves up to Tiger Lake. A load that waits for a fill buffer
// looks like an L2 hit, but what holds the buffers is DRAM.
func skylakeMemory(fillBuffersFull string) terms {
	return terms{
		"memory_bound":    "backend_bound * memory_stalls / (CYCLE_ACTIVITY.STALLS_TOTAL + few_uops_cycles + store_stalls)",
		"few_uops_cycles": "EXE_ACTIVITY.1_PORTS_UTIL + retiring * EXE_ACTIVITY.2_PORTS_UTIL",
		"load_stalls":     "CYCLE_ACTIVITY.STALLS_MEM_ANY",
		"store_stalls":    "EXE_ACTIVITY.BOUND_ON_STORES",
		"l1_miss_stalls":  "CYCLE_ACTIVITY.STALLS_L1D_MISS",
		"l2_miss_stalls":  "CYCLE_ACTIVITY.STALLS_L2_MISS",
		"l3_miss_stalls":  "CYCLE_ACTIVITY.STALLS_L3_MISS",

		"l2_hits":            "MEM_LOAD_RETIRED.L2_HIT * (1 + MEM_LOAD_RETIRED.FB_HIT / max(1, MEM_LOAD_RETIRED.L1_MISS))",
		"fill_buffer_stalls": fmt.Sprintf("(l1_miss_stalls - l2_miss_stalls) * %[1]s / max(1, l2_hits + %[1]s)", fillBuffersFull),
		"l2_bound":           "memory_bound * (l1_miss_stalls - l2_miss_stalls - fill_buffer_stalls) / memory_stalls",
		"dram_bound":         "memory_bound * (l3_miss_stalls + fill_buffer_stalls) / memory_stalls",
	}
}

func skylake(smt bool) design {
	return fourWide("Skylake", smt, skylakeMemory("L1D_PEND_MISS.FB_FULL:cmask=1").with(terms{
		"heavy_operations": "(UOPS_RETIRED.RETIRE_SLOTS + UOPS_RETIRED.MACRO_FUSED - INST_RETIRED.ANY) / total_slots",
	}))
}

// countingSlots is level 1 from Ice Lake on, where a counter gives a thread's
// slots with SMT on or off. The topdown-* events, which the core derives from
// that counter, can be counted but not sampled.
func countingSlots(title string, width int, undelivered string, own terms) design {
	return design{
		title: title, width: width, clock: "TOPDOWN.SLOTS", countStandIns: true,
		terms: terms{
			totalSlots:        "TOPDOWN.SLOTS",
			"retiring":        "UOPS_RETIRED.SLOTS / total_slots",
			"bad_speculation": "1 - retiring - frontend_bound - backend_bound",
			"frontend_bound":  "(" + undelivered + " - INT_MISC.UOP_DROPPING) / total_slots",
			"backend_bound":   "TOPDOWN.BACKEND_BOUND_SLOTS / total_slots",
		}.with(own),
		standIns: terms{
			"UOPS_RETIRED.SLOTS":          slotsOf("topdown-retiring"),
			undelivered:                   slotsOf("topdown-fe-bound"),
			"TOPDOWN.BACKEND_BOUND_SLOTS": slotsOf("topdown-be-bound"),
		},
	}
}

// slotsOf corrects a topdown-* count for the rounding of the 8-bit fractions that it comes from.
func slotsOf(metricEvent string) string {
	return metricEvent + " * first(TOPDOWN.SLOTS / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound), 1)"
}

func iceLake() design {
	return countingSlots("Ice Lake", 5, "IDQ_UOPS_NOT_DELIVERED.CORE", bigCore().with(skylakeMemory("L1D_PEND_MISS.FB_FULL_PERIODS")).with(terms{
		"backend_bound":    "(TOPDOWN.BACKEND_BOUND_SLOTS + 5 * INT_MISC.CLEARS_COUNT) / total_slots",
		"fetch_latency":    "(5 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE - INT_MISC.UOP_DROPPING) / total_slots",
		"heavy_operations": "retiring * (IDQ.MS_UOPS / UOPS_ISSUED.ANY + complex_decodes)",
		// A loop that runs from the micro-operation cache decodes nothing.
		"complex_decodes": "(UOPS_DECODED.DEC0 - UOPS_DECODED.DEC0:cmask=1) / IDQ.MITE_UOPS if IDQ.MITE_UOPS > 0 else 0",
	}))
}

func goldenCove(title string) design {
	d := countingSlots(title, 6, "IDQ_UOPS_NOT_DELIVERED.CORE", bigCore().with(terms{
		"heavy_operations":   "UOPS_RETIRED.HEAVY / total_slots",
		"branch_mispredicts": "TOPDOWN.BR_MISPREDICT_SLOTS / total_slots",
		"fetch_latency":      "(6 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE - INT_MISC.UOP_DROPPING) / total_slots",
		"memory_bound":       "TOPDOWN.MEMORY_BOUND_SLOTS / total_slots",
		"load_stalls":        "EXE_ACTIVITY.BOUND_ON_LOADS",
		"store_stalls":       "EXE_ACTIVITY.BOUND_ON_STORES",
		"l1_miss_stalls":     "MEMORY_ACTIVITY.STALLS_L1D_MISS",
		"l2_miss_stalls":     "MEMORY_ACTIVITY.STALLS_L2_MISS",
		"l3_miss_stalls":     "MEMORY_ACTIVITY.STALLS_L3_MISS",
	}))
	d.standIns = d.standIns.with(terms{
		"UOPS_RETIRED.HEAVY":                              slotsOf("topdown-heavy-ops"),
		"TOPDOWN.BR_MISPREDICT_SLOTS":                     slotsOf("topdown-br-mispredict"),
		"IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": slotsOf("topdown-fetch-lat") + " / 6",
		"TOPDOWN.MEMORY_BOUND_SLOTS":                      slotsOf("topdown-mem-bound"),
	})
	return d
}

// lionCove serves its successors too. The formulas are those of TMA_Metrics-full.csv in Intel's perfmon repository.
func lionCove(title string) design {
	d := countingSlots(title, 8, "IDQ_BUBBLES.CORE", remainders().with(terms{
		"frontend_bound":     "IDQ_BUBBLES.CORE / total_slots",
		"heavy_operations":   "UOPS_RETIRED.HEAVY / total_slots",
		"branch_mispredicts": "TOPDOWN.BR_MISPREDICT_SLOTS / total_slots",
		"fetch_latency":      "first(IDQ_BUBBLES.FETCH_LATENCY / CPU_CLK_UNHALTED.THREAD, " + slotsOf("topdown-fetch-lat") + " / total_slots)",
		"memory_bound":       "TOPDOWN.MEMORY_BOUND_SLOTS / total_slots",

		"memory_stalls": "MEMORY_STALLS.L1 + MEMORY_STALLS.L2 + MEMORY_STALLS.L3 + MEMORY_STALLS.MEM + EXE_ACTIVITY.BOUND_ON_STORES",
		"l1_bound":      "memory_bound * MEMORY_STALLS.L1 / memory_stalls",
		"l2_bound":      "memory_bound * MEMORY_STALLS.L2 / memory_stalls",
		"l3_bound":      "memory_bound * MEMORY_STALLS.L3 / memory_stalls",
		"dram_bound":    "memory_bound * MEMORY_STALLS.MEM / memory_stalls",
		"store_bound":   "memory_bound * EXE_ACTIVITY.BOUND_ON_STORES / memory_stalls",
	}))
	d.standIns = d.standIns.with(terms{
		"UOPS_RETIRED.HEAVY":          slotsOf("topdown-heavy-ops"),
		"TOPDOWN.BR_MISPREDICT_SLOTS": slotsOf("topdown-br-mispredict"),
		"TOPDOWN.MEMORY_BOUND_SLOTS":  slotsOf("topdown-mem-bound"),
	})
	return d
}

// eCore takes the suffix of the events that run on general counters.
func eCore(title string, width int, suffix string) design {
	share := func(name string) string { return "TOPDOWN_" + name + "." + suffix + " / total_slots" }
	return design{title: title, width: width, clock: "CPU_CLK_UNHALTED.CORE", terms: terms{
		totalSlots:        fmt.Sprintf("%d * CPU_CLK_UNHALTED.CORE", width),
		"retiring":        share("RETIRING"),
		"bad_speculation": share("BAD_SPECULATION"),
		"frontend_bound":  share("FE_BOUND"),
		"backend_bound":   share("BE_BOUND"),
	}}
}

func crestmont() design { return eCore("Crestmont", 6, "ALL_P") }

// arcticWolf has no published width, so its slots are the sum of their four parts.
func arcticWolf() design {
	d := eCore("Arctic Wolf", 8, "ALL_P")
	d.terms[totalSlots] = "TOPDOWN_RETIRING.ALL_P + TOPDOWN_BAD_SPECULATION.ALL_P + TOPDOWN_FE_BOUND.ALL_P + TOPDOWN_BE_BOUND.ALL_P"
	return d
}

func gracemont() design {
	d := eCore("Gracemont", 5, "ALL")
	d.terms["bad_speculation"] = "1 - retiring - frontend_bound - backend_bound"
	return d
}
