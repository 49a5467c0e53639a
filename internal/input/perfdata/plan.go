package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	loadLatency = "LOAD_LATENCY"

	softwareDummy = 9
	// fewestCounters is how many events any CPU of ours can count at once.
	fewestCounters = 4
)

// A planner rebuilds the plan that would have led to a file's attrs.
type planner struct {
	features  *features
	machine   *event.Machine
	plan      event.Plan
	hybrid    map[string]int      // events that other core types may join, by name
	coreTypes map[string][]string // on which each name was recorded
	uses      map[string]int      // of each name

	firstSPE  *attr
	speHidden []string // the events that SPE's filters leave incomplete
}

func newPlan(attrs []*attr, f *features, machine *event.Machine) (*event.Plan, error) {
	// Sample types end in "samples", so no event may have that name.
	p := planner{features: f, machine: machine, hybrid: map[string]int{}, coreTypes: map[string][]string{}, uses: map[string]int{"samples": 1}}
	groupReads := slices.ContainsFunc(attrs, func(a *attr) bool { return a.SampleType&sampleRead != 0 && a.rate != 0 })
	for _, a := range attrs {
		planned, _ := p.describe(a)
		if planned.CoreType != "" {
			p.coreTypes[planned.Name] = append(p.coreTypes[planned.Name], planned.CoreType)
		}
		if p.firstSPE == nil && spe.IsPMU(planned.PMU) {
			p.firstSPE = a
		}
	}
	injected := slices.ContainsFunc(attrs, func(a *attr) bool { return p.injectedFrom(a) != nil })
	var traces []string
	for i, a := range attrs {
		planned, n := p.describe(a)
		a.offCPU = f.isOffCPU(a)
		switch {
		case spe.IsPMU(planned.PMU):
			// Units of several types of core share the trace, and nothing says which wrote what.
			planned.Auxiliary = injected || a != p.firstSPE
			if a.rate != p.firstSPE.rate || a.speFilter() != p.firstSPE.speFilter() {
				return nil, errors.New("its SPE events differ in period or filters; record them alike, or one at a time")
			}
		case a.offCPU:
			planned.Period, planned.Freq = 0, 0 // each sample weighs its own time
		case p.injectedFrom(a) != nil:
			if f.nameOf(a) == "" {
				return nil, errors.New("perf inject left its SPE events without names, as it does in a pipe; give the recording as perf record wrote it")
			}
		case isTrace(planned.PMU):
			traces = append(traces, planned.PMU)
			planned.Auxiliary = true
		case a.rate == 0 && !groupReads && !strings.HasPrefix(planned.PMU, "ibs_"):
			planned.Auxiliary = true // it only counts
		}
		p.plan.Attrs = append(p.plan.Attrs, planned)
		if !planned.Auxiliary {
			p.addEvents(i, a, n)
		}
	}

	if len(traces) > 0 {
		advice := fmt.Sprintf("a hardware trace (%s), which hwprof does not decode; make samples of it with perf inject --itrace", traces[0])
		if len(p.plan.Events) == 0 {
			return nil, errors.New("it holds only " + advice)
		}
		p.note(rule.TraceSkipped, "the recording also holds "+advice)
	}
	if len(p.plan.Events) == 0 {
		return nil, errors.New("it has no sampled event; record with perf record, and give the output of perf stat to hwprof check")
	}
	if injected {
		p.note(rule.SPEInjected, "perf inject keeps only the kinds of SPE record that --itrace named, counts operations on wrong paths too, "+
			"and drops the signs of full buffers and collisions; hwprof import reads the recording as perf record wrote it")
	}
	if p.speHidden != nil {
		p.note(rule.SPEFiltered, "SPE was recorded with filters that drop some or all of "+strings.Join(p.speHidden, ", ")+
			", so these are not measured; record arm_spe// without filters for them")
	}
	p.noteMultiplexing(attrs)
	return &p.plan, nil
}

func isTrace(pmu string) bool {
	return slices.ContainsFunc([]string{"intel_pt", "intel_bts", "cs_etm", "hisi_ptt"},
		func(trace string) bool { return strings.HasPrefix(pmu, trace) })
}

func (p *planner) pmuOf(a *attr, perfName string) string {
	kind := a.kind
	if kind == pmuHardware || kind == pmuCache {
		kind = uint32(a.config >> 32)
		if kind == 0 { // only a hybrid CPU's events name their PMU
			return "cpu"
		}
	}
	// Into a pipe, perf inject writes the PMUs of the machine that it runs on.
	if pmu := p.features.pmus[kind]; pmu != "" && !spe.IsPMU(perfName) {
		return pmu
	}
	if pmu, _, ok := strings.Cut(perfName, "/"); (ok || spe.IsPMU(pmu)) && kind >= pmuRaw && kind != pmuBreakpoint {
		return pmu
	}
	return ""
}

func (p *planner) describe(a *attr) (event.Attr, name) {
	perfName := p.features.nameOf(a)
	pmu := p.pmuOf(a, perfName)
	n := parseName(perfName)
	if n.base == "" {
		n = nameFromAttr(a, pmu)
	}
	planned := event.Attr{
		Name: n.String(), Event: n.base, PMU: pmu, Type: a.kind,
		Config: a.config, Config1: a.config1, Config2: a.config2, BreakpointType: a.breakpoint,
		Precise: a.precise(), MinPrecise: a.precise(),
		User: !a.has(bitExcludeUser), Kernel: !a.has(bitExcludeKernel),
		Hardware: a.kind != pmuSoftware && a.kind != pmuTracepoint && a.kind != pmuBreakpoint && !strings.HasSuffix(pmu, "probe"),
		Clock:    a.isClock(),
		CoreType: coreType(pmu),
	}
	switch {
	case a.has(bitFreq):
		planned.Freq = a.rate
	case a.SampleType&sampleRead == 0: // else samples weigh what the counter rose by
		planned.Period = a.rate
	}
	// perf asks for the data source with every DWARF stack, so that alone says nothing.
	onCore := a.kind == pmuRaw || a.kind == pmuCache || a.kind > pmuBreakpoint && isCorePMU(pmu)
	if onCore && a.precise() > 0 && a.SampleType&(sampleDataSource|sampleWeight) != 0 {
		planned.Ops = record.OpMemory
	}
	planned.Auxiliary = a.kind == pmuSoftware && a.config == softwareDummy || onCore && p.isIntel() && a.config == configMemLoadsAux
	generic := event.GenericName(a.kind, a.config)
	if generic != "" {
		planned.Event = generic
	} else if onCore {
		// The code says what was counted, whatever the user called it.
		spec := fmt.Sprintf("%s/config=%#x,config1=%#x/", cmp.Or(pmu, "cpu"), a.config, a.config1)
		if identity, err := p.machine.Identify(spec); err == nil && !strings.Contains(identity.Event, "/") {
			planned.Event = identity.Event
		}
	}
	return planned, n
}

// Intel's load latency events: of big cores, E-cores, and Nehalem; and the leader that some need.
var latencyConfigs = []uint64{0x1cd, 0x5d0, 0x100b}

const configMemLoadsAux = 0x8203

func (p *planner) isIntel() bool { return strings.HasPrefix(p.features.cpu, "GenuineIntel") }

func (p *planner) addEvents(i int, a *attr, n name) {
	planned := &p.plan.Attrs[i]
	from := p.injectedFrom(a)
	switch {
	case strings.HasPrefix(planned.PMU, "ibs_"):
		p.addIBSEvents(i, a, n)
		return
	case spe.IsPMU(planned.PMU):
		p.addSPEEvents(i, a, n)
		return
	case from != nil:
		p.addInjectedEvents(i, a, from)
		return
	}
	e := event.Event{Name: n.String(), Event: planned.Event, Unit: "count"}
	switch {
	case planned.Clock, a.offCPU:
		e.Unit = "nanoseconds"
	case a.lacksPeriods():
		e.Unit = "samples"
		p.note(rule.NoPeriod, e.Name+" was recorded at a frequency and without periods, so its values are numbers of samples, not of events; "+
			"leave --no-period out of perf record", e.Name)
	}
	// A file that has lost its description does not name its CPU.
	maybeIntel := p.isIntel() || p.features.cpu == ""
	if planned.Ops == record.OpMemory && a.SampleType&sampleWeight != 0 && maybeIntel && slices.Contains(latencyConfigs, a.config&0xffff) {
		e.Name, e.Latency = name{loadLatency, n.scope}.String(), true
	}
	if planned.CoreType != "" && !e.Latency && !p.spansCoreTypes(planned, n) {
		e.Name = n.onPMU(planned.PMU).String()
	}
	if p.joinOtherCoreType(i, e.Name) {
		return
	}
	planned.Name = p.add(i, e)
	if planned.CoreType != "" {
		p.hybrid[e.Name] = len(p.plan.Events) - 1
	}
	if e.Latency {
		p.note(rule.LoadLatency, fmt.Sprintf("%s counts the loads that the CPU chose to track and that took over %d cycles, not all loads; its means and shares hold",
			planned.Name, a.config1&0xffff), planned.Name)
	}
}

// spansCoreTypes reports whether the same event was recorded on another type of
// core. An equal code does not show that: each type has its own meanings.
func (p *planner) spansCoreTypes(planned *event.Attr, n name) bool {
	return !n.isCode() && slices.ContainsFunc(p.coreTypes[planned.Name], func(other string) bool { return other != planned.CoreType })
}

// joinOtherCoreType sums an attr with the same event of a hybrid CPU's other cores.
func (p *planner) joinOtherCoreType(i int, name string) bool {
	planned := &p.plan.Attrs[i]
	known, ok := p.hybrid[name]
	if !ok || planned.CoreType == "" {
		return false
	}
	e := &p.plan.Events[known]
	if slices.ContainsFunc(e.Attrs, func(j int) bool { return p.plan.Attrs[j].CoreType == planned.CoreType }) {
		return false
	}
	e.Attrs, planned.Name = append(e.Attrs, i), e.Name
	return true
}

// add adds an event of attr i, under a name that no other has, and returns that name.
func (p *planner) add(i int, e event.Event) string {
	wanted := e.Name
	for p.uses[e.Name] > 0 {
		p.uses[wanted]++
		e.Name = fmt.Sprintf("%s#%d", wanted, p.uses[wanted])
	}
	p.uses[e.Name]++
	e.Attrs = []int{i}
	p.plan.Events = append(p.plan.Events, e)
	return e.Name
}

func (p *planner) note(about rule.Rule, message string, events ...string) {
	p.plan.Notes = append(p.plan.Notes, event.Note{Rule: about.ID(), Events: events, Message: message})
}

func (p *planner) noteMultiplexing(attrs []*attr) {
	byPMU := map[string][]string{}
	var crowded []string
	for i, a := range p.plan.Attrs {
		// Cycles and instructions have counters of their own on Intel.
		fixed := p.isIntel() && a.Type == pmuHardware && uint32(a.Config) <= 1
		if a.Hardware && !a.Auxiliary && a.Ops != record.OpSPE && !fixed && attrs[i].SampleType&sampleRead == 0 {
			byPMU[a.PMU] = append(byPMU[a.PMU], a.Name)
			if len(byPMU[a.PMU]) > max(len(crowded), fewestCounters) {
				crowded = byPMU[a.PMU]
			}
		}
	}
	if crowded != nil {
		p.note(rule.MaybeMultiplexed, fmt.Sprintf("%d events may have had to share counters, and perf.data does not say for how long each ran, so the estimates "+
			"are not scaled and may be low; hwprof record measures the scale", len(crowded)), crowded...)
	}
}
