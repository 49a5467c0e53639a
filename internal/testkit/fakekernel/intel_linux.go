package fakekernel

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

// The tables are those of arch/x86/events/intel/core.c and ds.c, under the names in the comments.

const (
	offcoreBits  = 0x3f_ffff_ffff
	latencyBits  = 0xffff
	frontendBits = 0x7fff1f
)

// architectural is what the default case of intel_pmu_init knows of any core: intel_perfmon_event_map and intel_gen_event_constraints.
func architectural(counters int) *PMU {
	return &PMU{
		Type: unix.PERF_TYPE_RAW, MaxPrecise: 3, watchdog: true, leastPeriod: 2, callStacks: true,
		present:     general(counters) | fixed(0) | fixed(1) | fixed(2),
		constraints: []constraint{byCode(0xc0, fixed(0)|anyGeneral), byCode(0x3c, fixed(1)|anyGeneral), byCode(0x300, fixed(2))},
		generics: map[generic]uint64{
			genericCycles: 0x3c, genericInstructions: 0xc0, genericReferences: 0x4f2e, genericMisses: 0x412e,
			genericBranches: 0xc4, genericBranchMisses: 0xc5, genericRefCycles: 0x300,
		},
		events: map[uint64]rate{
			0x3c: cycles, 0x300: cycles, 0xc0: ops, 0xc5: mispredicts, 0x412e: servedBy(DRAM, DRAM), 0x81d0: loads, 0x82d0: stores,
		},
		extraRegisters: map[uint64]uint64{},
	}
}

// bigCore counts Intel's MEM_LOAD_RETIRED and the events of top-down level 1.
func bigCore(counters int, width uint64) *PMU {
	p := architectural(counters)
	p.latency, p.extraRegisters[0x1cd] = 0x1cd, latencyBits
	maps.Copy(p.events, map[uint64]rate{
		0x01d1: servedBy(L1, L1), 0x02d1: servedBy(L2, L2), 0x04d1: servedBy(L3, Modified),
		0x08d1: missedL1, 0x10d1: servedBy(L3, DRAM), 0x20d1: servedBy(DRAM, DRAM),
		0x151: missedL1, 0xe124: missedL1, 0x1c0: ops, 0x4c5: mispredicts,
		0x2c2: ops, 0x10e: ops, slotsCode: slots(width), 0x1a4: slots(width), 0x2a4: stalledSlots(width),
		0x13c: cycles, 0x23c: cycles, // the core's other thread is idle
		0x8000: ops, 0x8300: stalledSlots(width),
	})
	return p
}

// mapCaches gives the codes of the generic cache events, with the offcore event for the last level.
func (p *PMU) mapCaches(l1, l1i, offcore, dtlb, itlb uint64) {
	maps.Copy(p.generics, map[generic]uint64{l1Loads: 0x81d0, l1Misses: l1, l1iMisses: l1i, llcMisses: offcore, dtlbMisses: dtlb, itlbMisses: itlb})
	p.extraRegisters[offcore] = offcoreBits
}

// HaswellX has four counters, as SMT is on, and refuses short periods.
func HaswellX() CPU {
	p := bigCore(4, 4)
	p.leastPeriod, p.halvedByLoads = 32, true
	p.mapCaches(0x151, 0x280, 0x1b7, 0x108, 0x185)
	p.constraints = append(p.constraints, // intel_hsw_event_constraints
		byUnitMask(0x148, 0x4), byUnitMask(0x1c0, 0x2), byEvent(0xcd, 0xcd, 0x8), byUnitMask(0x8a3, 0x4), byUnitMask(0xca3, 0x4))
	p.pebsConstraints = []constraint{byUnitMask(0x1c0, 0x2), byEvent(0, 0xff, 0xf)}
	return cores(p)
}

// SkylakeX has four counters, as SMT is on.
func SkylakeX() CPU {
	p := bigCore(4, 4)
	p.mapCaches(0x151, 0x283, 0x1b7, 0xe08, 0xe85)
	p.extraRegisters[0x1c6] = frontendBits
	p.constraints = append(p.constraints, byUnitMask(0x1c0, 0x2)) // intel_skl_event_constraints
	p.pebsConstraints = []constraint{byUnitMask(0x1c0, 0x2), byEvent(0, 0xff, 0xf)}
	return cores(p)
}

// withSlots is a big core from Ice Lake on.
func withSlots(counters int, width uint64, metrics int, constraints ...constraint) *PMU {
	p := bigCore(counters, width)
	p.present |= fixed(3)
	p.slotMetrics = metrics
	p.constraints = slices.Concat(p.constraints, []constraint{byCode(0x100, fixed(0)), byCode(slotsCode, fixed(3))}, constraints)
	p.extraRegisters[0x1c6] = frontendBits
	return p
}

// IceLakeX has the slots counter, and eight general ones.
func IceLakeX() CPU {
	p := withSlots(8, 5, 4, // intel_icl_event_constraints
		byEvent(0x03, 0x0a, 0xf), byEvent(0x1f, 0x28, 0xf), byEvent(0x32, 0x32, 0xf), byEvent(0x48, 0x56, 0xf), byEvent(0x60, 0x8b, 0xf),
		byUnitMask(0x4a3, 0xff), byUnitMask(0x10a3, 0xff), byUnitMask(0x14a3, 0xff), byEvent(0xa3, 0xa3, 0xf),
		byEvent(0xa8, 0xb0, 0xf), byEvent(0xb7, 0xbd, 0xf), byEvent(0xd0, 0xe6, 0xf), byEvent(0xef, 0xf4, 0xf))
	p.mapCaches(0x151, 0x283, 0x1b7, 0xe08, 0xe85)
	return cores(p)
}

// IceLakeGuest is IceLakeX under KVM, which has KVM_MAX_NR_INTEL_FIXED_COUNTERS of 3, and passes on
// neither PEBS, branch records nor the registers behind config1.
func IceLakeGuest() CPU {
	p := IceLakeX().Cores[0]
	p.present &^= fixed(3)
	p.MaxPrecise, p.slotMetrics, p.callStacks, p.hidesRegisters, p.watchdog = 0, 0, false, true, false
	return cores(p)
}

// sinceGoldenCove follows intel_pmu_init_glc.
func sinceGoldenCove(counters int, width uint64, constraints ...constraint) *PMU {
	p := withSlots(counters, width, 8, append(constraints, byUnitMask(0x4a4, 0x1), byUnitMask(0x8a4, 0x1), byEvent(0xd0, 0xdf, 0xf))...)
	p.twoLatencies, p.leastPeriodP3 = true, 128
	p.mapCaches(0xe124, 0xe424, 0x12a, 0xe12, 0xe11)
	return p
}

// SapphireRapids wants mem-loads-aux beside load latency.
func SapphireRapids() CPU {
	p := sinceGoldenCove(8, 6, // intel_glc_event_constraints
		byEvent(0x2e, 0x2e, 0xff), byEvent(0x3c, 0x3c, 0xff), byEvent(0x01, 0x8f, 0xf), byUnitMask(0x2cd, 0x1))
	p.pebsConstraints = []constraint{byEvent(0xc0, 0xc0, 0xfe), byUnitMask(0x1cd, 0xfe)}
	p.needsAux = true
	return cores(p)
}

func lionCove() *PMU {
	p := sinceGoldenCove(10, 8, // intel_lnc_event_constraints
		byEvent(0x20, 0x20, 0xf), byUnitMask(0x12a, 0xf), byUnitMask(0x148, 0x4), byUnitMask(0x10a4, 0x8), byUnitMask(0x1cd, 0x3fc))
	p.extraRegisters[0x3c6] = frontendBits
	return p
}

// smallCore follows intel_pmu_init_grt. glp_hw_cache_event_ids has no code for L1-dcache-load-misses.
func smallCore(counters int, events map[uint64]rate) *PMU {
	p := architectural(counters)
	p.latency, p.extraRegisters[0x5d0], p.twoLatencies, p.leastPeriodP3 = 0x5d0, latencyBits, true, 128
	p.pebsConstraints = []constraint{byUnitMask(0x5d0, 0x3)}
	p.mapCaches(0, 0x280, 0x1b7, 0xe08, 0x481)
	maps.Copy(p.events, events)
	return p
}

func gracemont() *PMU {
	return smallCore(6, map[uint64]rate{
		0x01d1: servedBy(L1, L1), 0x02d1: servedBy(L2, L2), 0x04d1: servedBy(L3, Modified),
		0x08d1: missedL1, 0x10d1: servedBy(L3, DRAM), 0x80d1: servedBy(DRAM, DRAM),
		0xc2: ops, 0x74: stalledSlots(5),
	})
}

func crestmont() *PMU {
	return smallCore(8, map[uint64]rate{
		0x01d1: servedBy(L1, L1), 0x02d1: servedBy(L2, L2), 0x40d1: missedL1, 0x80d1: servedBy(L3, DRAM),
		0x72: ops, 0x74: stalledSlots(6),
	})
}

// skymont has fixed counters for three of the top-down events: intel_skt_event_constraints.
func skymont() *PMU {
	p := crestmont()
	p.events[0x2c2], p.events[0x2a4] = ops, stalledSlots(8)
	p.present |= fixed(4) | fixed(5) | fixed(6)
	p.constraints = append(p.constraints,
		byCode(0x73, fixed(4)|anyGeneral), byCode(0x19c, fixed(5)|anyGeneral), byCode(0x2c2, fixed(6)|anyGeneral))
	return p
}

func hybrid(big, small *PMU) CPU {
	return cores(big.on(unix.PERF_TYPE_RAW, 0, 1), small.on(fakemachine.TypeAtom, 2, 3))
}

// AlderLake has big cores on CPUs 0 and 1, and small ones on 2 and 3.
func AlderLake() CPU { return hybrid(SapphireRapids().Cores[0], gracemont()) }

// AlderLakeWithoutECores has the PMU of the small cores, on no CPU.
func AlderLakeWithoutECores() CPU {
	cpu := AlderLake()
	cpu.Cores[0].CPUs, cpu.Cores[1].CPUs = []int{0, 1, 2, 3}, []int{}
	return cpu
}

// LunarLake also serves for Panther Lake, and for the hybrid CPU that the catalog lacks.
func LunarLake() CPU { return hybrid(lionCove(), skymont()) }

// ArrowLakeH has a third type of core, on CPU 3.
func ArrowLakeH() CPU {
	return cores(lionCove().on(unix.PERF_TYPE_RAW, 0, 1), skymont().on(fakemachine.TypeAtom, 2), crestmont().on(fakemachine.TypeLowPower, 3))
}

// NovaLake follows intel_pmu_init_pnc, of Linux 7.0. Its big cores have new unit masks for loads.
// The registers of MEM_LOAD_L2_MISS_RETIRED came into intel_pnc_extra_regs later.
func NovaLake(knowsLoadRegisters bool) CPU {
	big := sinceGoldenCove(8, 8, byUnitMask(0x1cd, 0xfc))
	maps.DeleteFunc(big.events, func(code uint64, _ rate) bool { return code&0xff == 0xd1 })
	maps.Copy(big.events, map[uint64]rate{0x06d1: servedBy(L1, L1), 0x10d1: missedL1, 0x20d1: servedBy(L2, L2)})
	if knowsLoadRegisters {
		big.extraRegisters[0x1d6], big.events[0x1d6] = 0x40ff_ffff_0000_ffff, servedBy(DRAM, DRAM)
	}
	return hybrid(big, skymont())
}

// ClearwaterForest has small cores alone.
func ClearwaterForest() CPU { return cores(skymont()) }

// OnOlderKernel is a recent big core under the default case of intel_pmu_init. It has no cache events and no
// extra registers, so load latency opens with no threshold set.
func OnOlderKernel() CPU {
	p := architectural(8)
	p.MaxPrecise, p.events = 2, bigCore(8, 6).events
	return cores(p)
}
