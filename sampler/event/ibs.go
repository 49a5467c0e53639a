package event

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/record"
)

// AMD's instruction-based sampling tags every Nth op or fetch, and tells what became of it.
const (
	ibsStep      = 16 // the hardware drops the low four bits of a period
	ibsMinPeriod = 144
	// Ops come at 40 million a second in code that waits for memory, and at 12 billion in code that does not.
	// This period gives the first 300 samples a second, and keeps the second below the kernel's usual cap.
	ibsOpsSAV = ibsStep * 8_191
	// Cycles pass at one rate, whatever the code does.
	ibsCyclesSAV = ibsStep * 65_521
	ibsCountOps  = 1 << 19 // cnt_ctl: count ops instead of cycles
)

// ibsDraft returns the attr, ibs_op or ibs_fetch, whose samples an alias is picked from.
func (m *Machine) ibsDraft(a *alias) draftAttr {
	fetch := m.device("ibs_fetch")
	if fetch != nil && a.outcome&(record.ITLBMiss|record.ICacheMiss) != 0 {
		s := fetch.draft()
		s.Event = "ibs_fetch"
		return s
	}
	s := m.device("ibs_op").draft()
	s.Event = "ibs_op/cnt_ctl=0/"
	if a.name != "CYCLES" {
		s.Event, s.Config = "ibs_op", ibsCountOps
	}
	return s
}

// toIBS moves an event of an AMD CPU to IBS where the spec asks for precision,
// and says in e which samples count.
func (m *Machine) toIBS(t *resolution, spec Spec, e *Event) error {
	first := t.drafts[0]
	wanted := spec.Precise > 0 || spec.Ops != 0
	if m.Vendor != AMD || !first.IBS && first.core == nil {
		return nil
	}
	a := cmp.Or(t.alias, m.aliasOf(first))
	hasIBS := m.device("ibs_op") != nil
	switch {
	case first.IBS && t.alias == nil:
		return nil
	case !wanted && !first.IBS:
		if hasIBS && a != nil && a.outcome != 0 && t.alias != nil {
			t.notes = append(t.notes, Note{rule.NotPrecise.ID(), nil, fmt.Sprintf(
				"%s uses a core counter, so its samples may lie a few instructions late; %[1]s:p uses IBS, which is exact", t.name)})
		}
		return nil
	case !wanted && a.name != loadLatency:
		return fmt.Errorf("%s has no counter for this, but IBS tells it: use %s:p; otherwise %s", m.title(), t.name, m.closest(a))
	case !hasIBS:
		return fmt.Errorf("%w; without p, %s uses a core counter", m.noIBS(), t.name)
	case spec.CounterMask != 0 || spec.Invert || spec.Edge:
		return errors.New("IBS has no cmask=, inv or edge; leave out p to use a core counter")
	case a == nil && first.Type == first.core.typ && first.Config == 0xc1:
		a = &alias{name: "ops"}
	case a == nil || a.name == "REF_CYCLES":
		return errors.New("on AMD only IBS is precise, and it does not tell this event; leave out p, or use an alias such as L1_MISS:p")
	}
	if err := m.beyondIBS(a); err != nil {
		return err
	}
	s := m.ibsDraft(a)
	if a.outcome != 0 {
		s.stream, s.Event = s.Event, s.Event+"."+a.name
	}
	if spec.Period != 0 && (a.outcome != 0 || a.name == "INSTRUCTIONS") {
		return fmt.Errorf("sa= counts the event, but IBS picks among all ops; give its period as ops=N, or use %s", m.withoutIBS(a, spec.Period))
	}
	t.drafts, t.notes, t.alias, e.Only = []draftAttr{s}, nil, a, a.outcome
	switch a.name {
	case "INSTRUCTIONS":
		t.notes = []Note{{rule.StandIn.ID(), nil, t.name + " is measured as the ops that IBS counts; an instruction is one or more ops"}}
	case loadLatency:
		named, _ := threshold(t.name)
		e.Latency, e.LatencyAbove = true, cmp.Or(spec.Threshold, named)
	}
	return nil
}

// decodeIBS adds, for a bare ibs_op or ibs_fetch, every alias that can be picked from its samples.
func (p *planner) decodeIBS(specs []Spec) {
	for _, spec := range specs {
		pmu := strings.ToLower(spec.Name)
		if p.use != sampling || ibsAbout[pmu] == "" || p.device(pmu) == nil {
			continue
		}
		for i := range aliases {
			a := &aliases[i]
			if a.outcome != 0 && p.ibsDraft(a).PMU == pmu {
				// What is refused here was named already, or is beyond this CPU's IBS.
				_ = p.add(Spec{Name: a.name, Precise: 1, User: spec.User, Kernel: spec.Kernel})
			}
		}
	}
}

// beyondIBS says why this CPU's IBS cannot measure an alias, though that of other CPUs can.
func (m *Machine) beyondIBS(a *alias) error {
	var model int
	_, err := fmt.Sscanf(m.CPU, "AuthenticAMD-25-%X", &model)
	hasErratum1238 := err == nil && model <= 0xf
	switch {
	case a.outcome&(record.L2Hit|record.L2Miss|record.L3Hit|record.L3Miss) != 0 && m.Name != "" && m.cores[0].Zen < 2:
		return errors.New("IBS tells the level 2 and 3 caches apart from Zen 2 on; use L1_MISS:p")
	case a.outcome == record.ICacheMiss && hasErratum1238:
		return errors.New("on this CPU the instruction cache bit of IBS is wrong (erratum 1238); leave out p")
	}
	return nil
}

// withoutIBS names a spec that needs neither IBS nor privilege.
func (m *Machine) withoutIBS(a *alias, period uint64) string {
	name := "cycles"
	if a != nil {
		for other := range strings.FieldsSeq(a.name + " " + a.closest) {
			if m.hasCounterFor(other) {
				name = other
				break
			}
		}
	}
	return name + numbered("sa", period) + ", on a core counter"
}

// steerIBS sets the period and the privilege filter of an IBS attr.
func (p *planner) steerIBS(s *draftAttr, spec Spec, a *alias) error {
	s.Hardware, s.Ops, s.sav = true, record.OpIBS, ibsOpsSAV
	switch {
	case s.PMU == "ibs_fetch":
		s.Ops = record.OpIBSFetch
	case s.Config&ibsCountOps == 0:
		s.sav = ibsCyclesSAV
	}
	asked := cmp.Or(spec.Ops, spec.Period)
	s.Period = asked - asked%ibsStep
	switch {
	case asked != 0 && asked < ibsMinPeriod:
		return fmt.Errorf("the shortest period of IBS is %d", ibsMinPeriod)
	case spec.Period%ibsStep != 0:
		return fmt.Errorf("IBS takes only multiples of %d; use sa=%d", ibsStep, s.Period)
	case s.Period != asked:
		p.note(rule.Period, fmt.Sprintf("IBS rounds ops=%d down to %s, which is the weight of each sample", asked, text.Count(s.Period)), s.Name)
	}
	device := p.device(s.PMU)
	var missOnly Attr
	if err := device.set(&missOnly, "l3missonly", 1); err == nil && s.Config&missOnly.Config != 0 {
		p.note(rule.IBSFiltered, s.Name+" keeps only what misses the level 3 cache, so its count and its samples are not those of all operations", s.Name)
	}
	if !s.User || !s.Kernel {
		err := device.set(&s.Attr, "swfilt", 1)
		s.FilterLater = err != nil // the kernel has that filter from Linux 6.14
	}
	if s.FilterLater || s.Kernel {
		s.Refused = "IBS sees the kernel too, so it needs CAP_PERFMON or sysctl kernel.perf_event_paranoid=1 (from Linux 6.14, user space alone needs neither); " +
			p.withoutIBS(a, 0) + ", needs no privilege"
	}
	var major, minor int
	if _, err := fmt.Sscanf(p.release, "%d.%d", &major, &minor); err == nil && major*100+minor < 602 {
		p.note(rule.IBS, "before Linux 6.2, IBS cannot follow a process, and needs -a or -C", s.Name)
	}
	return nil
}
