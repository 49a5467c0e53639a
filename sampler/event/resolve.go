package event

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// A purpose is what a name is resolved for.
type purpose int

const (
	naming purpose = iota
	counting
	sampling
)

// A draftAttr is an Attr that is still being planned, with what is known of its event.
type draftAttr struct {
	Attr
	core     *core         // nil unless it uses the counters of a core
	entry    catalog.Event // zero unless the catalog has it
	sav      uint64        // the default
	unit     string
	rough    string // what it counts, when it stands in for an alias
	stream   string // the name of its attr, when that feeds other events too
	pebs     bool   // it is precise unless told otherwise
	inKernel bool   // it never happens in user space
}

// where names the core type in a message.
func (s draftAttr) where() string {
	if s.CoreType == "" {
		return ""
	}
	return " on the " + s.CoreType + " cores"
}

// A resolution is what a name stands for on one machine.
type resolution struct {
	name    string // in its usual letter case
	about   string
	drafts  []draftAttr
	lacking []CoreType
	alias   *alias
	notes   []Note
}

// event returns the name of the drafts' event. Where it differs between the core types of a hybrid CPU, it lists
// each with its PMU.
func (t resolution) event() string {
	var each []string
	same := true
	for _, s := range t.drafts {
		each = append(each, s.PMU+"/"+s.Event+"/")
		same = same && s.Event == t.drafts[0].Event
	}
	if same {
		return t.drafts[0].Event
	}
	return strings.Join(each, " + ")
}

// hasOneCodeForAll reports whether a code that was given for no type of core in particular goes to several of Intel's.
func (t resolution) hasOneCodeForAll() bool {
	first := t.drafts[0]
	if len(t.drafts) == 1 || first.PMU != catalog.BigCores {
		return false
	}
	_, isRaw := eventname.RawCode(t.name)
	return isRaw || first.entry.Name != "" && first.entry.PMU == "" && t.drafts[1].entry.Name == first.entry.Name
}

// resolve finds the event that a spec names, and applies the modifiers that change its code.
func (m *Machine) resolve(spec Spec, use purpose) (resolution, error) {
	t, err := m.lookUp(spec.Name, use)
	if err != nil {
		return t, err
	}
	for i := range t.drafts {
		if t.drafts[i], err = modify(t.drafts[i], spec); err != nil {
			return t, err
		}
	}
	if use == naming {
		return t, nil
	}
	return m.keepSupported(t)
}

func (m *Machine) lookUp(name string, use purpose) (resolution, error) {
	lower := strings.ToLower(name)
	g, isGeneric := findGeneric(name)
	switch {
	case strings.HasPrefix(lower, "mem:"):
		return m.watchpoint(name)
	case strings.HasSuffix(name, "/"):
		return m.pmuForm(name, use)
	case strings.EqualFold(name, waitName):
		return wait(), nil
	case isGeneric && g.typ == typeSoftware:
		return resolution{name: g.name(), about: g.about, drafts: []draftAttr{g.software()}}, nil
	}
	a := aliasFor(name)
	if a != nil {
		return m.resolveAlias(a, name, use)
	}
	t := m.onCores(func(c *core) (draftAttr, bool) { return c.find(name) })
	if len(t.drafts) > 0 {
		t.name = spelling(name, t.drafts[0].Event)
		if isGeneric && t.drafts[0].Event == g.name() {
			t.name, t.about = g.name(), g.about
		}
		return t, nil
	}
	if _, ok := m.cores[0].vendor(name); ok {
		return resolution{}, m.cores[0].notImplemented()
	}
	if isGeneric && use != naming && !m.HasCounters() {
		return resolution{}, ErrNoCounters
	}
	if isGeneric {
		return resolution{}, fmt.Errorf("the kernel maps this generic event to nothing on %s; hwprof list shows what the CPU has", m.title())
	}
	if first, second, ok := strings.Cut(name, ":"); ok {
		if _, err := m.lookUp(first, naming); err == nil {
			return resolution{}, unknownModifier(second)
		}
		return m.tracepoint(name, use)
	}
	unit := m.spe()
	if unit != nil && (lower == speName || lower == unit.name) {
		return m.speStream(), nil
	}
	for _, d := range m.devices {
		if lower == d.name && d.pmu().ibs {
			t, err := m.pmuForm(d.name+"//", use)
			t.name, t.about, t.drafts[0].Event = d.name, ibsAbout[d.name], d.name
			if d.name == "ibs_op" {
				t.drafts[0].Config = ibsCountOps
			}
			return t, err
		}
		if event, ok := findFold(d.pmu().eventNames(), name); ok {
			t, err := m.pmuForm(strings.TrimRight(d.name, digits+"_")+"/"+event+"/", use)
			t.name = event
			return t, err
		}
	}
	mayHaveSlots := m.CPU == "" || m.Vendor == Intel && m.Name == ""
	if use == naming && mayHaveSlots && (lower == "slots" || slices.Contains(slotMetrics[:], lower)) {
		return resolution{name: lower, drafts: []draftAttr{{Attr: Attr{Event: lower, Hardware: true}}}}, nil
	}
	return resolution{}, m.unknownEvent(name)
}

// onCores resolves an event on each type of core.
func (m *Machine) onCores(find func(*core) (draftAttr, bool)) resolution {
	var t resolution
	for _, c := range m.cores {
		if s, ok := find(c); ok {
			t.drafts = append(t.drafts, s)
		} else {
			t.lacking = append(t.lacking, c.coreType())
		}
	}
	return t
}

// spelling keeps the name that the user knows, in the letter case of the event's own.
func spelling(written, own string) string {
	_, isRaw := eventname.RawCode(written)
	switch {
	case strings.EqualFold(written, own):
		return own
	case isRaw || own == strings.ToLower(own):
		return strings.ToLower(written)
	}
	return strings.ToUpper(written)
}

func (m *Machine) unknownEvent(name string) error {
	if strings.HasPrefix(strings.ToLower(name), "ibs_") && m.device("ibs_op") == nil {
		return m.noIBS()
	}
	if isSPEPMU(strings.ToLower(name)) && m.spe() == nil {
		return errNoSPE
	}
	return lazyError(func() error { return m.suggestEvents(name) })
}

// A lazyError is worded only when it is read, since spelling suggestions are slow.
type lazyError func() error

func (e lazyError) Error() string { return e().Error() }
func (e lazyError) Unwrap() error { return e() }

func (m *Machine) suggestEvents(name string) error {
	nearest := text.Nearest(name, m.names())
	plain, isVTune := strings.CutSuffix(strings.ToUpper(name), "_PS")
	if isVTune && len(nearest) == 0 {
		nearest = text.Nearest(plain, m.names())
	}
	if m.Name == "" && m.CPU != "" && len(nearest) == 0 {
		example := "r08d1"
		if len(m.cores) > 1 { // a bare code would go to every type of core, and mean something else on each
			example = m.cores[0].name + "/r08d1/"
		}
		return fmt.Errorf("unknown event; the catalog lacks %s, so give its code, as in %s, or a table with --events FILE", m.CPU, example)
	}
	if m.CPU == "" && len(nearest) == 0 {
		return errors.New("unknown event; a vendor's names and codes need the CPU, given with --cpu")
	}
	where := ""
	if m.Name != "" {
		where = " on " + m.Name
	}
	return unknownName("unknown event"+where, nearest)
}

func (m *Machine) noIBS() error {
	if m.Vendor == AMD && !m.HasCounters() {
		return ErrNoCounters
	}
	return errors.New("this machine has no IBS, which needs an AMD CPU outside a virtual machine")
}

// modify applies cmask=, inv, edge and ldlat=.
func modify(s draftAttr, spec Spec) (draftAttr, error) {
	if spec.Threshold != 0 && s.isLoadLatency() {
		s.Config1 = spec.Threshold
		s = s.core.nameThreshold(s)
	}
	bits := Spec{CounterMask: spec.CounterMask, Invert: spec.Invert, Edge: spec.Edge}.meaning()
	if bits == "" {
		return s, nil
	}
	if s.core == nil || s.core.formats["cmask"] == "" {
		return s, errors.New("cmask=, inv and edge belong to the core events of x86 CPUs; leave them out")
	}
	s, err := s.core.asRaw(s)
	if err != nil {
		return s, err
	}
	if s.Config&0xff == 0 && s.Fixed {
		return s, errors.New("its fixed counter has no cmask=, inv or edge; use the event's _P form")
	}
	if err := s.core.setTerms(&s.Attr, strings.Split(bits[1:], ":")); err != nil {
		return s, err
	}
	// PEBS is undefined with these bits, and fixed counters lack them.
	s.Event, s.pebs, s.Fixed = s.Event+bits, false, false
	s.sav = max(s.sav, cycleSAV)
	return s, nil
}
