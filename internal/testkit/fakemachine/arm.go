package fakemachine

import (
	"fmt"
	"slices"
	"strings"
	"testing/fstest"
)

const armPMU = Devices + "armv8_pmuv3_0/"

// neoverseEvents are the common events that a Neoverse N2 says it implements.
var neoverseEvents = map[string]int{
	"l1i_cache_refill": 0x01, "l1i_tlb_refill": 0x02, "l1d_cache_refill": 0x03, "l1d_cache": 0x04, "l1d_tlb_refill": 0x05,
	"inst_retired": 0x08, "exc_taken": 0x09, "exc_return": 0x0a, "br_mis_pred": 0x10, "cpu_cycles": 0x11, "br_pred": 0x12,
	"mem_access": 0x13, "l1i_cache": 0x14, "l1d_cache_wb": 0x15, "l2d_cache": 0x16, "l2d_cache_refill": 0x17, "l2d_cache_wb": 0x18,
	"bus_access": 0x19, "inst_spec": 0x1b, "bus_cycles": 0x1d, "br_retired": 0x21, "br_mis_pred_retired": 0x22,
	"stall_frontend": 0x23, "stall_backend": 0x24, "l1d_tlb": 0x25, "l1i_tlb": 0x26, "dtlb_walk": 0x34, "itlb_walk": 0x35,
	"ll_cache_rd": 0x36, "ll_cache_miss_rd": 0x37, "op_retired": 0x3a, "op_spec": 0x3b, "stall": 0x3c,
	"stall_slot_backend": 0x3d, "stall_slot_frontend": 0x3e, "stall_slot": 0x3f,
}

func withMIDR(tree fstest.MapFS, midr uint32, cpus ...int) {
	for _, cpu := range cpus {
		Set(tree, fmt.Sprintf("sys/devices/system/cpu/cpu%d/", cpu), "regs/identification/midr_el1", fmt.Sprintf("0x%016x", midr))
	}
}

func neoverse(midr uint32, slots int) fstest.MapFS {
	tree := base(0, 0)
	withMIDR(tree, midr, 0, 1, 2, 3)
	Set(tree, armPMU, "type", fmt.Sprint(TypeArm), "cpus", "0-3", "caps/slots", fmt.Sprintf("0x%08x", slots),
		"format/event", "config:0-15", "format/long", "config1:0")
	for name, code := range neoverseEvents {
		Set(tree, armPMU+"events/", name, fmt.Sprintf("event=0x%04x", code))
	}
	return tree
}

// Arm64 is a Neoverse N2 of revision r0p2, without SPE.
func Arm64() fstest.MapFS { return neoverse(0x410fd492, 5) }

// NeoverseV3 has no SPE, as in a virtual machine.
func NeoverseV3() fstest.MapFS { return neoverse(0x410fd841, 10) }

// UnknownArm is a core that the catalog lacks, with the common events of a Neoverse.
func UnknownArm() fstest.MapFS { return neoverse(0x410fdfe0, 10) }

// NeoverseWithSPE is a Neoverse V2 on bare metal, with the PMU of drivers/perf/arm_spe_pmu.c.
func NeoverseWithSPE() fstest.MapFS {
	tree := neoverse(0x410fd4f1, 8)
	Set(tree, Devices+"arm_spe_0/", "type", fmt.Sprint(TypeSPE), "cpumask", "0-3",
		"caps/arch_inst", "0", "caps/ernd", "0", "caps/count_size", "12", "caps/min_interval", "1024",
		"format/ts_enable", "config:0", "format/pa_enable", "config:1", "format/pct_enable", "config:2", "format/jitter", "config:16",
		"format/branch_filter", "config:32", "format/load_filter", "config:33", "format/store_filter", "config:34",
		"format/event_filter", "config1:0-63", "format/min_latency", "config2:0-11")
	return tree
}

// FilteredGraviton is a Neoverse V1 guest whose hypervisor lets few events through, as on a cloud's small
// instances. KVM then leaves the others out of PMCEID, and so of sysfs. The choice of events is our own.
func FilteredGraviton() fstest.MapFS {
	tree := neoverse(0x411fd401, 8)
	allowed := strings.Fields("cpu_cycles inst_retired l1d_cache l1d_cache_refill l1i_cache_refill l2d_cache_refill br_mis_pred stall_frontend stall_backend")
	for name := range neoverseEvents {
		if !slices.Contains(allowed, name) {
			delete(tree, armPMU+"events/"+name)
		}
	}
	return tree
}

// AppleM1 has small cores on CPUs 0 and 1, and big ones on 2 and 3.
func AppleM1() fstest.MapFS {
	tree := base(0, 0)
	withMIDR(tree, 0x611f0221, 0, 1)
	withMIDR(tree, 0x611f0231, 2, 3)
	Set(tree, Devices, "apple_icestorm_pmu/type", fmt.Sprint(TypeArm), "apple_icestorm_pmu/cpus", "0-1",
		"apple_firestorm_pmu/type", fmt.Sprint(TypeAtom), "apple_firestorm_pmu/cpus", "2-3")
	for _, name := range []string{"apple_icestorm_pmu/", "apple_firestorm_pmu/"} {
		Set(tree, Devices+name, "format/event", "config:0-7", "events/cycles", "event=0x0002", "events/instructions", "event=0x008c")
	}
	return tree
}
