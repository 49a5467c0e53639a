package perfdata

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// perf inject --itrace replaces an SPE trace with samples of attrs that it makes up. It
// copies each record into every one that fits, so each of our events draws on one alone.
var injectedOutcomes = map[string][]record.Outcome{
	"memory":      {record.Load | record.Timed, record.Load, record.Store},
	"l1d-miss":    {record.L1Miss},
	"llc-miss":    {record.L3Miss},
	"tlb-miss":    {record.DTLBMiss},
	"branch-miss": {record.BranchMiss},
	"branch":      {record.BranchOp}, // takes the place of branch-miss from Linux 6.14
}

// injectedFrom returns the SPE attr from which perf made an attr, or nil. Their ids lie a fixed distance apart.
func (p *planner) injectedFrom(a *attr) *attr {
	const distance, mostAttrs = 1_000_000_000, 32
	from := p.firstSPE
	if from == nil || a.kind != pmuHardware || len(a.ids) != 1 || len(from.ids) == 0 || a.ids[0]-from.ids[0]-distance >= mostAttrs {
		return nil
	}
	return from
}

// addInjectedEvents adds the events of an attr that perf made from an SPE attr.
func (p *planner) addInjectedEvents(i int, a, from *attr) {
	planned, perfName := &p.plan.Attrs[i], p.features.nameOf(a)
	source, n := p.describe(from)
	planned.PMU, planned.Ops, planned.Period = source.PMU, record.OpSPE, spe.Period(from.rate)*max(a.rate, 1)
	a.injected = &injection{period: spe.Period(from.rate)}

	outcomes, events := injectedOutcomes[perfName], len(p.plan.Events)
	switch {
	case outcomes != nil:
		told := slices.DeleteFunc(slices.Clone(spe.Events), func(e spe.Event) bool { return !slices.Contains(outcomes, e.Outcome) })
		p.addTold(i, from, n.scope, told)
		a.injected.outcome = outcomes[0] &^ (record.Load | record.Timed)
	case strings.HasSuffix(perfName, "-access") && perfName != "remote-access": // perf makes these beside each kind of miss
	case perfName == "instructions": // every record
		p.add(i, event.Event{Name: name{speStream, n.scope}.String(), Event: source.PMU, Unit: "count"})
	default:
		p.add(i, event.Event{Name: planned.Name, Event: speStream + "." + planned.Name, Unit: "count"})
	}
	if len(p.plan.Events) == events && perfName == "memory" { // the filters hide every event, but sources and addresses hold
		p.add(i, event.Event{Name: name{perfName, n.scope}.String(), Event: speStream + "." + perfName, Unit: "count"})
	}
	planned.Auxiliary = len(p.plan.Events) == events
	if !planned.Auxiliary {
		planned.Name = p.plan.Events[events].Name
	}
}

// An injection says what the samples of one of perf's made-up attrs lack.
type injection struct {
	period  uint64         // of the SPE attr; the samples' own counts records
	outcome record.Outcome // what all of them have in common
}

// complete makes a sample look like one read from the trace.
func (in *injection) complete(s *record.Sample) {
	const load, store = 1 << 1, 1 << 2 // of perf_mem_data_src
	s.Period, s.Exact = s.Period*in.period, true
	switch {
	case in.outcome&(record.BranchOp|record.BranchMiss) != 0:
		s.Outcome, s.Addr = in.outcome, 0 // perf gives the branch's target as the address
	case s.DataSource&load != 0:
		s.Outcome = in.outcome | record.Load
		if s.Latency != 0 {
			s.Outcome |= record.Timed
		}
	case s.DataSource&store != 0:
		s.Outcome = record.Store
	default:
		s.Outcome = 0
	}
}
