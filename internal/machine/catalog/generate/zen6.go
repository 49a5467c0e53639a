package main

import (
	"slices"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// zen6Events are the events that the aliases, top-down and the metrics need of Zen 6, as event code and unit mask.
// They are those of tools/perf/pmu-events/arch/x86/amdzen6 in Linux: at c7decec2f2d2 for ls_ and de_,
// c17ee635fd3a for ex_, and d4eb7b2da66c for bp_.
var zen6Events = map[string][2]uint64{
	"ls_not_halted_cyc": {0x76},

	"ls_dispatch.pure_ld": {0x29, 0x01}, "ls_dispatch.pure_st": {0x29, 0x02},
	"ls_dispatch.ld_st": {0x29, 0x04}, "ls_dispatch.all": {0x29, 0x07},

	"ls_dmnd_fills_from_sys.local_l2": {0x43, 0x01}, "ls_dmnd_fills_from_sys.local_ccx": {0x43, 0x02},
	"ls_dmnd_fills_from_sys.near_cache": {0x43, 0x04}, "ls_dmnd_fills_from_sys.dram_io_near": {0x43, 0x08},
	"ls_dmnd_fills_from_sys.far_cache": {0x43, 0x10}, "ls_dmnd_fills_from_sys.dram_io_far": {0x43, 0x40},
	"ls_dmnd_fills_from_sys.alt_mem": {0x43, 0x80}, "ls_dmnd_fills_from_sys.all": {0x43, 0xdf},

	"ls_l1_d_tlb_miss.l2_miss_all": {0x45, 0xf0}, "ls_l1_d_tlb_miss.all": {0x45, 0xff},

	"ex_ret_instr": {0xc0}, "ex_ret_ops": {0xc1}, "ex_ret_brn": {0xc2}, "ex_ret_brn_misp": {0xc3},
	"ex_ret_ucode_ops": {0x1c2}, "ex_no_retire.not_complete": {0xd6, 0x02}, "ex_no_retire.load_not_complete": {0xd6, 0xa2},

	"de_src_op_disp.all": {0xaa, 0x07}, "de_no_dispatch_per_slot.no_ops_from_frontend": {0x1a0, 0x01},
	"de_no_dispatch_per_slot.backend_stalls": {0x1a0, 0x1e}, "de_no_dispatch_per_slot.smt_contention": {0x1a0, 0x60},

	"bp_fe_redir.resync": {0x9f, 0x01}, "bp_l1_tlb_miss_l2_tlb_miss.all": {0x85, 0x0f},
}

// addZen6 divides family 26 between Zen 5 and Zen 6, as perf's mapfile.csv does at 00ab8057cc87.
func addZen6(models []model) []model {
	i := slices.IndexFunc(models, func(m model) bool { return m.name == "amdzen5" })
	zen6 := model{name: "amdzen6", id: "AuthenticAMD-26-50", pattern: "AuthenticAMD-26-[[:xdigit:]]+"}
	models[i].pattern = "AuthenticAMD-26-([12467][[:xdigit:]]|[[:xdigit:]])"
	for name, fields := range zen6Events {
		code, unitMask := fields[0], fields[1]
		zen6.events = append(zen6.events, catalog.Event{Name: name, Config: code&0xff | unitMask<<8 | code>>8<<32})
	}
	sortEvents(zen6.events)
	return slices.Insert(models, i+1, zen6)
}
