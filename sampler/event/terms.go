package event

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/suggest"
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
			didYouMean(suggest.Nearest(term, append(p.eventNames(), terms...))), strings.Join(terms, ", "))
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
func (p *pmu) named(s *source, name string) bool {
	name, ok := findFold(p.eventNames(), name)
	if !ok || p.setTerms(&s.Attr, strings.Split(p.events[name], ",")) != nil {
		return false
	}
	s.Event, s.unit = name, p.events[name+".unit"]
	s.Scale, _ = strconv.ParseFloat(p.events[name+".scale"], 64)
	return true
}

func (p *pmu) source() source {
	return source{Attr: Attr{PMU: p.name, Type: p.typ, CPUs: p.cpus, SystemWide: p.systemWide}, sav: usualSAV}
}

// pmuForm resolves PMU/TERM,…/. Like perf, it takes uncore_imc or imc for all
// of uncore_imc_0, uncore_imc_1 and so on; and cpu for each core type.
func (m *Machine) pmuForm(name string) (target, error) {
	pmuName, list, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(name), "/"), "/")
	terms := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	t := target{name: strings.ToLower(name), about: "an event given by its PMU's terms"}
	var known []string
	for _, c := range m.cores {
		known = append(known, c.name)
		if pmuName != "cpu" && pmuName != strings.ToLower(c.name) {
			continue
		}
		s, err := c.withTerms(t.name, terms)
		if err != nil {
			return t, err
		}
		t.sources = append(t.sources, s)
	}
	for _, d := range m.devices {
		known = append(known, d.name)
		stem := strings.TrimRight(d.name, digits+"_")
		if _, ok := findFold([]string{d.name, stem, strings.TrimPrefix(stem, "uncore_")}, pmuName); !ok {
			continue
		}
		p := d.pmu()
		s := p.source()
		rest := slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return p.named(&s, term) })
		if err := p.setTerms(&s.Attr, rest); err != nil {
			return t, err
		}
		s.Event = t.name
		t.sources = append(t.sources, s)
	}
	if len(t.sources) == 0 {
		return t, fmt.Errorf("this machine has no PMU %q%s see /%s", pmuName, didYouMean(suggest.Nearest(pmuName, known)), devicesDir)
	}
	return t, nil
}

// withTerms encodes terms, one of which may be the name of an event.
func (c *core) withTerms(name string, terms []string) (source, error) {
	if len(terms) == 0 {
		return source{}, fmt.Errorf("no event stands between the slashes; the form is %s/event=0x11/", c.name)
	}
	s := c.source(name, 0)
	var rest []string
	for _, term := range terms {
		if base, ok := c.find(term); ok && c.formats[term] == "" {
			s = base
		} else {
			rest = append(rest, term)
		}
	}
	if len(rest) == 0 {
		return s, nil
	}
	s, err := c.asRaw(s)
	if err != nil {
		return s, err
	}
	s.Event = name
	if err := c.setTerms(&s.Attr, rest); err != nil {
		return s, err
	}
	return c.recognize(s), nil
}
