package fakekernel

import (
	"maps"
	"slices"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

// Neoverse is a core with that many slots, six counters and the cycle counter: armv8pmu_get_event_idx.
// The generic events are those of armv8_pmuv3_perf_map and armv8_pmuv3_perf_cache_map.
func Neoverse(width uint64) CPU {
	return CPU{Arm: true, Cores: []*PMU{{
		Type: fakemachine.TypeArm, present: general(6) | fixed(0), constraints: []constraint{byCode(0x11, fixed(0)|anyGeneral)},
		generics: map[generic]uint64{
			genericCycles: 0x11, genericInstructions: 0x08, genericReferences: 0x04, genericMisses: 0x03,
			genericBranches: 0x21, genericBranchMisses: 0x22,
			l1Loads: 0x04, l1Misses: 0x03, l1iMisses: 0x01, llcMisses: 0x37, dtlbMisses: 0x05, itlbMisses: 0x02,
		},
		events: map[uint64]rate{
			0x11: cycles, 0x08: ops, 0x10: mispredicts, 0x22: mispredicts, 0x70: loads, 0x71: stores,
			0x03: missedL1, 0x42: missedL1, 0x17: servedBy(L3, DRAM), 0x52: servedBy(L3, DRAM), 0x37: servedBy(DRAM, DRAM),
			0x3a: ops, 0x3b: ops, 0x3d: stalledSlots(width), 0x3f: stalledSlots(width),
		},
	}}}
}

// FilteredGraviton has few events. The others open and count nothing, as kvm_pmu_create_perf_event skips
// them, and __armv8_pmuv3_map_event maps no generic event to them.
func FilteredGraviton() CPU {
	cpu := Neoverse(8)
	p := cpu.Cores[0]
	isFiltered := func(code uint64) bool {
		return !slices.Contains([]uint64{0x01, 0x03, 0x04, 0x08, 0x10, 0x11, 0x17, 0x23, 0x24}, code)
	}
	p.generics[genericBranchMisses] = 0x10
	maps.DeleteFunc(p.events, func(code uint64, _ rate) bool { return isFiltered(code) })
	maps.DeleteFunc(p.generics, func(_ generic, code uint64) bool { return isFiltered(code) })
	return cpu
}

// AppleM1 follows m1_pmu_perf_map and m1_pmu_event_affinity.
func AppleM1() CPU {
	const activeCycles, instructions = 0x02, 0x8c
	core := func() *PMU {
		return &PMU{
			present: general(10), needsExcludeGuest: true,
			constraints: []constraint{byCode(activeCycles, 0x3fd), byCode(instructions, 0x82), byEvent(0, 0xff, 0x3fc)},
			generics:    map[generic]uint64{genericCycles: activeCycles, genericInstructions: instructions},
			events:      map[uint64]rate{activeCycles: cycles, instructions: ops},
		}
	}
	return CPU{Arm: true, Cores: []*PMU{core().on(fakemachine.TypeArm, 0, 1), core().on(fakemachine.TypeAtom, 2, 3)}}
}
