package fakemachine

import (
	"fmt"
	"testing/fstest"
)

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

// Zen6 runs Linux 7.0.
func Zen6() fstest.MapFS { return withRelease(x86(Zen4(true), "AuthenticAMD", 26, 0x50, 0), "7.0.0") }

// Zen4Guest is a KVM guest with counters. No guest has IBS.
func Zen4Guest() fstest.MapFS {
	tree := Zen4(false)
	Remove(tree, Devices, "ibs_", "cpu/caps/branches")
	Set(tree, "proc/sys/kernel/", "nmi_watchdog", "0")
	return tree
}
