package perfdata

import (
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// addSPEEvents adds each event that an SPE attr's filters let through whole, and then its stream.
func (p *planner) addSPEEvents(i int, a *attr, n name) {
	planned := &p.plan.Attrs[i]
	planned.Ops, planned.Period, planned.Freq = record.OpSPE, spe.Period(a.rate), 0
	first := len(p.plan.Events)
	p.addTold(i, a, n.scope, spe.Events)
	p.add(i, event.Event{Name: name{speStream, n.scope}.String(), Event: planned.PMU, Unit: "count"})
	planned.Name = p.plan.Events[first].Name
}

// speStream names the event that has every record.
const speStream = "arm_spe"

// addTold adds events that attr i tells of. from is the SPE attr that recorded them.
func (p *planner) addTold(i int, from *attr, scope string, events []spe.Event) {
	filter := from.speFilter()
	for _, told := range events {
		eventName := name{told.Name, scope}.String()
		if !filter.Keeps(told.Outcome) {
			p.speHidden = append(p.speHidden, eventName)
			continue
		}
		timed := told.Outcome&record.Timed != 0
		eventName = p.add(i, event.Event{Name: eventName, Event: speStream + "." + told.Name, Unit: "count", Only: told.Outcome, Latency: timed})
		if timed {
			p.note(rule.LoadLatency, spe.LatencyNote(eventName, filter.MinLatency), eventName)
		}
	}
}

func (a *attr) speFilter() spe.Filter {
	return spe.FilterOf(a.config, a.config1, a.config2, a.laterConfigs)
}
