package fakekernel

import (
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

// A CPU is the hardware under a Kernel. Each matches the tree of the same name in fakemachine.
type CPU struct {
	Cores []*PMU
	IBS   bool
	Arm   bool
	// SoftwareFilter lets IBS exclude privilege levels, as from Linux 6.14.
	SoftwareFilter bool
}

// A PMU is the counters of one kind of core.
type PMU struct {
	Type       uint32
	CPUs       []int // nil for all
	MaxPrecise int
	// Taken says that another user's pinned events hold every counter.
	Taken bool
	// Counters is how many events run at once, each on its own; 0 for any number.
	Counters int

	events        map[uint64]filter // by config
	latency       uint64            // the config of the load latency event
	needsAux      bool
	twoLatencies  bool // PMU_FL_INSTR_LATENCY
	leastPeriod   uint64
	leastPeriodP3 uint64 // at precise level 3
}

// A filter says whether an event counts an operation.
type filter func(*Step) bool

func anyOp(*Step) bool     { return true }
func isLoad(s *Step) bool  { return s.Served != 0 }
func isStore(s *Step) bool { return s.Store }

func servedBy(nearest, farthest Level) filter {
	return func(s *Step) bool { return nearest <= s.Served && s.Served <= farthest }
}

// The codes are those of Intel's MEM_UOPS_RETIRED and MEM_LOAD_UOPS_RETIRED, and their successors.
func bigCore() *PMU {
	return &PMU{Type: 4, MaxPrecise: 3, latency: 0x1cd, events: map[uint64]filter{
		0x81d0: isLoad, 0x82d0: isStore,
		0x01d1: servedBy(L1, L1), 0x02d1: servedBy(L2, L2), 0x04d1: servedBy(L3, Modified),
		0x08d1: servedBy(L2, DRAM), 0x10d1: servedBy(L3, DRAM), 0x20d1: servedBy(DRAM, DRAM),
	}}
}

// HaswellX has PEBS and refuses short periods.
func HaswellX() CPU {
	core := bigCore()
	core.leastPeriod = 32
	return CPU{Cores: []*PMU{core}}
}

// SapphireRapids wants mem-loads-aux beside load latency.
func SapphireRapids() CPU {
	core := bigCore()
	core.needsAux, core.twoLatencies, core.leastPeriodP3 = true, true, 128
	return CPU{Cores: []*PMU{core}}
}

// AlderLake has big cores on CPUs 0 and 1, and small ones on 2 and 3.
func AlderLake() CPU {
	big := SapphireRapids().Cores[0]
	big.CPUs = []int{0, 1}
	small := &PMU{Type: fakemachine.TypeAtom, CPUs: []int{2, 3}, MaxPrecise: 3, twoLatencies: true, latency: 0x5d0, events: map[uint64]filter{
		0x81d0: isLoad, 0x82d0: isStore, 0x02d1: servedBy(L2, L2), 0x04d1: servedBy(L3, Modified), 0x80d1: servedBy(DRAM, DRAM),
	}}
	return CPU{Cores: []*PMU{big, small}}
}

// Zen4 has IBS, and core counters that are never precise.
func Zen4(softwareFilter bool) CPU {
	core := &PMU{Type: 4, events: map[uint64]filter{0x0129: isLoad, 0x0229: isStore, 0xff43: servedBy(L2, DRAM)}}
	return CPU{Cores: []*PMU{core}, IBS: true, SoftwareFilter: softwareFilter}
}
