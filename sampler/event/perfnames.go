package event

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// This file holds the other spellings that perf has for an event (tools/perf/util/parse-events.l and .y).

// usualName returns our spelling of a name that perf spells in several ways, and any other name as it is.
func usualName(name string) string {
	if slices.Contains(toolEvents, strings.ToLower(name)) {
		return "tool/" + strings.ToLower(name) + "/"
	}
	cache := cacheEventName(name)
	if cache != "" {
		return cache
	}
	// TYPE:CONFIG gives the two numbers of perf_event_attr.
	first, second, _ := strings.Cut(name, ":")
	typ, typeErr := strconv.ParseUint(first, 0, 32)
	config, configErr := strconv.ParseUint(second, 0, 64)
	switch {
	case typeErr != nil || configErr != nil:
		return name
	case typ == typeRaw:
		return fmt.Sprintf("r%x", config)
	case GenericName(uint32(typ), config) != "":
		return GenericName(uint32(typ), config)
	}
	return name
}

// toolEvents are times that perf stat takes by itself, and lists under the PMU "tool".
var toolEvents = []string{"duration_time", "user_time", "system_time"}

// toolEvent plans an event that counts nothing. Whoever runs the program fills in the time.
func toolEvent(name string, use purpose) (resolution, error) {
	const softwareDummy = 9
	switch {
	case !slices.Contains(toolEvents, name):
		return resolution{}, fmt.Errorf("the events of tool are %s", strings.Join(toolEvents, ", "))
	case use == sampling:
		return resolution{}, errors.New("this is a time of the whole run, which every profile has; sample cpu-clock, or use hwprof stat")
	}
	attr := Attr{Event: name, PMU: "software", Type: typeSoftware, Config: softwareDummy}
	return resolution{name: name, about: "a time of the whole run", drafts: []draftAttr{{Attr: attr, unit: "nanoseconds"}}}, nil
}

// cacheSpellings lists perf's words for each cache, operation and result; ours is first.
var cacheSpellings = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(L1-dcache|l1-d|l1d|L1-data)|(L1-icache|l1-i|l1i|L1-instruction)|(LLC)|` +
		`(dTLB|d-tlb|Data-TLB)|(iTLB|i-tlb|Instruction-TLB)|(branch|branches|bpu|btb|bpc)|(node))` +
		`(?:-(?:(load|loads|read)|(store|stores|write)|(prefetch|prefetches|speculative-read|speculative-load)|` +
		`(misses|miss)|refs|Reference|ops|access)){0,2}$`)
})

// cacheEventName turns l1d-read-miss into L1-dcache-load-misses, and a bare l1d into its loads.
// It returns "" for any other name.
// perf's "L2" is left out: it counts the last level, whichever that is.
func cacheEventName(name string) string {
	if _, isOurs := findGeneric(name); isOurs {
		return ""
	}
	match := cacheSpellings().FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	isSet := func(group string) bool { return group != "" }
	caches := []string{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"}
	cache := caches[slices.IndexFunc(match[1:8], isSet)]
	operation := []string{"load", "store", "prefetch"}[max(slices.IndexFunc(match[8:11], isSet), 0)]
	if isSet(match[11]) {
		return cache + "-" + operation + "-misses"
	}
	return cache + "-" + operation
}

// nameInSlashes returns the event that HEAD/TERMS/ stands for if it has a name of its own, or else "".
func nameInSlashes(head string, terms []string) string {
	pmu := strings.ToLower(head)
	switch {
	case len(terms) == 0 && isEvidentlyEvent(head): // page-faults/period=100/
		return head
	case len(terms) != 1 || pmu != "software":
		return ""
	}
	if config, isRaw := eventname.RawCode(terms[0]); isRaw { // a code of this PMU, and not of the cores'
		return GenericName(typeSoftware, config)
	}
	if !strings.Contains(terms[0], "=") {
		return terms[0]
	}
	config, err := strconv.ParseUint(strings.TrimPrefix(terms[0], "config="), 0, 64)
	if err != nil {
		return ""
	}
	return GenericName(typeSoftware, config)
}

// isEvidentlyEvent reports whether a name is no PMU's, on any machine.
func isEvidentlyEvent(name string) bool {
	_, isGeneric := findGeneric(usualName(name))
	_, isRaw := eventname.RawCode(name)
	return isGeneric || isRaw || slices.Contains(toolEvents, name) || aliasFor(name) != nil || strings.Contains(name, ":")
}

// eventWithTerms resolves EVENT/TERMS/, which has an event in the place of the PMU.
func (m *Machine) eventWithTerms(name string, terms []string, use purpose) (resolution, error) {
	t, err := m.lookUp(name, use)
	switch {
	case err != nil || len(terms) == 0:
		return t, err
	case t.drafts[0].core != nil:
		return m.pmuForm("cpu/"+name+","+strings.Join(terms, ",")+"/", use)
	}
	return t, fmt.Errorf("%s takes no %s; leave it out", t.name, strings.Join(terms, ","))
}

// cutCPUTerm takes out perf's cpu=, which limits an event to a CPU, a range of them, or those of a core PMU.
func (m *Machine) cutCPUTerm(terms []string) (rest []string, cpus []int, err error) {
	for _, term := range terms {
		value, ok := strings.CutPrefix(strings.ToLower(term), "cpu=")
		if !ok {
			rest = append(rest, term)
			continue
		}
		i := slices.IndexFunc(m.cores, func(c *core) bool { return c.name == value })
		if i >= 0 {
			cpus = append(cpus, m.cores[i].cpus...)
			continue
		}
		if len(parseRanges(value)) == 0 {
			return nil, nil, fmt.Errorf("cpu= takes a CPU, a range such as 0-3 or a PMU of cores, and not %q", value)
		}
		cpus = append(cpus, parseRanges(value)...)
	}
	return rest, cpus, nil
}

// withMaxPrecision turns perf's P into p where the event can be sampled so.
func (p *planner) withMaxPrecision(spec Spec) Spec {
	if !spec.MaxPrecise || spec.Precise > 0 {
		return spec
	}
	precise, trial := spec, planner{Machine: p.Machine, use: p.use}
	precise.Precise = 1
	if trial.add(precise) != nil {
		return spec
	}
	return precise
}

// limitTo counts the event on those of its CPUs that are among cpus.
func (t *resolution) limitTo(cpus []int) error {
	for i := range t.drafts {
		s := &t.drafts[i]
		own := s.CPUs
		s.CPUs = slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return own != nil && !slices.Contains(own, cpu) })
	}
	t.drafts = slices.DeleteFunc(t.drafts, func(s draftAttr) bool { return len(s.CPUs) == 0 })
	if len(t.drafts) == 0 {
		return errors.New("its PMU covers none of the CPUs in cpu=; leave that out")
	}
	return nil
}

// expandPatterns replaces a tracepoint such as sched:sched_* by all that match.
func (m *Machine) expandPatterns(specs []Spec) []Spec {
	var expanded []Spec
	names := sync.OnceValue(m.tracepointNames)
	for _, spec := range specs {
		before := len(expanded)
		if strings.ContainsAny(spec.Name, "*?[") && strings.Contains(spec.Name, ":") && !eventname.IsWatchpoint(spec.Name) {
			for _, name := range names() {
				if matches(spec.Name, name) {
					one := spec
					one.Name = name
					expanded = append(expanded, one)
				}
			}
		}
		if len(expanded) == before {
			expanded = append(expanded, spec)
		}
	}
	return expanded
}

// matches reports whether a name fits a pattern of the shell's kind, in any letter case.
func matches(pattern, name string) bool {
	ok, err := path.Match(strings.ToLower(pattern), strings.ToLower(name))
	return ok && err == nil
}
