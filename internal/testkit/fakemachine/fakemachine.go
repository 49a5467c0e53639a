// Package fakemachine gives tests the sysfs and procfs of machines that are
// not at hand, for event.Describe. The files are those that the drivers of
// Linux 6.12 make, unless a function says otherwise. Each call returns a new
// tree, which a test may change.
package fakemachine

import (
	"fmt"
	"maps"
	"strings"
	"testing/fstest"
)

// Devices is the folder of the PMUs.
const Devices = "sys/bus/event_source/devices/"

// The types that these machines' kernels gave to PMUs at boot.
const (
	TypeArm      = 7
	TypeAtom     = 8 // and that of Arm's second type of core
	TypePower    = 9
	TypeLowPower = 10
	TypeSPE      = 11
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

// Remove deletes the files below dir whose names start with one of the prefixes.
func Remove(tree fstest.MapFS, dir string, prefixes ...string) {
	for _, prefix := range prefixes {
		maps.DeleteFunc(tree, func(name string, _ *fstest.MapFile) bool { return strings.HasPrefix(name, dir+prefix) })
	}
}

func withRelease(tree fstest.MapFS, release string) fstest.MapFS {
	Set(tree, "proc/sys/kernel/", "osrelease", release)
	return tree
}

// WithTracepoints mounts tracefs, with sched:sched_switch (316) and syscalls:sys_enter_read (704).
func WithTracepoints(tree fstest.MapFS) fstest.MapFS {
	Set(tree, "sys/kernel/tracing/events/", "enable", "0", "sched/enable", "0",
		"sched/sched_switch/id", "316", "syscalls/sys_enter_read/id", "704")
	return tree
}
