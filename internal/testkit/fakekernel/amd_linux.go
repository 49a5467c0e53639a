package fakekernel

import "golang.org/x/sys/unix"

// zen follows amd_zen4_perfmon_event_map and amd_hw_cache_event_ids_f17h. Its counters are never precise.
func zen(width uint64) *PMU {
	const backendStalls = 0x1_0000_1ea0
	return &PMU{
		Type: unix.PERF_TYPE_RAW, present: general(6), watchdog: true, leastPeriod: 2,
		generics: map[generic]uint64{
			genericCycles: 0x76, genericInstructions: 0xc0, genericReferences: 0xff60, genericMisses: 0x964,
			genericBranches: 0xc2, genericBranchMisses: 0xc3, genericRefCycles: 0x1_0000_0120,
			l1Loads: 0x40, l1Misses: 0xc860, l1iMisses: 0x81, dtlbMisses: 0xf045, itlbMisses: 0xff85,
		},
		events: map[uint64]rate{
			0x76: cycles, 0xc0: ops, 0xc3: mispredicts, 0x129: loads, 0x229: stores,
			0xff43: missedL1, 0xdf43: missedL1, 0xc860: missedL1,
			0xc1: ops, 0x7aa: ops, backendStalls: stalledSlots(width),
		},
	}
}

// Zen4 has IBS.
func Zen4(softwareFilter bool) CPU {
	return CPU{Cores: []*PMU{zen(6)}, IBS: true, SoftwareFilter: softwareFilter}
}

// Zen6 has IBS, under a kernel with the software filter.
func Zen6() CPU { return CPU{Cores: []*PMU{zen(8)}, IBS: true, SoftwareFilter: true} }

// Zen4Guest has the core's counters alone.
func Zen4Guest() CPU {
	p := zen(6)
	p.watchdog = false
	return cores(p)
}
