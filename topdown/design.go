package topdown

import (
	"maps"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/sampler/event"
)

const (
	unitSlots  = "slots"
	unitCycles = "cycles"

	// totalSlots is the term for the root. Without it, the root is the clock event.
	totalSlots = "total_slots"

	// Intel's slots, on their fixed counter and on a general one.
	fixedSlots   = "TOPDOWN.SLOTS"
	generalSlots = "TOPDOWN.SLOTS_P"
)

// terms are formulas by name. One named after a category gives that node's
// share of the root; the others are steps on the way.
type terms map[string]string

func (t terms) with(more terms) terms {
	all := maps.Clone(t)
	maps.Copy(all, more)
	return all
}

// A design is the model of one type of core, as data.
type design struct {
	title string
	pmu   string // empty unless the CPU is hybrid
	width int    // slots in a cycle; where no formula needs it, a guess that only sets the periods
	// clock is the event whose samples carry the tree: cycles, or slots where they are counted.
	clock string
	terms terms
	// standIns are formulas by event name. One replaces its event wherever its own inputs were measured.
	standIns terms
	// countStandIns says that counting should ask for the stand-ins.
	countStandIns bool
	// gaps says, for a category, why its children cannot fill it.
	gaps  map[string]string
	notes []string
}

func (d design) unit() string {
	if d.terms[totalSlots] == "" {
		return unitCycles
	}
	return unitSlots
}

// synonyms are events that count the same thing under another name or on another counter.
func synonyms(name string) []string {
	switch name {
	case "cycles":
		return []string{"cpu-cycles"}
	case "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE":
		return []string{name + "_P", "cycles", "cpu-cycles"}
	case "ls_not_halted_cyc", "CPU_CLK_UNHALTED", "CPU_CYCLES":
		return []string{"cycles", "cpu-cycles"}
	case "INST_RETIRED.ANY":
		return []string{name + "_P", "instructions"}
	case fixedSlots:
		return []string{generalSlots, "slots"}
	case "CPU_CLK_UNHALTED.REF_XCLK", "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE":
		return []string{strings.Replace(name, "CPU_CLK_", "CPU_CLK_THREAD_", 1)}
	case "BR_MISP_RETIRED.ALL_BRANCHES":
		return []string{name + "_PEBS", "branch-misses"}
	case "IDQ_UOPS_NOT_DELIVERED.CORE", "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE":
		return []string{strings.Replace(name, "UOPS_NOT_DELIVERED", "BUBBLES", 1)}
	}
	if fixed, ok := strings.CutSuffix(name, ".ALL_P"); ok {
		return []string{fixed + ".ALL"}
	}
	return nil
}

// hybridDesigns returns those of a hybrid CPU's designs whose cores the machine has, in the kernel's order of PMUs.
func hybridDesigns(m *event.Machine, designs ...design) []design {
	var present []design
	for i, pmu := range []string{catalog.BigCores, catalog.SmallCores, catalog.LowPowerCores}[:len(designs)] {
		designs[i].pmu = pmu
		if slices.Contains(m.CorePMUs(), pmu) {
			present = append(present, designs[i])
		}
	}
	if present == nil { // the kernel is older than the CPU. Counts from elsewhere can still be evaluated.
		return designs
	}
	return present
}

// designsFor returns nil for a CPU without a model.
func designsFor(m *event.Machine) []design {
	var d design
	switch m.Name {
	case "sandybridge":
		d = sandyBridge(m.SMT, "MEM_LOAD_UOPS_MISC_RETIRED.LLC_MISS")
	case "jaketown":
		d = sandyBridge(m.SMT, "MEM_LOAD_UOPS_RETIRED.LLC_MISS")
	case "ivybridge", "ivytown":
		d = ivyBridge(m.SMT)
	case "haswell", "haswellx":
		d = haswell(m.SMT)
	case "broadwell", "broadwellde", "broadwellx":
		d = broadwell(m.SMT)
	case "skylake", "skylakex", "cascadelakex":
		d = skylake(m.SMT)
	case "icelake", "icelakex", "tigerlake", "rocketlake":
		d = iceLake()
	case "sapphirerapids", "emeraldrapids":
		d = goldenCove("Golden Cove")
	case "graniterapids":
		d = goldenCove("Redwood Cove")
	case "alderlake":
		return hybridDesigns(m, goldenCove("Golden Cove"), gracemont())
	case "meteorlake":
		return hybridDesigns(m, goldenCove("Redwood Cove"), crestmont())
	case "lunarlake":
		return hybridDesigns(m, lionCove("Lion Cove"), eCore("Skymont", 8, "ALL_P"))
	case "arrowlake":
		return hybridDesigns(m, lionCove("Lion Cove"), eCore("Skymont", 8, "ALL_P"), crestmont())
	case "pantherlake":
		return hybridDesigns(m, lionCove("Cougar Cove"), eCore("Darkmont", 8, "ALL_P"))
	case "novalake":
		return hybridDesigns(m, lionCove("Coyote Cove"), arcticWolf())
	case "clearwaterforest":
		d = eCore("Darkmont", 8, "ALL_P")
	case "elkhartlake", "snowridgex":
		d = eCore("Tremont", 4, "ALL")
	case "alderlaken":
		d = gracemont()
	case "sierraforest", "grandridge":
		d = crestmont()
	case "amdzen2":
		d = zen2()
	case "amdzen3":
		d = zen3()
	case "amdzen4":
		d = zen("Zen 4", 6, "resyncs_or_nc_redirects", m.SMT)
	case "amdzen5":
		d = zen("Zen 5", 8, "bp_redirects.resync", m.SMT)
	case "amdzen6":
		d = zen("Zen 6", 8, "bp_fe_redir.resync", m.SMT)
	case "k10":
		d = k10()
	case "":
		return sysfsDesigns(m)
	default:
		return armDesigns(m)
	}
	return []design{d}
}
