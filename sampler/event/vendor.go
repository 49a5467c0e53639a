package event

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// find resolves any name but an alias on one type of core.
func (c *core) find(name string) (draftAttr, bool) {
	g, isGeneric := findGeneric(name)
	_, isVendor := c.table().Find(name)
	spelledAsPerf := name == strings.ToLower(name) && !strings.Contains(name, "_")
	if isGeneric && g.typ != typeSoftware && (!isVendor || spelledAsPerf) {
		return c.generic(g)
	}
	if config, ok := eventname.RawCode(name); ok {
		return c.recognize(c.draft(strings.ToLower(name), config)), true
	}
	if s, ok := c.vendor(name); ok {
		return s, c.implements(s)
	}
	s := c.draft("", 0)
	if !c.named(&s, name) {
		return s, false
	}
	known := c.recognize(s)
	known.Event = s.Event
	return known, true
}

// vendor resolves a name of the catalog.
func (c *core) vendor(name string) (draftAttr, bool) {
	e, ok := c.table().Find(name)
	if !ok {
		return draftAttr{}, false
	}
	s := c.draft(e.Name, e.Config)
	s.Config1 = e.Config1
	c.describe(&s, e)
	return s, true
}

func (c *core) describe(s *draftAttr, e catalog.Event) {
	s.Event, s.Counters, s.Fixed, s.entry = e.Name, e.Counters, e.Fixed, e
	// The tables are written for SMT. Without it, most events can use the further counters too.
	if len(e.Counters) >= c.Counters && c.Counters > 0 && (c.CountersAlone == 0 || !isMemoryEvent(e.Config)) {
		s.Counters = nil
	}
	s.pebs = e.Precise
	s.sav = cmp.Or(e.SAV, guessSAV(e.Name))
}

// code returns what the counter is programmed with, or 0 for a generic event whose code is unknown.
func (c *core) code(s draftAttr) uint64 {
	if s.Type != typeHardware && s.Type != typeCache {
		return s.Config
	}
	for _, g := range generics() {
		if g.typ == s.Type && g.config == s.Config&0xffffffff {
			code, _ := c.table().Generic(g.name())
			return code
		}
	}
	return 0
}

// recognize gives a raw encoding the name and the facts that the catalog has for it.
func (c *core) recognize(s draftAttr) draftAttr {
	if e, ok := c.table().ByCode(s.Config, s.Config1); ok {
		c.describe(&s, e)
	}
	return s
}

// asRaw replaces a generic event by the code that the kernel maps it to, so that bits can be added.
func (c *core) asRaw(s draftAttr) (draftAttr, error) {
	if s.Type != typeHardware && s.Type != typeCache {
		return s, nil
	}
	config := c.code(s)
	if config == 0 || c.needsRegister(s) {
		return s, fmt.Errorf("%s is one of the kernel's generic events, whose bits cannot be changed; name the CPU's own event, from hwprof list", s.Event)
	}
	s.Type, s.Config = c.typ, config
	return s, nil
}

// guessSAV serves the tables of AMD and Arm, which give no sample-after values.
func guessSAV(name string) uint64 {
	name = strings.ToLower(name)
	has := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(name, word) {
				return true
			}
		}
		return false
	}
	switch {
	case has("slot"):
		return 10_000_019
	case has("cyc", "stall", "clk", "clock"):
		return cycleSAV
	case has("miss", "misp", "mis_pred", "refill", "fills", "walk", "flush", "resync", "redirect", "l2", "l3", "ll_"):
		return missSAV
	}
	return cycleSAV
}
