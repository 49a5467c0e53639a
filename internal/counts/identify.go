package counts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// mostHints limits the search for spellings, which is slow. More unknown names than this are no typing errors.
const mostHints = 20

// Identify fills in what machine m knows of each event.
func (t *Table) Identify(m *event.Machine) {
	unknown, wholeCPU := 0, t.pmuOfAllCores(m)
	for i := range t.Counts {
		c := &t.Counts[i]
		switch {
		case strings.HasSuffix(c.Name, schema.SimulatedSuffix):
			c.Event, c.Spec = c.Name, strings.TrimSuffix(c.Name, schema.SimulatedSuffix)
		case c.Event != "":
			c.identifyOurs(m, wholeCPU)
		default:
			err := c.identifyPrinted(m, wholeCPU)
			if err != nil && unknown < mostHints {
				c.Hint = spellingHint(err)
				unknown++
			}
		}
	}
}

// pmuOfAllCores returns the PMU in the table's names that covers every core, or "".
// An Arm PMU is named after its core even where the CPU has no other kind. perf
// puts the PMU into every name on a hybrid CPU, so a bare name beside it rules that out.
func (t *Table) pmuOfAllCores(m *event.Machine) string {
	only, bareNames := "", false
	for _, c := range t.Counts {
		name := eventname.Parse(c.Name)
		pmu := name.CoreType()
		switch {
		case pmu == "":
			bareNames = bareNames || slices.Contains([]string{"cycles", "cpu-cycles", "instructions"}, name.Event)
		case only != "" && pmu != only, strings.HasPrefix(pmu, "cpu_"):
			return ""
		default:
			only = pmu
		}
	}
	if m.CoreTypes() == nil && (bareNames || strings.Contains(only, "_pmuv3")) {
		return only
	}
	return ""
}

// identifyOurs goes by what the event was resolved to when it was opened, since its name may be a label.
func (c *Count) identifyOurs(m *event.Machine, wholeCPU string) {
	coreType := eventname.Parse(c.Name).CoreType()
	if coreType != wholeCPU {
		c.Scope.CoreType = cmp.Or(c.Scope.CoreType, coreType)
	}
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
func (c *Count) identifyPrinted(m *event.Machine, wholeCPU string) (unknown error) {
	name := eventname.Parse(c.Name)
	if m.Arch == "amd64" {
		name.Event = withoutControlBits(name.Event)
	}
	base, coreType := name.Base(), name.CoreType()
	if coreType == wholeCPU {
		coreType = ""
	}
	c.Scope, c.Spec = Scope{Levels: cmp.Or(onlyLevel(name), c.Scope.Levels), CoreType: coreType}, base
	if onlyLevel(name) == "k" {
		c.Spec += ":k"
	}
	lookup := base
	if coreType != "" && m.CoreTypes() != nil {
		lookup = name.OnPMU(coreType)
	}
	id, err := m.Identify(lookup)
	switch {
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
		tracepoint := strings.Contains(name.Event, ":")
		uncore := name.PMU != "" && !eventname.IsCorePMU(name.PMU)
		c.Hardware = c.Unit == "" && !tracepoint && !uncore
		unknown = err
	}
	c.addSpellings(base)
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

var rawCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^r[[:xdigit:]]+$|/.*=`) })

// onlyLevel returns "u", "k" or "h" for a name that counts one privilege level, and else "".
// A G follows where it counts guests alone.
func onlyLevel(name eventname.Name) string {
	name.Hypervisor = name.Hypervisor && !name.User && !name.Kernel
	if name.User && name.Kernel {
		name.User, name.Kernel = false, false
	}
	return name.Scope()
}

// spellingHint returns "(did you mean X?)" where err knows such a name.
func spellingHint(err error) string {
	var unknown *eventname.UnknownError
	if !errors.As(err, &unknown) || len(unknown.Nearest) == 0 {
		return ""
	}
	return "(did you mean " + strings.Join(unknown.Nearest, " or ") + "?)"
}
