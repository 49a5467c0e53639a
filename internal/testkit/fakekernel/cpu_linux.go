package fakekernel

import "golang.org/x/sys/unix"

// A CPU is the hardware under a Kernel. Each matches the tree of the same name in fakemachine.
// The zero CPU has no counters.
type CPU struct {
	Cores []*PMU
	Arm   bool
	IBS   bool
	SPE   bool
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
	// Counters, unless it is 0, takes the place of the constraints: that many events run at once.
	Counters int

	present         counterMask
	constraints     []constraint
	pebsConstraints []constraint // for precise events; they go first
	watchdog        bool         // the NMI watchdog counts cycles on it
	halvedByLoads   bool         // with SMT, an event from 0xd0 to 0xd3 leaves half of the general counters
	slotMetrics     int          // how many topdown-* events the slots counter gives

	events map[uint64]rate // by code; any other counts nothing
	// generics has the codes of the generic events. Of the cache events, only those that aliases use are scripted.
	generics       map[generic]uint64
	extraRegisters map[uint64]uint64 // the bits that config1 may have, by code
	hidesRegisters bool              // a hypervisor does not pass those registers on

	callStacks        bool   // its branch records can keep a call stack
	latency           uint64 // the code of the load latency event
	needsAux          bool
	twoLatencies      bool // PMU_FL_INSTR_LATENCY
	leastPeriod       uint64
	leastPeriodP3     uint64 // at precise level 3, which then needs counter 0
	needsExcludeGuest bool
}

// on gives a PMU of a hybrid CPU its type and CPUs.
func (p *PMU) on(typ uint32, cpus ...int) *PMU {
	p.Type, p.CPUs = typ, cpus
	return p
}

func cores(pmus ...*PMU) CPU { return CPU{Cores: pmus} }

// A generic is the type and config of one of the kernel's generic events.
type generic struct{ typ, config uint32 }

const cacheMiss = unix.PERF_COUNT_HW_CACHE_RESULT_MISS << 16

var (
	genericCycles       = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES}
	genericInstructions = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS}
	genericReferences   = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_REFERENCES}
	genericMisses       = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_MISSES}
	genericBranches     = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_BRANCH_INSTRUCTIONS}
	genericBranchMisses = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_BRANCH_MISSES}
	genericRefCycles    = generic{unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_REF_CPU_CYCLES}

	l1Loads    = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_L1D}
	l1Misses   = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_L1D | cacheMiss}
	l1iMisses  = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_L1I | cacheMiss}
	llcMisses  = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_LL | cacheMiss}
	dtlbMisses = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_DTLB | cacheMiss}
	itlbMisses = generic{unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_ITLB | cacheMiss}
)

// A rate is how far one run of a step advances an event.
type rate func(*Step) uint64

func isLoad(s *Step) bool { return s.Served != 0 }

func ops(*Step) uint64           { return 1 }
func cycles(s *Step) uint64      { return s.cycles() }
func stores(s *Step) uint64      { return flag[uint64](s.Store, 1) }
func mispredicts(s *Step) uint64 { return flag[uint64](s.Mispredicted, 1) }

func servedBy(nearest, farthest Level) rate {
	return func(s *Step) uint64 { return flag[uint64](nearest <= s.Served && s.Served <= farthest, 1) }
}

var loads, missedL1 = servedBy(L1, DRAM), servedBy(L2, DRAM)

// A step retires one op. All its other slots wait for the back end.
func slots(width uint64) rate { return func(s *Step) uint64 { return width * s.cycles() } }

func stalledSlots(width uint64) rate { return func(s *Step) uint64 { return width*s.cycles() - 1 } }
