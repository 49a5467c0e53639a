package counts

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/sampler/event"
)

// mostHints limits the search for spellings, which is slow. More unknown names than this are no typing errors.
const mostHints = 20

// Identify fills in what machine m knows of each event.
func (t *Table) Identify(m *event.Machine) {
	unknown := 0
	for i := range t.Counts {
		switch c := &t.Counts[i]; {
		case strings.HasSuffix(c.Name, schema.SimulatedSuffix):
			c.Event, c.Spec = c.Name, strings.TrimSuffix(c.Name, schema.SimulatedSuffix)
		case c.Event != "":
			c.identifyOurs(m)
		default:
			if err := c.identifyPrinted(m); err != nil && unknown < mostHints {
				c.Hint = hint().FindString(err.Error())
				unknown++
			}
		}
	}
}

// identifyOurs goes by what the event was resolved to when it was opened, since its name may be a label.
func (c *Count) identifyOurs(m *event.Machine) {
	id, err := m.Identify(c.Name)
	isEvent := func(name string) bool { return strings.EqualFold(name, c.Event) }
	if err != nil {
		c.Spec = c.Event
	}
	if err != nil || !isEvent(id.Event) && !slices.ContainsFunc(id.Aliases, isEvent) {
		id, err = m.Identify(c.Event)
	}
	if err == nil {
		c.Aliases, c.Errata, c.Hardware = append(id.Aliases, id.Event), id.Errata, c.Hardware || id.Hardware
	}
}

// identifyPrinted returns why an event is not known, if it is not.
func (c *Count) identifyPrinted(m *event.Machine) (unknown error) {
	name := splitName(c.Name)
	if m.Arch == "amd64" {
		name.base = withoutControlBits(name.base)
	}
	c.Scope, c.Spec = name.scope(), name.spec()
	lookup := name.base
	if name.coreType != "" && m.CoreTypes() != nil {
		lookup = name.coreType + "/" + strings.ReplaceAll(name.base, ":", ",") + "/"
	}
	switch id, err := m.Identify(lookup); {
	case err == nil:
		c.Event, c.Aliases, c.Errata, c.Hardware = id.Event, id.Aliases, id.Errata, id.Hardware
		if id.Config != 0 {
			c.Encoding = fmt.Sprintf("%#x", id.Config)
		}
		if id.Hardware && rawCode().MatchString(id.Event) && len(id.Aliases) == 0 {
			c.Event = ""
		}
	case c.Unit == Nanoseconds && strings.HasSuffix(c.Name, "_time"): // perf's own timers
		c.Event = c.Name
	default:
		tracepoint := !name.changed && strings.Contains(name.base, ":")
		uncore := strings.Contains(name.base, "/") && !strings.HasPrefix(name.base, "cpu")
		c.Hardware = c.Unit == "" && !tracepoint && !uncore
		unknown = err
	}
	c.addSpellings(name.base)
	return unknown
}

// withoutControlBits turns r5301d1 into r1d1. libpfm prints x86 codes with the
// bits for privilege, interrupt and enabling, which the kernel ignores.
func withoutControlBits(name string) string {
	const controlBits = 0x530000
	hex, raw := strings.CutPrefix(name, "r")
	if config, err := strconv.ParseUint(hex, 16, 64); raw && err == nil && config&controlBits != 0 {
		return fmt.Sprintf("r%x", config&^controlBits)
	}
	return name
}

// addSpellings adds the names that hold whatever the CPU is.
func (c *Count) addSpellings(base string) {
	base = strings.TrimSuffix(strings.ToUpper(base), "_PS")
	spellings := []string{base}
	if generic, ok := universal[strings.ReplaceAll(base, ".", "_")]; ok {
		c.Event = cmp.Or(c.Event, generic)
		spellings = append(spellings, generic)
	}
	for _, spelling := range spellings {
		if !slices.ContainsFunc(c.Aliases, func(alias string) bool { return strings.EqualFold(alias, spelling) }) {
			c.Aliases = append(c.Aliases, spelling)
		}
	}
}

// universal holds the vendors' and likwid's names that mean the same on every CPU that has them.
var universal = map[string]string{
	"CPU_CLK_UNHALTED_THREAD": "cycles", "CPU_CLK_UNHALTED_THREAD_P": "cycles", "CPU_CLK_UNHALTED_CORE": "cycles",
	"CPU_CLK_UNHALTED": "cycles", "CPU_CLOCKS_UNHALTED": "cycles", "LS_NOT_HALTED_CYC": "cycles", "CPU_CYCLES": "cycles",
	"CPU_CLK_UNHALTED_REF_TSC": "ref-cycles", "CPU_CLK_UNHALTED_REF": "ref-cycles",
	"INST_RETIRED_ANY": "instructions", "INST_RETIRED_ANY_P": "instructions", "INSTR_RETIRED_ANY": "instructions",
	"INSTRUCTIONS_RETIRED": "instructions", "RETIRED_INSTRUCTIONS": "instructions", "INSTRUCTIONS_EXECUTED": "instructions",
	"EX_RET_INSTR": "instructions", "INST_RETIRED": "instructions",
}

// A printedName is an event's name as a tool printed it, taken apart.
type printedName struct {
	base         string // with the modifiers that change what is counted
	changed      bool   // there are such modifiers
	user, kernel bool
	coreType     string
}

var (
	hint       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(did you mean [^?]*\?\)`) })
	rawCode    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^r[[:xdigit:]]+$|/.*=`) })
	namedInPMU = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(cpu|cpu_core|cpu_atom|cpu_lowpower|armv\d\w*)/([^=/,]+|[^=/,:]+:[^/,]+)/(\w*)$`)
	})
	pmuLetters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+/)([ukhpPGHDSWI]+)$`) })
)

func splitName(printed string) (name printedName) {
	if m := namedInPMU().FindStringSubmatch(printed); m != nil {
		if strings.HasPrefix(m[1], "cpu_") {
			name.coreType = m[1]
		}
		printed = strings.TrimSuffix(m[2]+":"+m[3], ":")
	} else if m := pmuLetters().FindStringSubmatch(printed); m != nil {
		printed = m[1] + ":" + m[2]
	}
	parts := strings.Split(printed, ":")
	kept := parts[:1]
	for _, modifier := range parts[1:] {
		key, _, _ := strings.Cut(strings.ToLower(modifier), "=")
		switch {
		case key == "usr" || key == "user":
			name.user = true
		case key == "sup" || key == "os":
			name.kernel = true
		case strings.Trim(modifier, "ukhpPGHDSWI") == "" || strings.Trim(key, "ukp") == "":
			name.user = name.user || strings.Contains(key, "u")
			name.kernel = name.kernel || strings.Contains(key, "k")
		case key == "sa" || key == "freq" || key == "period":
		default:
			name.changed = name.changed || key == "cmask" || key == "inv" || key == "edge"
			kept = append(kept, modifier)
		}
	}
	name.base = strings.Join(kept, ":")
	return name
}

func (n printedName) levels() string {
	switch {
	case n.user == n.kernel:
		return ""
	case n.user:
		return "u"
	}
	return "k"
}

func (n printedName) scope() Scope { return Scope{Levels: n.levels(), CoreType: n.coreType} }

func (n printedName) spec() string {
	if n.levels() == "k" {
		return n.base + ":k"
	}
	return n.base
}
