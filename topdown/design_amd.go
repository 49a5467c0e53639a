package topdown

import "fmt"

// zen is the model of Zen 4 and later. restarts counts pipeline restarts.
func zen(title string, width int, restarts string, smt bool) design {
	d := design{title: title, width: width, clock: "ls_not_halted_cyc", terms: remainders().with(terms{
		totalSlots:        fmt.Sprintf("%d * ls_not_halted_cyc", width),
		"retiring":        "ex_ret_ops / total_slots",
		"bad_speculation": "(de_src_op_disp.all - ex_ret_ops) / total_slots",
		"frontend_bound":  "de_no_dispatch_per_slot.no_ops_from_frontend / total_slots",
		"backend_bound":   "de_no_dispatch_per_slot.backend_stalls / total_slots",
		"smt_contention":  "de_no_dispatch_per_slot.smt_contention / total_slots",

		"heavy_operations":   "ex_ret_ucode_ops / total_slots",
		"branch_mispredicts": "bad_speculation * ex_ret_brn_misp / (ex_ret_brn_misp + " + restarts + ")",
		"fetch_latency":      fmt.Sprintf("%[1]d * de_no_dispatch_per_slot.no_ops_from_frontend:cmask=%[1]d / total_slots", width),
		"memory_bound":       "backend_bound * ex_no_retire.load_not_complete / ex_no_retire.not_complete",
	})}
	if !smt {
		// There is no other thread to lose slots to, so a table may do without the event.
		d.terms["smt_contention"] = "first(de_no_dispatch_per_slot.smt_contention, 0) / total_slots"
	}
	return d
}

const overlappingCauses = "Several causes can stall the same cycle. Where they add up to more than there is, they are scaled down together."

// dispatchStalls is the stall breakdown of AMD's cores without slot events, given the cycles of each cause.
func dispatchStalls(title, clock, frontend string, causes terms) design {
	d := design{title: title, width: 1, clock: clock, notes: []string{overlappingCauses}, terms: terms{
		"stalled_frontend": frontend + " / " + clock,
		"stalled_backend":  "load_store_queue + reorder_buffer + integer_resources + floating_point",
		"not_stalled":      "1 - stalled_frontend - stalled_backend",
	}}
	for name, cycles := range causes {
		d.terms[name] = cycles + " / " + clock
	}
	return d
}

const tokens = "de_dis_dispatch_token_stalls"

func zen2() design {
	return dispatchStalls("Zen 2", "ls_not_halted_cyc", "de_dis_uop_queue_empty_di0", terms{
		"load_store_queue":  "(" + tokens + "1.load_queue_token_stall + " + tokens + "1.store_queue_token_stall)",
		"reorder_buffer":    tokens + "0.retire_token_stall",
		"integer_resources": "(" + tokens + "1.int_phy_reg_file_token_stall + " + tokens + "1.int_sched_misc_token_stall)",
		"floating_point":    "(" + tokens + "1.fp_reg_file_rsrc_stall + " + tokens + "1.fp_sch_rsrc_stall)",
	})
}

func zen3() design {
	return dispatchStalls("Zen 3", "ls_not_halted_cyc", "de_dis_uop_queue_empty_di0", terms{
		"load_store_queue":  "(" + tokens + "1.load_queue_rsrc_stall + " + tokens + "1.store_queue_rsrc_stall)",
		"reorder_buffer":    tokens + "2.retire_token_stall",
		"integer_resources": "(" + tokens + "1.int_phy_reg_file_rsrc_stall + " + tokens + "1.int_sched_misc_token_stall)",
		"floating_point":    "(" + tokens + "1.fp_reg_file_rsrc_stall + " + tokens + "1.fp_sch_rsrc_stall)",
	})
}

func k10() design {
	return dispatchStalls("K10", "CPU_CLK_UNHALTED", "DECODER_EMPTY", terms{
		"stalled_backend":   "DISPATCH_STALLS",
		"load_store_queue":  "DISPATCH_STALL_FOR_LS_FULL",
		"reorder_buffer":    "DISPATCH_STALL_FOR_REORDER_BUFFER_FULL",
		"integer_resources": "DISPATCH_STALL_FOR_RESERVATION_STATION_FULL",
		"floating_point":    "DISPATCH_STALL_FOR_FPU_FULL",
	})
}
