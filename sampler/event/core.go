package event

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// A core is one type of core with its counters. Most CPUs have one.
type core struct {
	*pmu
	catalog.Design
	kind   string // empty unless the CPU is hybrid
	absent bool   // the kernel has no driver for it, as in most virtual machines
	apple  bool   // m1_pmu_set_event_filter refuses an attr without exclude_guest
	table  func() *catalog.Table
	// aliasForms has the forms of each alias. Every name that is identified is compared with them all.
	aliasForms func() [][]draftAttr
}

func newCore(p *pmu, model catalog.CPU, unit string) *core {
	c := &core{pmu: p, Design: model.Design(unit), apple: strings.HasPrefix(p.name, "apple_")}
	c.setTable(func() *catalog.Table { return model.Table(unit) })
	return c
}

// setTable says how to load the core's events, once they are needed.
func (c *core) setTable(load func() *catalog.Table) {
	c.table = sync.OnceValue(load)
	c.aliasForms = sync.OnceValue(func() (forms [][]draftAttr) {
		for i := range aliases {
			forms = append(forms, c.forms(&aliases[i]))
		}
		return forms
	})
}

func (c *core) coreType() CoreType { return CoreType{c.kind, c.cpus} }

// goesBy reports whether a spec may call the core's PMU by that name. Only the
// machine itself knows what its kernel calls an Arm PMU.
func (c *core) goesBy(name string) bool {
	return name == "cpu" || strings.EqualFold(name, c.name) || c.name == describedArmPMU && strings.HasPrefix(name, "armv")
}

// maxPrecise is the highest precise_ip that the kernel takes.
func (c *core) maxPrecise() int {
	level, err := strconv.Atoi(c.caps["max_precise"])
	if err != nil {
		return 3 // not said: opening will tell
	}
	return level
}

func isCorePMU(root fs.FS, name string) bool {
	// The core PMUs of Arm and of hybrid CPUs go by many names, but they alone have a list of CPUs.
	_, err := fs.Stat(root, path.Join(devicesDir, name, "cpus"))
	return name == "cpu" || err == nil
}

func (m *Machine) addCore(p *pmu) {
	// init_hw_perf_events registers a hybrid model's PMUs even where the chip has no cores of one type.
	if p.name != "cpu" && len(p.cpus) == 0 {
		return
	}
	model := m.model
	if m.Vendor == Arm && len(p.cpus) > 0 {
		model, _ = catalog.Find(midr(m.root, p.cpus[0]))
		if slots, err := strconv.ParseInt(p.caps["slots"], 0, 16); err == nil {
			m.Slots = max(m.Slots, int(slots))
		}
	}
	c := newCore(p, model, p.name)
	if m.Vendor == Intel && c.Title == "" {
		c.learnFromSysfs()
	}
	m.cores = append(m.cores, c)
}

// architecturalSlotEvents have the same codes on each of Intel's cores with a slots counter.
var architecturalSlotEvents = []catalog.Event{
	{Name: "TOPDOWN.SLOTS", Config: slotsCode, Fixed: true},
	{Name: "TOPDOWN.SLOTS_P", Config: 0x1a4},
	{Name: "TOPDOWN.BACKEND_BOUND_SLOTS", Config: 0x2a4},
	{Name: "IDQ_BUBBLES.CORE", Config: 0x19c},
	{Name: "UOPS_RETIRED.SLOTS", Config: 0x2c2},
}

// learnFromSysfs describes an Intel core that is newer than the catalog, by the events that its kernel names.
func (c *core) learnFromSysfs() {
	loads := c.draft("", 0)
	c.named(&loads, "mem-loads")
	c.LatencyEvent = loads.Config
	// Every core with top-down events has PEBS for all events. The big ones count slots, and the small ones do not.
	c.AllPrecise = c.events[slotMetrics[0]] != ""
	c.FixedCounters = c.AllPrecise
	c.Small = c.AllPrecise && c.events["slots"] == ""
	if c.events["slots"] != "" {
		c.addEvents(architecturalSlotEvents)
	}
}

// addEvents adds to the core's table, without loading it yet.
func (c *core) addEvents(events []catalog.Event) {
	base := c.table
	c.setTable(func() *catalog.Table {
		base().Add(events, c.name)
		return base()
	})
}

// finishCores names the core types. A machine without counters still gets the
// cores of its model, so that their events can be listed and identified.
func (m *Machine) finishCores() {
	m.forgetNames()
	if len(m.cores) == 0 {
		m.describeCores()
		for _, c := range m.cores {
			c.absent = m.root != nil
		}
	}
	big := slices.IndexFunc(m.cores, func(c *core) bool { return c.name == catalog.BigCores })
	if big > 0 {
		m.cores[0], m.cores[big] = m.cores[big], m.cores[0]
	}
	if len(m.cores) == 1 {
		m.cores[0].cpus = nil
		return
	}
	for _, c := range m.cores {
		_, c.kind, _ = strings.Cut(strings.TrimSuffix(c.name, "_pmu"), "_")
	}
}

// draft returns the encoding of a raw event on this core's counters.
func (c *core) draft(name string, config uint64) draftAttr {
	return draftAttr{
		Attr: Attr{
			Event: name, PMU: c.name, Type: c.typ, Config: config, Hardware: true, CPUs: c.cpus, CoreType: c.kind,
			ExcludeGuest: c.apple,
		},
		core: c,
		sav:  usualSAV,
	}
}
