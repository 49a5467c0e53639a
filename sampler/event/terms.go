package event

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/record"
)

// set puts a value into the bits that sysfs gives the term, such as "config:0-7,32-35".
func (p *pmu) set(a *Attr, term string, value uint64) error {
	words := map[string]*uint64{"config": &a.Config, "config1": &a.Config1, "config2": &a.Config2}
	if word := words[term]; word != nil {
		*word = value
		return nil
	}
	field, ranges, _ := strings.Cut(p.formats[term], ":")
	word, bits := words[field], parseRanges(ranges)
	if word == nil {
		terms := append(slices.Sorted(maps.Keys(p.formats)), "config", "config1", "config2")
		return fmt.Errorf("%s has no term %q%s its terms are %s", p.name, term,
			didYouMean(text.Nearest(term, append(p.eventNames(), terms...))), strings.Join(terms, ", "))
	}
	if value>>len(bits) != 0 {
		return fmt.Errorf("%s=%#x does not fit: the most is %#x", term, value, uint64(1)<<len(bits)-1)
	}
	for i, bit := range bits {
		*word = *word&^(1<<bit) | value>>i&1<<bit
	}
	return nil
}

// setTerms applies a list such as "event=0xd1,umask=8,inv".
func (p *pmu) setTerms(a *Attr, terms []string) error {
	for _, term := range terms {
		key, text, hasValue := strings.Cut(strings.ToLower(term), "=")
		if config, isRaw := eventname.RawCode(term); isRaw && p.formats[key] == "" { // perf's short form of config=
			a.Config = config
			continue
		}
		if text == "?" { // sysfs leaves this one to the user
			continue
		}
		value := uint64(1)
		if hasValue {
			var err error
			if value, err = parseNumber(text); err != nil {
				return fmt.Errorf("%s= takes a number, such as 8 or 0x08", key)
			}
		}
		if err := p.set(a, key, value); err != nil {
			return err
		}
	}
	return nil
}

// named applies the event that the PMU's folder has under that name.
func (p *pmu) named(s *draftAttr, name string) bool {
	name, ok := findFold(p.eventNames(), name)
	if !ok || p.setTerms(&s.Attr, strings.Split(p.events[name], ",")) != nil {
		return false
	}
	s.Event, s.unit = name, p.events[name+".unit"]
	s.Scale, _ = strconv.ParseFloat(p.events[name+".scale"], 64)
	return true
}

func (p *pmu) draft() draftAttr {
	s := draftAttr{Attr: Attr{PMU: p.name, Type: p.typ, CPUs: p.cpus, SystemWide: p.systemWide, IBS: p.ibs}, sav: usualSAV}
	if isSPEPMU(p.name) {
		s.Ops = record.OpSPE
	}
	return s
}

// pmuForm resolves PMU/TERM,…/. Like perf, it takes uncore_imc or imc for all
// of uncore_imc_0, uncore_imc_1 and so on; and cpu for each core type.
func (m *Machine) pmuForm(name string, use purpose) (resolution, error) {
	head, list, _ := strings.Cut(strings.TrimSuffix(name, "/"), "/")
	pmuName := strings.ToLower(head)
	if pmuName == "tool" {
		return toolEvent(strings.ToLower(list), use)
	}
	t := resolution{name: strings.ToLower(name)}
	terms, cpus, err := m.cutCPUTerm(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	if err != nil {
		return t, err
	}
	var known []string
	for _, c := range m.cores {
		known = append(known, c.name)
		if !c.goesBy(pmuName) {
			continue
		}
		s, spelled, err := c.withTerms(terms, use)
		if err != nil {
			return t, err
		}
		t.name, t.drafts = pmuName+"/"+spelled+"/", append(t.drafts, s)
	}
	for _, d := range m.devices {
		known = append(known, d.name)
		stem := strings.TrimRight(d.name, digits+"_")
		names := []string{d.name, stem, strings.TrimPrefix(d.name, "uncore_"), strings.TrimPrefix(stem, "uncore_")}
		if !slices.ContainsFunc(names, func(name string) bool { return matches(pmuName, name) }) {
			continue
		}
		p := d.pmu()
		s := p.draft()
		rest := slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return p.named(&s, term) })
		if err := p.setTerms(&s.Attr, rest); err != nil {
			return t, err
		}
		s.Event = t.name
		t.drafts = append(t.drafts, s)
	}
	if len(t.drafts) == 0 {
		if _, err := m.lookUp(head, naming); err != nil {
			return t, fmt.Errorf("this machine has no PMU %q%s see /%s", pmuName, didYouMean(text.Nearest(pmuName, known)), devicesDir)
		}
		if t, err = m.eventWithTerms(head, terms, use); err != nil {
			return t, err
		}
	}
	if cpus != nil {
		t.name = strings.ToLower(name)
		return t, t.limitTo(cpus)
	}
	return t, nil
}

// withTerms encodes terms, one of which may be the name of an event. It also
// returns them in their usual letter case.
func (c *core) withTerms(terms []string, use purpose) (s draftAttr, spelled string, err error) {
	if len(terms) == 0 {
		return s, "", fmt.Errorf("no event stands between the slashes; the form is %s/event=0x11/", c.name)
	}
	s = c.draft("", 0)
	var all, rest []string
	for _, term := range terms {
		lower := strings.ToLower(term)
		if strings.Contains(term, "=") || c.formats[lower] != "" || lower == "config1" || lower == "config2" {
			all, rest = append(all, lower), append(rest, lower)
			continue
		}
		var ok bool
		a := aliasFor(term)
		if a != nil {
			s, ok = c.byAlias(a, term, use)
		} else {
			s, ok = c.find(term)
		}
		if !ok {
			return s, "", lazyError(func() error {
				return unknownName(c.name+" has no event "+term, text.Nearest(term, c.names()))
			})
		}
		all = append(all, spelling(term, s.Event))
	}
	spelled = strings.Join(all, ",")
	if len(rest) == 0 {
		return s, spelled, nil
	}
	if s, err = c.asRaw(s); err != nil {
		return s, "", err
	}
	changed := c.draft(c.name+"/"+spelled+"/", s.Config)
	changed.Config1, changed.Counters, changed.sav = s.Config1, s.Counters, s.sav
	if err := c.setTerms(&changed.Attr, rest); err != nil {
		return s, "", err
	}
	if changed.isLoadLatency() {
		return c.nameThreshold(changed), spelled, nil
	}
	return c.recognize(changed), spelled, nil
}

// names returns the names that find takes, but for the generic ones.
func (c *core) names() []string {
	names := c.eventNames()
	for _, e := range c.table().Events() {
		names = append(names, e.Name)
	}
	return names
}

// unknownName is the error for a name that no event has.
func unknownName(complaint string, nearest []string) error {
	return &eventname.UnknownError{Message: complaint + didYouMean(nearest) + " hwprof list WORD searches the names", Nearest: nearest}
}
