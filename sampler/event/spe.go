package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/record"
)

// Arm's statistical profiling extension picks every Nth operation, follows it
// through the core, and writes what became of it to a buffer, with no interrupt.
const (
	speName  = "arm_spe"
	speAbout = "operations, each with its exact address and what became of it"

	speStep      = 256 // the hardware drops the low eight bits of a period
	speMaxPeriod = 1<<32 - speStep
	// This period gives 600 records a second in code that waits for memory. It is long
	// enough that a slow load has ended before the next pick, which would else be dropped.
	speSAV        = speStep * 257
	speMaxLatency = 1<<12 - 1 // of the min_latency filter
)

// A speFilter lets through the operations of one alias: a term for their kind, and bits of event_filter.
type speFilter struct {
	kind   string
	events uint64
}

// The bits of event_filter that every SPE takes.
const (
	speRetired      = 1 << 1
	speL1Refill     = 1 << 3
	speTLBWalk      = 1 << 5
	speMispredicted = 1 << 7
)

// speFilters has the aliases that SPE can sample, by their outcome.
var speFilters = map[record.Outcome]speFilter{
	record.Load | record.Timed: {"load_filter", speRetired},
	record.Load:                {"load_filter", speRetired},
	record.Store:               {"store_filter", speRetired},
	record.L1Miss:              {"load_filter", speRetired | speL1Refill},
	record.L3Miss:              {"load_filter", speRetired},
	record.DTLBMiss:            {"load_filter", speRetired | speTLBWalk},
	record.BranchOp:            {"branch_filter", speRetired},
	record.BranchMiss:          {"branch_filter", speRetired | speMispredicted},
}

const speAliases = "LOAD_LATENCY LOADS STORES L1_MISS LLC_MISS DTLB_MISS BRANCHES BRANCH_MISS"

func isSPEPMU(name string) bool { return strings.HasPrefix(name, speName) }

func (s draftAttr) isSPE() bool { return s.Ops == record.OpSPE }

// spe returns the machine's SPE unit, or nil.
func (m *Machine) spe() *pmu {
	for _, d := range m.devices {
		if isSPEPMU(d.name) {
			return d.pmu()
		}
	}
	return nil
}

// speTells reports whether this machine's SPE can sample an alias.
func (m *Machine) speTells(a *alias) bool {
	return a != nil && speFilters[a.outcome].kind != "" && m.spe() != nil
}

var errNoSPE = errors.New("this machine has no SPE, which most virtual machines hide, and which needs the kernel's module arm_spe_pmu")

// speStream resolves the bare name of the unit.
func (m *Machine) speStream() resolution {
	s := m.spe().draft()
	s.Event = s.PMU
	return resolution{name: speName, about: speAbout, drafts: []draftAttr{s}}
}

// toSPE moves an event of an Arm CPU to SPE where the spec asks for precision,
// and says in e which samples count.
func (m *Machine) toSPE(t *resolution, spec Spec, e *Event) error {
	first := t.drafts[0]
	if m.spe() == nil || first.core == nil && !first.isSPE() || first.isSPE() && t.alias == nil {
		return nil
	}
	a, wanted := cmp.Or(t.alias, m.aliasOf(first)), spec.Precise > 0 || spec.Ops != 0
	switch {
	case !wanted && !first.isSPE():
		if m.speTells(t.alias) {
			t.notes = append(t.notes, Note{rule.NotPrecise.ID(), nil, fmt.Sprintf(
				"%s uses a core counter, so its samples may lie a few instructions late; %[1]s:p uses SPE, which is exact", t.name)})
		}
		return nil
	case !m.speTells(a):
		return fmt.Errorf("on Arm only SPE is precise, and it does not tell this event; leave out p, or use one of %s", strings.ReplaceAll(speAliases, " ", ", "))
	case !wanted && a.name != loadLatency:
		return fmt.Errorf("%s has no counter for this, but SPE tells it: use %s:p", m.title(), t.name)
	case spec.Period != 0:
		return fmt.Errorf("sa= counts the event, but SPE picks among all operations; give its period as ops=N, or use %s", m.withoutIBS(a, spec.Period))
	}
	s := m.spe().draft()
	s.stream, s.Event = s.PMU, speName+"."+a.name
	t.drafts, t.notes, t.lacking, t.alias, e.Only = []draftAttr{s}, nil, nil, a, a.outcome
	if a.name == loadLatency {
		named, _ := threshold(t.name)
		e.Latency, e.LatencyAbove = true, cmp.Or(spec.Threshold, named)
	}
	return nil
}

// decodeSPE adds, for a bare arm_spe, every alias that can be picked from its records.
func (p *planner) decodeSPE(specs []Spec) {
	for _, spec := range specs {
		if p.use != sampling || !strings.EqualFold(spec.Name, speName) || p.spe() == nil {
			continue
		}
		for name := range strings.FieldsSeq(speAliases) {
			_ = p.add(Spec{Name: name, Precise: 1, User: spec.User, Kernel: spec.Kernel}) // what is refused here was named already
		}
	}
}

// steerSPE sets the period of an SPE attr, and what each record needs.
func (p *planner) steerSPE(s *draftAttr, spec Spec) error {
	device := p.device(s.PMU)
	least, _ := strconv.ParseUint(device.caps["min_interval"], 10, 64)
	least = max(least, speStep)
	asked := cmp.Or(spec.Ops, spec.Period)
	s.Hardware, s.sav, s.Period = true, speSAV, asked-asked%speStep
	switch {
	case spec.Freq != 0:
		return errors.New("SPE takes no frequency; give its period as ops=N")
	case spec.CounterMask != 0 || spec.Invert || spec.Edge:
		return errors.New("SPE has no cmask=, inv or edge; leave them out")
	case asked != 0 && (asked < least || asked > speMaxPeriod):
		return fmt.Errorf("the period of this SPE is from %s to %s operations", text.Count(least), text.Count(uint64(speMaxPeriod)))
	case spec.Period%speStep != 0:
		return fmt.Errorf("SPE takes only multiples of %d; use sa=%d", speStep, s.Period)
	case s.Period != asked:
		p.note(rule.Period, fmt.Sprintf("SPE rounds ops=%d down to %s, which is the weight of each sample", asked, text.Count(s.Period)), s.Name)
	}
	// Times tie each record to its thread and mappings. Jitter keeps a loop from falling in step with the period.
	return errors.Join(device.set(&s.Attr, "ts_enable", 1), device.set(&s.Attr, "jitter", 1))
}

// finishSPE has the hardware drop the records that no event wants, and says what SPE cannot give.
func (p *planner) finishSPE() error {
	var streams []*stream
	for _, s := range p.streams {
		if s.isSPE() {
			streams = append(streams, s)
		}
	}
	if len(streams) == 0 {
		return nil
	}
	s := streams[0]
	if len(streams) > 1 {
		return fmt.Errorf("%s and %s need SPE with different filters, and it takes one set at a time; record them in two runs", s.Name, streams[1].Name)
	}
	events := slices.DeleteFunc(slices.Clone(p.events), func(e Event) bool { return p.streams[e.Attrs[0]] != s })
	var names []string
	for _, e := range events {
		names = append(names, e.Name)
	}
	p.note(rule.SPE, "SPE names the exact instruction, but not its callers, and counts nothing: its events have no call stacks and no exact count", names...)
	if slices.ContainsFunc(p.CPUs, func(cpu int) bool { return s.CPUs != nil && !slices.Contains(s.CPUs, cpu) }) {
		p.note(rule.CoreType, fmt.Sprintf("SPE is sampled only on CPUs %v; pin the program to those with taskset to see all of it", s.CPUs), names...)
	}
	return p.device(s.PMU).filterFor(&s.Attr, events)
}

// filterFor sets the narrowest filter that lets all of the events through.
func (p *pmu) filterFor(a *Attr, events []Event) error {
	if slices.ContainsFunc(events, func(e Event) bool { return e.Only == 0 }) {
		return nil // one wants every record
	}
	var errs []error
	common, above := ^uint64(0), uint64(speMaxLatency-1)
	for _, e := range events {
		filter := speFilters[e.Only]
		errs = append(errs, p.set(a, filter.kind, 1))
		common, above = common&filter.events, min(above, e.LatencyAbove)
	}
	if above > 0 {
		errs = append(errs, p.set(a, "min_latency", above+1))
	}
	return errors.Join(append(errs, p.set(a, "event_filter", common))...)
}

// describeSPE gives a described machine the unit that drivers/perf/arm_spe_pmu.c would.
func (m *Machine) describeSPE() {
	const usualType = 9
	p := &pmu{name: speName + "_0", typ: usualType, caps: map[string]string{"min_interval": "1024"}, formats: map[string]string{
		"ts_enable": "config:0", "pa_enable": "config:1", "pct_enable": "config:2", "jitter": "config:16",
		"branch_filter": "config:32", "load_filter": "config:33", "store_filter": "config:34",
		"event_filter": "config1:0-63", "min_latency": "config2:0-11",
	}}
	m.devices = append(m.devices, device{p.name, func() *pmu { return p }})
}
