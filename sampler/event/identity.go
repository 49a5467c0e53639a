package event

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// An Identity is what a name stands for on one machine, however it was spelled.
type Identity struct {
	Event   string   // the catalog's name for it, or else the kernel's
	Aliases []string // its other names: portable aliases, perf's, the vendor's and likwid's
	About   string   // what it counts, where we have words for that
	// StandIn says what is really counted, when the name is an alias for which
	// this CPU has no exact event.
	StandIn string

	Hardware bool
	// Config and Config1 are the code on the CPU's counters. For a generic
	// event that is the code to which the kernel maps it, or 0 when unknown.
	Config, Config1 uint64
	Threshold       uint64 // of a load latency event, in cycles
	Precise         bool   // it has PEBS
	Errata          []string

	Scope    string // "u", "k" or "uk"; empty when the name does not say
	CoreType string // set when the name covers one core type of a hybrid CPU
}

// foreignSuffix matches the modifiers of perf and the counter names of likwid. It
// leaves out perf's R, with which a figure is a latency and no longer a count of the event.
var foreignSuffix = sync.OnceValue(func() *regexp.Regexp {
	letters := strings.ReplaceAll(eventname.Letters, "R", "")
	return regexp.MustCompile(`([:/])([` + letters + `]+|(PMC|FIXC)\d+)$`)
})

// Identify finds the event behind a name as hwprof, perf, VTune or likwid writes
// it, whether or not the machine has counters. The error holds the nearest names.
func (m *Machine) Identify(name string) (Identity, error) {
	name = strings.TrimSpace(name)
	specs, err := Parse(name)
	match := foreignSuffix().FindStringSubmatch(name)
	if match != nil {
		kept := strings.Map(func(r rune) rune {
			if r == 'u' || r == 'k' {
				return r
			}
			return -1
		}, match[2])
		specs, err = Parse(strings.TrimSuffix(strings.TrimSuffix(name, match[2])+kept, ":"))
	}
	if err != nil {
		return Identity{}, err
	}
	if len(specs) != 1 {
		return Identity{}, fmt.Errorf("%s names %d events; give one", name, len(specs))
	}
	t, err := m.resolve(specs[0], naming)
	if err != nil {
		return Identity{}, lazyError(func() error { return fmt.Errorf("%s: %w", name, err) })
	}
	id := m.identity(t)
	id.Scope = strings.TrimPrefix(Spec{User: specs[0].User, Kernel: specs[0].Kernel}.meaning(), ":")
	return id, nil
}

func (m *Machine) identity(t resolution) Identity {
	s := t.drafts[0]
	id := Identity{Event: s.Event, StandIn: s.rough, Hardware: s.Hardware || s.IBS || s.isSPE(), Config: s.Config, Config1: s.Config1}
	names := []string{s.Event}
	if g, ok := findGeneric(s.Event); ok {
		names = append(names, strings.Fields(g.names)...)
	}
	if t.alias != nil {
		names = append(names, t.name)
	}
	c := s.core
	if c != nil {
		id.Config = c.code(s)
		if len(t.drafts) == 1 {
			id.CoreType = c.kind
		}
		// The codes of the generic events for the last level mean nothing without a second register.
		isGeneric := s.Type != c.typ || s.Config != id.Config
		if e, ok := c.table().ByCode(id.Config, id.Config1); ok && isGeneric && id.Config != 0 && !c.needsRegister(s) {
			s.entry, id.Event = e, e.Name
		}
		id.Precise, id.Errata = s.pebs, s.entry.Errata
		names = append(names, m.otherNames(s)...)
		if s.isLoadLatency() {
			id.Threshold = s.Config1
			names = append(names, fmt.Sprint(latencyOver, s.Config1))
		}
	} else if (s.IBS || s.isSPE()) && t.alias != nil {
		id.Event, names = t.name, nil // one stream tells many events
	}
	for _, name := range names {
		if name != id.Event && !slices.Contains(id.Aliases, name) {
			id.Aliases = append(id.Aliases, name)
		}
	}
	id.About = cmp.Or(s.entry.About, t.about)
	a := m.aliasOf(s)
	if id.About == "" && a != nil {
		id.About = a.about
	}
	id.About = cmp.Or(id.About, catalog.About(id.Event))
	return id
}

func (c *core) needsRegister(s draftAttr) bool {
	return c.FixedCounters && s.Type == typeCache && (strings.HasPrefix(s.Event, "LLC") || strings.HasPrefix(s.Event, "node"))
}

// same reports whether two drafts of one core count the same.
func (c *core) same(a, b draftAttr) bool {
	if c.code(a) == 0 && a.Type != c.typ || c.needsRegister(a) || c.needsRegister(b) {
		return a.Type == b.Type && a.Config == b.Config
	}
	return c.code(a) == c.code(b) && a.Config1 == b.Config1 && (c.code(b) != 0 || b.Type == c.typ)
}

// forms returns the events by which a core can count an alias.
func (c *core) forms(a *alias) []draftAttr {
	var forms []draftAttr
	for _, use := range []purpose{naming, sampling} {
		if s, ok := c.alias(a, use); ok {
			forms = append(forms, s)
		}
	}
	if a.exact {
		for name := range strings.FieldsSeq(a.precise + " " + a.generic) {
			// Arm's generic branch events may be speculative ones.
			if s, ok := c.find(name); ok && (c.code(s) != 0 || c.Title == "") {
				forms = append(forms, s)
			}
		}
	}
	return forms
}

// aliasOf returns the alias that a draft is, or nil.
func (m *Machine) aliasOf(s draftAttr) *alias {
	c := s.core
	for i := range aliases {
		if c != nil && slices.ContainsFunc(c.aliasForms()[i], func(form draftAttr) bool { return c.same(form, s) }) {
			return &aliases[i]
		}
	}
	return nil
}

// otherNames returns every name that counts the same as a core event.
func (m *Machine) otherNames(s draftAttr) []string {
	c := s.core
	var names []string
	forms := []draftAttr{s}
	a := m.aliasOf(s)
	if a != nil {
		names = append(names, a.name)
		if a.name == "L3_MISS" {
			names = append(names, "LLC_MISS")
		}
		forms = append(forms, c.forms(a)...)
	}
	matches := func(other draftAttr) bool {
		return slices.ContainsFunc(forms, func(form draftAttr) bool { return c.same(form, other) })
	}
	for _, g := range generics() {
		if other, ok := c.generic(g); ok && g.typ != typeSoftware && matches(other) {
			names = append(names, strings.Fields(g.names)...)
		}
	}
	const modifierBits = 0xff840000
	code := c.code(s)
	modifiers := Spec{CounterMask: code >> 24 & 0xff, Invert: code>>23&1 != 0, Edge: code>>18&1 != 0}.meaning()
	for _, e := range c.table().Events() {
		other := draftAttr{Attr: Attr{Type: c.typ, Config: e.Config, Config1: e.Config1}}
		switch {
		case matches(other):
			names = append(append(names, e.Name), c.table().OtherNames(e.Name)...)
		case modifiers != "" && e.Config == code&^modifierBits && e.Config1 == s.Config1:
			names = append(names, e.Name+modifiers)
		}
	}
	for _, name := range c.eventNames() {
		other := c.draft("", 0)
		found := c.named(&other, name)
		if found && matches(other) {
			names = append(names, name)
		}
	}
	return names
}
