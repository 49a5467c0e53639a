package event

import (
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
	table  func() *catalog.Table
	// aliasForms has the forms of each alias. Every name that is identified is compared with them all.
	aliasForms func() [][]source
}

func newCore(p *pmu, model catalog.CPU, unit string) *core {
	c := &core{pmu: p, Design: model.Design(unit)}
	c.setTable(func() *catalog.Table { return model.Table(unit) })
	return c
}

// setTable says how to load the core's events, once they are needed.
func (c *core) setTable(load func() *catalog.Table) {
	c.table = sync.OnceValue(load)
	c.aliasForms = sync.OnceValue(func() (forms [][]source) {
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

func (m *Machine) isCorePMU(name string) bool {
	// Arm's core PMUs go by many names, but they alone have a list of CPUs.
	return name == "cpu" || readText(m.root, devicesDir, name, "cpus") != ""
}

func (m *Machine) addCore(p *pmu) {
	model := m.model
	if m.Arch == "arm64" && len(p.cpus) > 0 {
		model, _ = catalog.Find(midr(m.root, p.cpus[0]))
		if slots, err := strconv.ParseInt(p.caps["slots"], 0, 16); err == nil {
			m.Slots = max(m.Slots, int(slots))
		}
	}
	c := newCore(p, model, p.name)
	if s := c.source("", 0); c.LatencyEvent == 0 && !m.isAMD() && c.named(&s, "mem-loads") {
		c.LatencyEvent = s.Config // of an Intel CPU that is newer than the catalog
	}
	m.cores = append(m.cores, c)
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
	if i := slices.IndexFunc(m.cores, func(c *core) bool { return c.name == "cpu_core" }); i > 0 {
		m.cores[0], m.cores[i] = m.cores[i], m.cores[0]
	}
	if len(m.cores) == 1 {
		m.cores[0].cpus = nil
		return
	}
	for _, c := range m.cores {
		_, c.kind, _ = strings.Cut(c.name, "_")
	}
}

// source returns the encoding of a raw event on this core's counters.
func (c *core) source(name string, config uint64) source {
	return source{
		Attr: Attr{Event: name, PMU: c.name, Type: c.typ, Config: config, Hardware: true, CPUs: c.cpus, CoreType: c.kind},
		core: c,
		sav:  usualSAV,
	}
}
