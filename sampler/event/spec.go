package event

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// A Spec is one parsed NAME[:MOD]…. A zero field was not given.
type Spec struct {
	Name  string // as written, such as "L1_MISS", "cpu/event=0xd1/" or "mem:0x1000/8:w"
	Label string // name=

	Period, Freq, Ops uint64 // sa=, freq=, ops=
	Precise           int    // the number of p
	User, Kernel      bool   // u, k

	Threshold    uint64 // ldlat=
	CounterMask  uint64 // cmask=
	Invert, Edge bool   // inv, edge

	MaxPrecise  bool // perf's P: precise where the event can be
	Guest, Host bool // perf's G and H
	NonIdle     bool // perf's I
}

const (
	maxSpecLength = 1024
	maxSpecs      = 1024
	mostErrors    = 50 // each unknown name costs a search of the catalog
	modifierHelp  = "the modifiers are sa=N, freq=HZ, u, k, p, pp, ppp, ops=N, ldlat=N, cmask=N, inv, edge and name=TEXT"
)

// Parse reads lists of specs that are separated by commas. It checks their form
// alone, and reports every bad one.
func Parse(lists ...string) ([]Spec, error) {
	specs, errs := parseLists(lists)
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return specs, nil
}

// Parse is like the function Parse, and expands a pattern of tracepoints such as sched:*. When a spec is malformed, the error also
// names the events that m does not know, so that one round of fixes is enough.
func (m *Machine) Parse(lists ...string) ([]Spec, error) {
	specs, errs := parseLists(lists)
	if len(errs) == 0 {
		return m.expandPatterns(specs), nil
	}
	for _, spec := range m.expandPatterns(specs) {
		if len(errs) >= mostErrors {
			break
		}
		if _, err := m.resolve(Spec{Name: spec.Name}, naming); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", spec.Name, err))
		}
	}
	return nil, errors.Join(errs...)
}

// parseLists returns the specs whose name was readable, beside the errors.
func parseLists(lists []string) (specs []Spec, errs []error) {
	for _, list := range lists {
		items, err := eventname.SplitList(list)
		if err != nil {
			errs = append(errs, fmt.Errorf("%.80s: %w", list, err))
		} else if len(items) == 0 {
			errs = append(errs, errors.New("the list of events is empty; name one, such as cpu-clock, or see hwprof list"))
		}
		for _, item := range items {
			if len(specs)+len(errs) >= maxSpecs {
				return nil, []error{fmt.Errorf("there are more than %d events; split them over several runs", maxSpecs)}
			}
			if len(item) > maxSpecLength {
				errs = append(errs, fmt.Errorf("%.40s…: an event spec has at most %d bytes", item, maxSpecLength))
				continue
			}
			spec, err := parseSpec(item)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", item, err))
			}
			if spec.Name != "" {
				specs = append(specs, spec)
			}
		}
	}
	return specs, errs
}

func parseSpec(item string) (Spec, error) {
	name, modifiers, err := cutName(item)
	if err != nil {
		return Spec{}, err
	}
	spec := Spec{Name: name}
	var seen []string
	letters := ""
	for _, modifier := range modifiers {
		key, value, hasValue := strings.Cut(modifier, "=")
		key = strings.TrimSpace(key)
		if !hasValue && isLetterModifier(key) {
			letters += key
			continue
		}
		key = strings.ToLower(key)
		if key == "period" { // perf's word
			key = "sa"
		}
		if slices.Contains(seen, key) {
			return spec, fmt.Errorf("%s is given twice; keep one", key)
		}
		seen = append(seen, key)
		if err := spec.set(key, strings.TrimSpace(value), hasValue); err != nil {
			return spec, err
		}
	}
	if err := spec.setLetters(letters); err != nil {
		return spec, err
	}
	return spec, spec.check()
}

// setLetters applies perf's one-letter modifiers. D, W, e, S, b and X tell perf
// how to group and read its counters, which hwprof decides by itself.
func (s *Spec) setLetters(letters string) error {
	has := func(these string) bool { return strings.ContainsAny(letters, these) }
	s.User, s.Kernel = has("uU"), has("kK")
	s.Guest, s.Host, s.NonIdle = has("G"), has("H"), has("I")
	s.Precise = strings.Count(letters, "p")
	s.MaxPrecise = strings.Count(letters, "P") == 1
	if !s.MaxPrecise { // perf takes one P at most, so this is pp in capitals
		s.Precise += strings.Count(letters, "P")
	}
	switch {
	case has("R"):
		return errors.New("the modifier R asks for a retire latency, which hwprof does not measure; leave it out to get the count")
	case has("h") && !s.User && !s.Kernel:
		return errors.New("x86 and arm64 have no hypervisor level for h alone, so it would always be 0; use k, or G for guests")
	}
	return nil
}

func (s *Spec) set(key, value string, hasValue bool) (err error) {
	switch {
	case key == "sa":
		s.Period, err = positive(key, value, "2000")
	case key == "freq":
		s.Freq, err = positive(key, value, "1000")
	case key == "ops":
		s.Ops, err = positive(key, value, "65536")
	case key == "ldlat":
		s.Threshold, err = positive(key, value, "32")
	case key == "cmask":
		s.CounterMask, err = parseNumber(value)
		if err != nil || s.CounterMask > 255 {
			err = errors.New("cmask= takes a whole number from 0 to 255")
		}
	case key == "name":
		s.Label, err = parseLabel(value)
	case key == "inv" && (!hasValue || value == "1"):
		s.Invert = true
	case key == "edge" && (!hasValue || value == "1"):
		s.Edge = true
	case key == "":
		err = errors.New("a colon has no modifier after it; " + modifierHelp)
	case key == "no-inherit" || key == "inherit" && value == "0":
		err = errors.New("hwprof always follows threads and children; leave out " + key + ", and use report --by process")
	case eventname.Steers(key): // such as call-graph=, which hwprof sets for all events at once
	default:
		err = unknownModifier(key)
	}
	return err
}

func unknownModifier(word string) error {
	return fmt.Errorf("unknown modifier %q; %s", word, modifierHelp)
}

// isLetterModifier accepts perf's run of letters, such as "upp".
func isLetterModifier(word string) bool { return eventname.IsLetters(word) }

// parseLabel reads the value of name=, which perf puts in quotes if it has commas or colons.
func parseLabel(value string) (string, error) {
	if value != "" && eventname.QuotedLength("="+value) == len(value) {
		value = value[1 : len(value)-1]
	} else if strings.HasPrefix(value, "'") || strings.ContainsAny(value, ",:") {
		return "", errors.New("name= takes commas and colons only inside quotes, as in name='a:b'")
	}
	return value, checkLabel(value)
}

func checkLabel(label string) error {
	switch {
	case strings.TrimSpace(label) == "":
		return errors.New("name= needs a text, such as name=misses")
	case strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsGraphic(r) || r == '\ufffd' }):
		return errors.New("name= takes printable text")
	case strings.Trim(label, "0123456789") == "":
		return errors.New("name= cannot be a number, which pprof would take for an index; add a letter")
	}
	return nil
}

func (s Spec) check() error {
	switch {
	case s.Period != 0 && s.Freq != 0:
		return errors.New("sa= and freq= both set the sampling rate; keep one")
	case s.Ops != 0 && s.Freq != 0:
		return errors.New("ops= and freq= both set the sampling rate; keep one")
	case s.Ops != 0 && s.Period != 0:
		return errors.New("sa= counts the event and ops= counts all ops; keep one")
	case s.Precise > 3:
		return errors.New("the highest precision is ppp")
	}
	return nil
}

// String returns the spec in a form that Parse reads back.
func (s Spec) String() string {
	text := s.Name + s.meaning() + numbered("sa", s.Period) + numbered("freq", s.Freq) + numbered("ops", s.Ops)
	if s.Precise > 0 {
		text += ":" + strings.Repeat("p", s.Precise)
	}
	if s.MaxPrecise {
		text += ":P"
	}
	switch {
	case s.Label == "":
	case !strings.Contains(s.Label, "'") && (strings.ContainsAny(s.Label, ",:{}") || s.Label != strings.TrimFunc(s.Label, eventname.IsBlank)):
		text += ":name='" + s.Label + "'"
	default:
		text += ":name=" + s.Label
	}
	return text
}

// meaning returns the modifiers that change what is counted, and so belong to its name.
func (s Spec) meaning() string {
	text := numbered("ldlat", s.Threshold) + numbered("cmask", s.CounterMask)
	if s.Invert {
		text += ":inv"
	}
	if s.Edge {
		text += ":edge"
	}
	letters := ""
	for i, given := range []bool{s.User, s.Kernel, s.Guest, s.Host, s.NonIdle} {
		if given {
			letters += "ukGHI"[i : i+1]
		}
	}
	if letters != "" {
		text += ":" + letters
	}
	return text
}

func numbered(key string, n uint64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(":%s=%d", key, n)
}
