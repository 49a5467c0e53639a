package catalog

import (
	"slices"
	"strings"
)

// A Design is what the counters of one type of core can do, beyond what its
// events say. The facts are those of Linux's drivers in arch/x86/events and
// drivers/perf. The zero Design is an unknown one.
type Design struct {
	Title     string
	Small     bool // one of Intel's Atom cores, or E-cores
	WithoutL3 bool // it is apart from the level 3 cache that the CPU's other cores share

	// Counters is the number of general counters of a thread. Some cores have
	// CountersAlone when SMT is off.
	Counters, CountersAlone int
	FixedCounters           bool // Intel's, for instructions, cycles and reference cycles
	CycleCounter            bool // Arm's
	// With SMT, an event from 0xD0 to 0xD3 leaves a thread half of its counters.
	HalvedByMemoryEvents bool
	SlotMetrics          int      // the topdown-* events that the kernel reads from the slots counter
	SlotEvents           []uint64 // on small cores, the codes of the first four instead

	MaxPrecise      int
	PreciseCounters int  // only this many counters have PEBS; 0 for all
	AllPrecise      bool // every event can use PEBS
	// Precise level 3 needs counter 0 and a period of 128.
	PreciseDistribution bool
	// Below that level, precise instructions need a general counter other than 0.
	PreciseInstructionsGeneral bool

	MinPeriod uint64
	// Errata limit the period of INST_RETIRED.PREC_DIST: at least 128, and a multiple of this.
	InstructionStep uint64

	LatencyEvent  uint64 // the code of the load latency event
	LatencyLeader bool   // it needs mem-loads-aux
	LatencyAlone  bool   // no other event may use PEBS beside it

	WideUnitMask bool // the unit mask has a second byte, in bits 40 to 47 of config
	// OffModuleResponse says that four registers behind config1 take the place of the two for offcore responses.
	OffModuleResponse bool

	Zen      int // the generation
	Neoverse bool
}

// The PMUs of Intel's hybrid CPUs, by the kernel's names.
const (
	BigCores      = "cpu_core"
	SmallCores    = "cpu_atom"
	LowPowerCores = "cpu_lowpower"
)

// HybridPMUs returns the PMUs of a model with several types of core, and nil for any other.
func (c CPU) HybridPMUs() []string {
	switch {
	case c.ID == arrowLakeH:
		return []string{BigCores, SmallCores, LowPowerCores}
	case bigCore(c.Name).Title != "" && smallCore(c.Name).Title != "":
		return []string{BigCores, SmallCores}
	}
	return nil
}

// resolvePMU returns the PMU whose events and design stand for pmu. A kernel that is older than
// a hybrid CPU gives all cores the one PMU "cpu", whose events are then named as on the big cores.
func (c CPU) resolvePMU(pmu string) string {
	hybrid := c.HybridPMUs()
	if hybrid != nil && !slices.Contains(hybrid, pmu) {
		return BigCores
	}
	return pmu
}

// Design returns the design behind one of the model's PMUs.
func (c CPU) Design(pmu string) Design {
	switch {
	case strings.HasPrefix(c.ID, "0x"):
		d := Design{Title: "Arm PMUv3", Counters: 6, CycleCounter: true, Neoverse: strings.HasPrefix(c.Name, "neoverse")}
		if c.Name == "a64fx" || c.Name == "hip08" {
			d.Counters = 8
		}
		return d
	case strings.HasPrefix(c.Name, "amdzen"):
		generation := c.Name[len("amdzen"):]
		return Design{Title: "Zen " + generation, Counters: 6, MinPeriod: 2, Zen: int(generation[0] - '0')}
	case c.Name == "k10":
		return Design{Title: "K10", Counters: 4, MinPeriod: 2}
	case c.Name == "knc":
		return Design{Title: "Knights Corner", Counters: 2, MinPeriod: 2}
	}
	switch c.resolvePMU(pmu) {
	case LowPowerCores:
		d := smallCore("meteorlake") // Arrow Lake-H keeps that generation's
		d.WithoutL3 = true
		return d
	case SmallCores:
		return smallCore(c.Name)
	}
	big := bigCore(c.Name)
	if big.Title == "" {
		return smallCore(c.Name)
	}
	return big
}

// MeantForPEBS reports whether an event is one that Intel marks as precise, for the tables that have dropped
// that mark. Those are the events that count at retirement, on a core where any event can use PEBS.
func (d Design) MeantForPEBS(e Event) bool {
	name := strings.ToUpper(e.Name)
	countsSlots := !d.Small && strings.HasPrefix(name, "UOPS_RETIRED.")
	return d.AllPrecise && strings.Contains(name, "_RETIRED.") && !countsSlots
}

func bigCore(name string) Design {
	d := Design{Counters: 4, CountersAlone: 8, FixedCounters: true, MaxPrecise: 3, PreciseCounters: 4, MinPeriod: 2, LatencyEvent: 0x1cd}
	recent := func(title string, counters, metrics int) {
		d.Title, d.Counters, d.CountersAlone, d.SlotMetrics = title, counters, 0, metrics
		d.AllPrecise, d.PreciseCounters, d.PreciseDistribution = true, 0, metrics > 4
	}
	switch name {
	case "nehalemep", "nehalemex":
		d.Title, d.CountersAlone, d.MaxPrecise, d.LatencyEvent, d.MinPeriod = "Nehalem", 0, 2, 0x100b, 32
	case "westmereep-dp", "westmereep-sp", "westmereex":
		d.Title, d.CountersAlone, d.MaxPrecise, d.LatencyEvent = "Westmere", 0, 2, 0x100b
	case "sandybridge", "jaketown":
		d.Title, d.MaxPrecise, d.HalvedByMemoryEvents, d.LatencyAlone = "Sandy Bridge", 2, true, true
	case "ivybridge", "ivytown":
		d.Title, d.HalvedByMemoryEvents = "Ivy Bridge", true
	case "haswell", "haswellx":
		d.Title, d.HalvedByMemoryEvents, d.MinPeriod, d.InstructionStep = "Haswell", true, 32, 1
	case "broadwell", "broadwellde", "broadwellx":
		d.Title, d.InstructionStep = "Broadwell", 64
	case "skylake", "skylakex", "cascadelakex":
		d.Title = "Skylake"
	case "icelake", "icelakex", "rocketlake", "tigerlake":
		recent("Sunny Cove", 8, 4)
	case "alderlake", "sapphirerapids", "emeraldrapids":
		recent("Golden Cove", 8, 8)
		d.LatencyLeader, d.PreciseInstructionsGeneral = true, true
	case "meteorlake", "graniterapids":
		recent("Redwood Cove", 8, 8)
		d.PreciseInstructionsGeneral = true
	case "lunarlake", "arrowlake":
		recent("Lion Cove", 10, 8)
		d.WideUnitMask = true
	case "pantherlake":
		recent("Cougar Cove", 10, 8)
		d.WideUnitMask = true
	case "novalake":
		recent("Coyote Cove", 8, 8)
		d.WideUnitMask, d.OffModuleResponse = true, true
	default:
		return Design{}
	}
	return d
}

func smallCore(name string) Design {
	d := Design{Small: true, Counters: 4, FixedCounters: true, MaxPrecise: 3, MinPeriod: 2}
	recent := func(title string, counters int) {
		d.Title, d.Counters, d.AllPrecise, d.PreciseDistribution, d.LatencyEvent = title, counters, true, true, 0x5d0
	}
	sinceSkymont := func(title string) {
		recent(title, 8)
		d.WideUnitMask, d.SlotEvents = true, []uint64{0x2c2, 0x73, 0x19c, 0x2a4}
	}
	switch name {
	case "bonnell":
		d.Title, d.Counters, d.MaxPrecise, d.PreciseCounters = "Bonnell", 2, 2, 1
	case "silvermont", "knightslanding":
		d.Title, d.Counters, d.MaxPrecise, d.PreciseCounters = "Silvermont", 2, 2, 1
	case "goldmont":
		d.Title, d.PreciseCounters = "Goldmont", 1
	case "goldmontplus":
		d.Title, d.AllPrecise = "Goldmont Plus", true
	case "elkhartlake", "snowridgex":
		d.Title, d.AllPrecise, d.SlotEvents = "Tremont", true, []uint64{0xc2, 0x673, 0x71, 0x74}
	case "alderlake", "alderlaken":
		recent("Gracemont", 6)
		d.SlotEvents = []uint64{0xc2, 0x73, 0x71, 0x74}
	case "meteorlake", "sierraforest", "grandridge":
		recent("Crestmont", 8)
		d.SlotEvents = []uint64{0x72, 0x73, 0x71, 0x74}
	case "lunarlake", "arrowlake":
		sinceSkymont("Skymont")
		d.WithoutL3 = name == "lunarlake"
	case "pantherlake", "clearwaterforest":
		sinceSkymont("Darkmont")
	case "novalake":
		sinceSkymont("Arctic Wolf")
		d.OffModuleResponse = true
	default:
		return Design{}
	}
	return d
}
