package event

import (
	"slices"
	"strings"
	"sync"
)

// The fixed values of perf_event_attr.type.
const (
	typeHardware = iota
	typeSoftware
	typeTracepoint
	typeCache
	typeRaw
	typeBreakpoint
)

// Default sample-after values. They are prime, so that sampling does not alias with a
// loop's length, and give a few thousand samples a second when the event is at its busiest.
const (
	cycleSAV = 2_000_003
	usualSAV = 200_003
	missSAV  = 100_003
	rareSAV  = 20_011
	clockSAV = 1_000_003 // nanoseconds
	trapSAV  = 251       // each occurrence enters the kernel
)

// A generic event is one that the kernel defines for all CPUs.
type generic struct {
	names    string // ours first, then perf's others
	typ      uint32
	config   uint64
	sav      uint64
	inKernel bool // it never happens in user space
	about    string
}

func (g generic) name() string {
	name, _, _ := strings.Cut(g.names, " ")
	return name
}

var plainGenerics = [...]generic{
	{"cpu-clock", typeSoftware, 0, clockSAV, false, "time on a CPU, by a timer"},
	{"task-clock", typeSoftware, 1, clockSAV, false, "time on a CPU, by the scheduler's clock"},
	{"page-faults faults", typeSoftware, 2, trapSAV, false, "page faults"},
	{"context-switches cs", typeSoftware, 3, 101, true, "times that a thread left its CPU"},
	{"cpu-migrations migrations", typeSoftware, 4, 7, true, "moves of a thread to another CPU"},
	{"minor-faults", typeSoftware, 5, trapSAV, false, "page faults served from memory"},
	{"major-faults", typeSoftware, 6, 7, false, "page faults that waited for storage"},
	{"alignment-faults", typeSoftware, 7, 101, false, "unaligned accesses that the kernel fixed up"},
	{"emulation-faults", typeSoftware, 8, 101, false, "instructions that the kernel emulated"},
	{"cgroup-switches", typeSoftware, 11, 101, true, "context switches into another cgroup"},

	{"cycles cpu-cycles", typeHardware, 0, cycleSAV, false, "core cycles while not halted"},
	{"instructions", typeHardware, 1, cycleSAV, false, "instructions retired"},
	{"cache-references", typeHardware, 2, missSAV, false, "cache accesses, at a level that the kernel picks for each CPU"},
	{"cache-misses", typeHardware, 3, rareSAV, false, "cache misses, at a level that the kernel picks for each CPU"},
	{"branches branch-instructions", typeHardware, 4, 400_009, false, "branches retired"},
	{"branch-misses", typeHardware, 5, missSAV, false, "mispredicted branches"},
	{"bus-cycles", typeHardware, 6, missSAV, false, "cycles of the bus or crystal clock"},
	{"stalled-cycles-frontend idle-cycles-frontend", typeHardware, 7, cycleSAV, false, "cycles in which the front end delivered nothing"},
	{"stalled-cycles-backend idle-cycles-backend", typeHardware, 8, cycleSAV, false, "cycles in which the back end took nothing"},
	{"ref-cycles", typeHardware, 9, cycleSAV, false, "cycles at the fixed reference rate while not halted"},
}

// generics adds the cache events, which are named by cache, operation and result.
var generics = sync.OnceValue(func() []generic {
	const loads, stores, prefetches = 1, 2, 4
	caches := []struct {
		name, about  string
		operations   int
		sav, missSAV uint64
	}{
		{"L1-dcache", "the level 1 data cache", loads | stores | prefetches, cycleSAV, missSAV},
		{"L1-icache", "the level 1 instruction cache", loads | prefetches, cycleSAV, missSAV},
		{"LLC", "the last-level cache", loads | stores | prefetches, missSAV, rareSAV},
		{"dTLB", "the data TLB", loads | stores | prefetches, cycleSAV, rareSAV},
		{"iTLB", "the instruction TLB", loads, usualSAV, rareSAV},
		{"branch", "the branch predictor", loads, 400_009, missSAV},
		{"node", "this NUMA node's memory", loads | stores | prefetches, rareSAV, rareSAV},
	}
	all := slices.Clone(plainGenerics[:])
	for id, cache := range caches {
		for op, words := range [][2]string{{"load", "loads"}, {"store", "stores"}, {"prefetch", "prefetches"}} {
			if cache.operations&(1<<op) == 0 {
				continue
			}
			one, many, config := cache.name+"-"+words[0], cache.name+"-"+words[1], uint64(id|op<<8)
			all = append(all,
				generic{many + " " + one, typeCache, config, cache.sav, false, words[1] + " that reach " + cache.about},
				generic{one + "-misses " + many + "-misses " + one + "-miss", typeCache, config | 1<<16, cache.missSAV, false, words[1] + " that miss " + cache.about})
		}
	}
	return all
})

var genericsByName = sync.OnceValue(func() map[string]generic {
	byName := map[string]generic{}
	for _, g := range generics() {
		for name := range strings.FieldsSeq(strings.ToLower(g.names)) {
			byName[name] = g
		}
	}
	return byName
})

func findGeneric(name string) (generic, bool) {
	g, ok := genericsByName()[strings.ToLower(strings.ReplaceAll(name, "_", "-"))]
	return g, ok
}

func (g generic) software() draftAttr {
	return draftAttr{
		Attr: Attr{Event: g.name(), PMU: "software", Type: typeSoftware, Config: g.config, Clock: g.config <= 1},
		sav:  g.sav, inKernel: g.inKernel,
	}
}

// generic returns g on this core's counters, or false where the kernel is known not to map it.
func (c *core) generic(g generic) (draftAttr, bool) {
	s := c.draft(g.name(), g.config)
	s.Type, s.sav = g.typ, g.sav
	// On Arm the CPU that it is opened on picks the PMU, and before Linux 6.6 naming one is refused.
	if strings.HasPrefix(c.name, "cpu_") && (c.kind != "" || c.typ != typeRaw) {
		s.Config |= uint64(c.typ) << 32
	}
	switch g.name() {
	case "cycles", "instructions":
		s.pebs, s.Fixed = c.AllPrecise, c.FixedCounters || c.CycleCounter && g.name() == "cycles"
	case "ref-cycles":
		s.Fixed = c.FixedCounters
	case "branches", "branch-misses":
		s.pebs = c.AllPrecise
	}
	code, known := c.table().Generic(g.name())
	return s, code != 0 || !known
}
