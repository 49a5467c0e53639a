package event

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// An Entry is one name that a machine knows.
type Entry struct {
	Name string
	// Kind is "alias", "software", "generic", "vendor", "pmu" or "tracepoint".
	Kind  string
	Event string // what an alias stands for
	About string

	Precise   bool
	Available bool     // as far as can be told without opening it
	CoreTypes []string // on a hybrid CPU, those that have it
}

// List returns the names that the machine knows, grouped by kind.
func (m *Machine) List() []Entry {
	entries := m.entries()
	for _, name := range m.tracepointNames() {
		entries = append(entries, Entry{Name: name, Kind: "tracepoint", Available: true})
	}
	return entries
}

// forgetNames resets the cached list of names for spelling suggestions. It is cached
// because making it takes far longer than comparing a mistyped name with it.
func (m *Machine) forgetNames() {
	m.names = sync.OnceValue(func() (names []string) {
		for _, entry := range m.entries() {
			names = append(names, entry.Name)
		}
		return names
	})
}

// entries is List without the tracepoints, which are slow to read.
func (m *Machine) entries() []Entry {
	var entries []Entry
	seen := map[string]bool{}
	add := func(name, kind, about string, t resolution) {
		if seen[name] {
			return
		}
		seen[name] = true
		entry := Entry{Name: name, Kind: kind, About: about}
		t, _ = m.keepSupported(t) // what the kernel cannot open is listed as not available
		for _, s := range t.drafts {
			entry.Available = s.core == nil || !s.core.absent
			entry.Precise = entry.Precise || s.pebs && s.core.maxPrecise() > 0 || s.IBS || s.isSPE() || s.isLoadLatency()
			if s.CoreType != "" {
				entry.CoreTypes = append(entry.CoreTypes, s.CoreType)
			}
			if kind == "alias" {
				entry.Event = t.event()
			}
		}
		entries = append(entries, entry)
	}
	for i := range aliases {
		t, _ := m.resolveAlias(&aliases[i], aliases[i].name, sampling)
		add(aliases[i].name, "alias", aliases[i].about, t)
		if aliases[i].name == "L3_MISS" {
			add("LLC_MISS", "alias", "the same as L3_MISS", t)
		}
	}
	add(waitName, "software", waitAbout, wait())
	for _, g := range generics() {
		if g.typ == typeSoftware {
			add(g.name(), "software", g.about, resolution{drafts: []draftAttr{g.software()}})
			continue
		}
		t := m.onCores(func(c *core) (draftAttr, bool) { return c.generic(g) })
		if len(t.drafts) > 0 {
			add(g.name(), "generic", g.about, t)
		}
	}
	for _, c := range m.cores {
		for _, e := range c.table().Events() {
			add(e.Name, "vendor", cmp.Or(e.About, catalog.About(e.Name)), m.onCores(func(c *core) (draftAttr, bool) {
				s, ok := c.vendor(e.Name)
				return s, ok && c.implements(s)
			}))
		}
	}
	for _, c := range m.cores {
		for _, name := range c.eventNames() {
			_, isGeneric := findGeneric(name)
			_, isVendor := c.table().Find(name)
			if !isGeneric && !isVendor {
				add(name, "pmu", "", m.onCores(func(c *core) (draftAttr, bool) { return c.find(name) }))
			}
		}
	}
	if m.spe() != nil {
		add(speName, "pmu", speAbout, m.speStream())
	}
	for _, d := range m.devices {
		t := resolution{drafts: []draftAttr{d.pmu().draft()}}
		if d.pmu().ibs {
			add(d.name, "pmu", ibsAbout[d.name], t)
		}
		for _, name := range d.pmu().eventNames() {
			add(fmt.Sprintf("%s/%s/", strings.TrimRight(d.name, digits+"_"), name), "pmu", "can be counted, but not sampled", t)
		}
	}
	return entries
}

var ibsAbout = map[string]string{
	"ibs_op":    "ops, each with its exact address and what became of it",
	"ibs_fetch": "instruction fetches, each with its exact address and what became of it",
}

// Register returns the name of the register that selects an attr's event, and
// the value that the kernel writes to it. There is none for an event outside
// the cores' general counters, or a generic one whose code we do not know.
func (m *Machine) Register(a Attr) (name string, value uint64, ok bool) {
	for _, c := range m.cores {
		if c.name != a.PMU {
			continue
		}
		s := draftAttr{Attr: a, core: c}
		code := c.code(s)
		bit := func(set bool, n int) uint64 {
			if set {
				return 1 << n
			}
			return 0
		}
		switch {
		case code == 0 && a.Type != c.typ, c.FixedCounters && code&0xff == 0:
			return "", 0, false
		case a.ExcludeGuest: // Apple's counters are not PMUv3's
			return "", 0, false
		case m.Vendor == Arm:
			return "PMEVTYPER", code | bit(!a.User, 30) | bit(!a.Kernel, 31), true
		case m.Vendor == AMD:
			name = "PERF_CTL"
		default:
			name = "IA32_PERFEVTSEL"
		}
		// With PEBS, the buffer interrupts instead of the counter.
		return name, code | bit(a.User, 16) | bit(a.Kernel, 17) | bit(a.Precise == 0, 20) | 1<<22, true
	}
	return "", 0, false
}
