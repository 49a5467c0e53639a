// Package fakemachine gives tests the sysfs and procfs of machines that are
// not at hand, for event.Describe. The files are those that the drivers of
// Linux 6.12 make, unless a function says otherwise. Each call returns a new
// tree, which a test may change.
package fakemachine

import (
	"fmt"
	"strings"
	"testing/fstest"
)

// Devices is the folder of the PMUs.
const Devices = "sys/bus/event_source/devices/"

// The types that these machines' kernels gave to PMUs at boot.
const (
	TypeArm      = 7
	TypeAtom     = 8
	TypePower    = 9
	TypeIBSFetch = 12
	TypeIBSOp    = 13
)

// Set writes one-line files below dir, given as pairs of name and content.
func Set(tree fstest.MapFS, dir string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		tree[dir+pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1] + "\n")}
	}
}

// base is a machine of four CPUs, with the PMUs that need no counters.
func base(smt, watchdog int) fstest.MapFS {
	tree := fstest.MapFS{}
	Set(tree, "sys/devices/system/cpu/", "online", "0-3", "possible", "0-3", "smt/active", fmt.Sprint(smt))
	Set(tree, "proc/sys/kernel/", "nmi_watchdog", fmt.Sprint(watchdog), "osrelease", "6.12.0",
		"perf_event_paranoid", "2", "perf_event_max_sample_rate", "100000", "perf_event_mlock_kb", "516")
	Set(tree, Devices, "software/type", "1", "tracepoint/type", "2", "breakpoint/type", "5")
	return tree
}

func x86(tree fstest.MapFS, vendor string, family, model, stepping int) fstest.MapFS {
	var info strings.Builder
	for cpu := range 4 {
		fmt.Fprintf(&info, "processor\t: %d\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: Fake CPU\nstepping\t: %d\n\n",
			cpu, vendor, family, model, stepping)
	}
	Set(tree, "proc/", "cpuinfo", info.String())
	return tree
}

// NoPMU is a virtual machine on Zen 3, without counters.
func NoPMU() fstest.MapFS { return x86(base(1, 0), "AuthenticAMD", 25, 1, 1) }

func intelCore(tree fstest.MapFS, name string, typ int, memLoads string) {
	Set(tree, Devices+name+"/", "type", fmt.Sprint(typ), "caps/max_precise", "3", "caps/branches", "16",
		"format/event", "config:0-7", "format/umask", "config:8-15", "format/edge", "config:18", "format/pc", "config:19",
		"format/inv", "config:23", "format/cmask", "config:24-31", "format/offcore_rsp", "config1:0-63", "format/ldlat", "config1:0-15",
		"events/cpu-cycles", "event=0x3c", "events/instructions", "event=0xc0", "events/ref-cycles", "event=0x00,umask=0x03",
		"events/branch-instructions", "event=0xc4", "events/branch-misses", "event=0xc5", "events/mem-loads", memLoads)
}

const bigLoads = "event=0xcd,umask=0x1,ldlat=3"

func goldenCove(tree fstest.MapFS, name string) {
	intelCore(tree, name, 4, bigLoads)
	Set(tree, Devices+name+"/", "format/frontend", "config1:0-23", "caps/branches", "32",
		"events/mem-loads-aux", "event=0x03,umask=0x82", "events/slots", "event=0x00,umask=0x4")
	for i, metric := range strings.Fields("retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound") {
		Set(tree, Devices+name+"/", "events/topdown-"+metric, fmt.Sprintf("event=0x00,umask=%#x", 0x80+i))
	}
}

// HaswellX has SMT and the NMI watchdog on, an energy counter, and two memory controllers.
func HaswellX() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x3f, 2)
	intelCore(tree, "cpu", 4, bigLoads)
	Set(tree, Devices+"cpu/", "format/any", "config:21")
	Set(tree, Devices+"power/", "type", fmt.Sprint(TypePower), "cpumask", "0", "format/event", "config:0-7",
		"events/energy-pkg", "event=0x02", "events/energy-pkg.unit", "Joules", "events/energy-pkg.scale", "2.3283064365386962890625e-10")
	for i := range 2 {
		Set(tree, fmt.Sprintf("%suncore_imc_%d/", Devices, i), "type", fmt.Sprint(20+i), "cpumask", "0",
			"format/event", "config:0-7", "format/umask", "config:8-15", "events/cas_count_read", "event=0x04,umask=0x03",
			"events/cas_count_read.unit", "MiB", "events/cas_count_read.scale", "6.103515625e-5")
	}
	return tree
}

// SapphireRapids needs mem-loads-aux, and has the topdown-* events.
func SapphireRapids() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x8f, 8)
	goldenCove(tree, "cpu")
	return tree
}

// AlderLake is hybrid: CPUs 0 and 1 are big cores, 2 and 3 small ones.
func AlderLake() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x97, 2)
	goldenCove(tree, "cpu_core")
	intelCore(tree, "cpu_atom", TypeAtom, "event=0xd0,umask=0x5,ldlat=3")
	Set(tree, Devices, "cpu_core/cpus", "0-1", "cpu_atom/cpus", "2-3")
	return tree
}

// Zen4 has IBS. With swfilt it runs Linux 6.14, where IBS can exclude the kernel.
func Zen4(swfilt bool) fstest.MapFS {
	tree := x86(base(1, 1), "AuthenticAMD", 25, 0x11, 1)
	Set(tree, Devices+"cpu/", "type", "4", "caps/max_precise", "0", "caps/branches", "16",
		"format/event", "config:0-7,32-35", "format/umask", "config:8-15", "format/edge", "config:18",
		"format/inv", "config:23", "format/cmask", "config:24-31", "events/cpu-cycles", "event=0x76", "events/instructions", "event=0xc0")
	Set(tree, Devices+"ibs_op/", "type", fmt.Sprint(TypeIBSOp), "caps/zen4_ibs_extensions", "1",
		"format/cnt_ctl", "config:19", "format/l3missonly", "config:16")
	Set(tree, Devices+"ibs_fetch/", "type", fmt.Sprint(TypeIBSFetch), "caps/zen4_ibs_extensions", "1",
		"format/rand_en", "config:57", "format/l3missonly", "config:59")
	if swfilt {
		Set(tree, Devices, "ibs_op/format/swfilt", "config2:0", "ibs_fetch/format/swfilt", "config2:0")
		Set(tree, "proc/sys/kernel/", "osrelease", "6.14.0")
	}
	return tree
}

// Arm64 is a Neoverse N2 of revision r0p2.
func Arm64() fstest.MapFS {
	tree := base(0, 0)
	for cpu := range 4 {
		Set(tree, fmt.Sprintf("sys/devices/system/cpu/cpu%d/", cpu), "regs/identification/midr_el1", "0x00000000410fd492")
	}
	Set(tree, Devices+"armv8_pmuv3_0/", "type", fmt.Sprint(TypeArm), "cpus", "0-3", "caps/slots", "0x00000005",
		"format/event", "config:0-15", "format/long", "config1:0")
	for name, code := range map[string]int{
		"l1i_cache_refill": 0x01, "l1d_cache_refill": 0x03, "l1d_cache": 0x04, "inst_retired": 0x08, "br_mis_pred": 0x10, "cpu_cycles": 0x11,
		"l2d_cache_refill": 0x17, "br_retired": 0x21, "br_mis_pred_retired": 0x22, "stall_frontend": 0x23, "stall_backend": 0x24,
		"dtlb_walk": 0x34, "itlb_walk": 0x35, "ll_cache_miss_rd": 0x37, "op_retired": 0x3a, "op_spec": 0x3b,
		"stall_slot_backend": 0x3d, "stall_slot_frontend": 0x3e, "stall_slot": 0x3f,
	} {
		Set(tree, Devices+"armv8_pmuv3_0/events/", name, fmt.Sprintf("event=0x%04x", code))
	}
	return tree
}

// WithTracepoints mounts tracefs, with sched:sched_switch (316) and syscalls:sys_enter_read (704).
func WithTracepoints(tree fstest.MapFS) fstest.MapFS {
	Set(tree, "sys/kernel/tracing/events/", "enable", "0", "sched/enable", "0",
		"sched/sched_switch/id", "316", "syscalls/sys_enter_read/id", "704")
	return tree
}
