package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// ErrNoCounters is the cause when a hardware event is asked of a machine without counters.
var ErrNoCounters = errors.New("this machine has no hardware counters, as is usual in a virtual machine or a container on one; " +
	"use cpu-clock or page-faults, or turn on the hypervisor's virtual PMU")

// Plan says how to sample the events. Without specs it takes cycles, or
// cpu-clock on a machine without counters. The error names the bad specs, up to 50.
func (m *Machine) Plan(specs []Spec) (*Plan, error) {
	p := planner{Machine: m, use: sampling, byDefault: len(specs) == 0}
	switch {
	case len(specs) > 0:
	case m.HasCounters():
		specs = []Spec{{Name: "cycles"}}
		p.note(rule.DefaultEvent, "no event was named, so cycles is sampled", "cycles")
	default:
		specs = []Spec{{Name: "cpu-clock"}}
		p.note(rule.DefaultEvent, "no event was named and this machine has no hardware counters, so cpu-clock is sampled", "cpu-clock")
	}
	return p.plan(specs)
}

// PlanCounting says how to count the events without sampling. It ignores the
// modifiers that only steer sampling, and allows the events that cannot be sampled.
func (m *Machine) PlanCounting(specs []Spec) (*Plan, error) {
	p := planner{Machine: m, use: counting}
	return p.plan(specs)
}

type planner struct {
	*Machine
	use     purpose
	events  []Event // until the end, their Attrs are indexes into streams
	streams []*stream
	notes   []Note

	byDefault bool // no event was named, so the one that is sampled stands for time
}

// A stream is one attr, with the events that it feeds.
type stream struct {
	draftAttr
	thresholds map[int]uint64 // of load latency, by event
}

func (p *planner) note(about rule.Rule, message string, events ...string) {
	if !slices.ContainsFunc(p.notes, func(n Note) bool { return n.Message == message }) {
		p.notes = append(p.notes, Note{about.ID(), events, message})
	}
}

func (p *planner) plan(specs []Spec) (*Plan, error) {
	var errs []error
	var needCounters []string
	for i, spec := range specs {
		if len(errs) == mostErrors {
			return nil, errors.Join(append(errs, fmt.Errorf("%s not checked; correct those above first", text.Plural(len(specs)-i, "more event")))...)
		}
		err := p.add(p.withMaxPrecision(spec))
		switch {
		case errors.Is(err, ErrNoCounters):
			needCounters = append(needCounters, spec.Name)
		case err != nil:
			errs = append(errs, &eventname.Refusal{Subject: spec.String(), Cause: err})
		}
	}
	if len(needCounters) > 0 {
		errs = append(errs, &eventname.Refusal{Subject: strings.Join(needCounters, ", "), Cause: ErrNoCounters})
	}
	p.decodeIBS(specs)
	p.decodeSPE(specs)
	if err := errors.Join(append(errs, p.yieldToLatency(), p.finishSPE(), p.checkWatchpoints())...); err != nil {
		return nil, err
	}
	return p.finish(), nil
}

func (p *planner) add(spec Spec) error {
	if err := spec.check(); err != nil {
		return err
	}
	t, err := p.resolve(spec, p.use)
	if err != nil {
		return err
	}
	if t.drafts[0].core != nil && !p.HasCounters() {
		return ErrNoCounters
	}
	if t.drafts[0].Wait {
		if err := p.checkWait(spec); err != nil {
			return err
		}
	}
	e := Event{Name: cmp.Or(spec.Label, t.name+spec.meaning()), Unit: "count"}
	if p.use == sampling {
		if err := errors.Join(p.toIBS(&t, spec, &e), p.toSPE(&t, spec, &e)); err != nil {
			return err
		}
	}
	first := t.drafts[0]
	e.Latency = e.Latency || first.isLoadLatency()
	switch {
	case spec.Threshold != 0 && !e.Latency:
		return errors.New("ldlat= is the threshold of LOAD_LATENCY; leave it out here")
	case p.use == counting && (e.Latency || first.IBS || first.isSPE()):
		return errors.New("this exists only as samples; use hwprof record")
	case first.Clock:
		e.Unit = "nanoseconds"
	case first.unit != "":
		e.Unit = first.unit
	}
	if err := p.checkName(e); err != nil {
		return err
	}
	for i := range t.drafts {
		s := &t.drafts[i]
		s.Name = e.Name
		if err := p.setScope(s, spec); err != nil {
			return err
		}
		if p.use == sampling {
			if err := p.steer(s, spec, t.alias); err != nil {
				return err
			}
		}
		s.sav = t.drafts[0].sav // one SAV for all core types keeps the estimate a single product
	}
	e.Event, e.Lacking = t.event(), t.lacking
	for _, s := range t.drafts {
		i, err := p.attach(s)
		if err != nil {
			return err
		}
		e.Attrs = append(e.Attrs, i)
	}
	p.events = append(p.events, e)
	p.addNotes(e, t)
	return nil
}

// checkName keeps the names of a profile's sample types apart.
func (p *planner) checkName(e Event) error {
	lower := strings.ToLower(e.Name)
	if lower == schema.Samples || lower == schema.Topdown || strings.HasPrefix(e.Name, schema.Topdown+".") || strings.HasSuffix(e.Name, schema.SimulatedSuffix) {
		return errors.New("a profile keeps that name for itself; choose another name=")
	}
	for _, other := range p.events {
		switch {
		case strings.EqualFold(other.Name, e.Name):
			return fmt.Errorf("%s is given twice; leave one out, or tell them apart with name=TEXT", other.Name)
		case other.Latency && e.Name == other.Name+".cycles", e.Latency && other.Name == e.Name+".cycles":
			return errors.New("a load latency event keeps NAME.cycles for its latencies; choose another name=")
		}
	}
	return nil
}

func (p *planner) addNotes(e Event, t resolution) {
	for _, s := range t.drafts {
		if s.rough != "" {
			p.note(rule.StandIn, fmt.Sprintf("%s is measured%s as %s, which counts %s", e.Name, s.where(), s.Event, s.rough), e.Name)
		}
	}
	for _, n := range t.notes {
		p.note(rule.Rule(n.Rule), n.Message, e.Name)
	}
	for _, lacking := range t.lacking {
		p.note(rule.CoreType, fmt.Sprintf("%s is not measured on the %s cores; pin the program to the others with taskset to see all of it", e.Name, lacking.Name), e.Name)
	}
	first := t.drafts[0]
	if t.hasOneCodeForAll() {
		p.note(rule.CoreType, fmt.Sprintf("%s has the code %#x on every type of core, though that may be another event on each; "+
			"%s/%[1]s/ takes one type alone", e.Name, first.Config, first.PMU), e.Name)
	}
	if first.core != nil && first.core.mayBeHidden(first) {
		p.note(rule.AlwaysZero, "this virtual machine hides some of the core's events, and sysfs cannot tell whether "+
			first.Event+" is one; if so, "+e.Name+" stays 0", e.Name)
	}
	if first.Config1 == 0 && first.entry.Name == "OFFCORE_RESPONSE" {
		p.note(rule.Offcore, e.Name+" selects no request and no response, so it stays 0; choose one from hwprof list offcore, or give offcore_rsp=", e.Name)
	}
}

// attach returns the index of the stream for s: a new one, unless the hardware has
// just one for several events, as with IBS.
func (p *planner) attach(s draftAttr) (int, error) {
	i := slices.IndexFunc(p.streams, func(other *stream) bool { return sharesStream(other.draftAttr, s) })
	if i < 0 {
		i = len(p.streams)
		p.streams = append(p.streams, &stream{s, map[int]uint64{}})
	}
	shared := p.streams[i]
	rate, sharedRate := [2]uint64{s.Period, s.Freq}, [2]uint64{shared.Period, shared.Freq}
	switch {
	case s.User != shared.User || s.Kernel != shared.Kernel:
		return 0, fmt.Errorf("it shares one stream of samples with %s; give both the same u and k", shared.Name)
	case sharedRate == [2]uint64{}:
		shared.Period, shared.Freq = s.Period, s.Freq
	case rate != [2]uint64{} && rate != sharedRate:
		return 0, fmt.Errorf("it shares one stream of samples with %s; give both the same period, or give it to one alone", shared.Name)
	}
	shared.Precise, shared.MinPrecise = max(shared.Precise, s.Precise), max(shared.MinPrecise, s.MinPrecise)
	if s.isLoadLatency() {
		shared.thresholds[len(p.events)] = s.Config1
		if s.Config1 < shared.Config1 {
			shared.Config1, shared.Event, shared.sav = s.Config1, s.Event, s.sav
		}
	}
	return i, nil
}

func sharesStream(a, b draftAttr) bool {
	return a.PMU == b.PMU && a.Config == b.Config &&
		(a.isLoadLatency() && b.isLoadLatency() || (a.IBS || a.isSPE() && a.Config2 == b.Config2) && a.Config1 == b.Config1)
}

// finish fills in the defaults, and lays out the attrs with their group leaders.
func (p *planner) finish() *Plan {
	var drafts []draftAttr
	position := make([]int, len(p.streams))
	place := func(i int, follows bool) {
		s := p.streams[i].draftAttr
		if p.use == sampling && s.Period == 0 && s.Freq == 0 {
			s.Period = p.defaultPeriod(s)
		}
		s.PeakRate = p.peakRate(s)
		s.Event = cmp.Or(s.stream, s.Event)
		s.Follows, position[i] = follows, len(drafts)
		drafts = append(drafts, s)
	}
	grouped := p.slotGroups()
	for i, s := range p.streams {
		for event, threshold := range s.thresholds {
			if threshold > s.Config1 {
				p.events[event].LatencyAbove = threshold
			}
		}
		if slices.ContainsFunc(grouped, func(g slotGroup) bool { return slices.Contains(g.members, i) }) {
			continue
		}
		leader, led := s.leader()
		if led {
			drafts = append(drafts, leader)
		}
		place(i, led)
	}
	for _, g := range grouped {
		if g.leader != nil {
			drafts = append(drafts, *g.leader)
		}
		for n, i := range g.members {
			place(i, n > 0 || g.leader != nil)
		}
	}
	p.noteLatency()
	p.noteMultiplexing(drafts)
	p.addTwins(drafts)
	plan := &Plan{Events: p.events, Notes: p.notes}
	for _, s := range drafts {
		plan.Attrs = append(plan.Attrs, s.Attr)
	}
	for _, e := range plan.Events {
		for n, i := range e.Attrs {
			e.Attrs[n] = position[i]
		}
	}
	return plan
}
