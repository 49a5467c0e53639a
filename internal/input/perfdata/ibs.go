package perfdata

import (
	"regexp"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Bits of an IBS attr's config.
const (
	ibsCountsOps       = 1 << 19
	ibsOpL3MissOnly    = 1 << 16
	ibsFetchL3MissOnly = 1 << 59
)

type ibsEvent struct {
	name string
	only record.Outcome
}

var (
	ibsMemoryEvents = []ibsEvent{
		{loadLatency, record.Load | record.Timed}, {"LOADS", record.Load}, {"STORES", record.Store},
		{"L1_HIT", record.L1Hit}, {"L1_MISS", record.L1Miss}, {"L2_HIT", record.L2Hit}, {"L2_MISS", record.L2Miss},
		{"L3_HIT", record.L3Hit}, {"L3_MISS", record.L3Miss}, {"DTLB_MISS", record.DTLBMiss},
	}
	ibsBranchEvents = []ibsEvent{{"BRANCHES", record.BranchOp}, {"BRANCH_MISS", record.BranchMiss}}
	ibsFetchEvents  = []ibsEvent{{"ITLB_MISS", record.ITLBMiss}, {"ICACHE_MISS", record.ICacheMiss}}
)

// addIBSEvents adds an IBS stream, and each event that its samples tell of.
func (p *planner) addIBSEvents(i int, a *attr, n name) {
	planned := &p.plan.Attrs[i]
	planned.Period &^= 15
	planned.Name = p.add(i, event.Event{Name: name{planned.PMU, n.scope}.String(), Event: planned.PMU, Unit: "count"})

	var decoded []ibsEvent
	fetch, raw := planned.PMU == "ibs_fetch", a.SampleType&sampleRaw != 0
	switch {
	case fetch && raw:
		planned.Ops, decoded = record.OpIBSFetch, ibsFetchEvents
		hasErratum1238, _ := regexp.MatchString(`^AuthenticAMD-25-.(-|$)`, p.features.cpu)
		if hasErratum1238 {
			decoded = decoded[:1]
			p.note(rule.IBSErratum, "ICACHE_MISS is not measured: this CPU's IBS reports instruction cache misses wrongly (erratum 1238)", planned.Name)
		}
	case raw:
		planned.Ops, decoded = record.OpIBS, append(append(decoded, ibsMemoryEvents...), ibsBranchEvents...)
	case !fetch && a.SampleType&sampleDataSource != 0:
		planned.Ops, decoded = record.OpMemory, ibsMemoryEvents
		if a.SampleType&sampleWeight == 0 {
			decoded = decoded[1:]
		}
	default:
		p.note(rule.IBSUndecoded, planned.Name+" was recorded without its registers, so no cache or branch event can be read from it; add --raw-samples to perf record", planned.Name)
		return
	}
	if fetch && a.config&ibsFetchL3MissOnly != 0 || !fetch && a.config&ibsOpL3MissOnly != 0 {
		p.note(rule.IBSFiltered, planned.Name+" was recorded with l3missonly, which hides all other operations and how many there were, "+
			"so no event is counted from it; its sources and latencies hold", planned.Name)
		return
	}

	var names []string
	for _, d := range decoded {
		names = append(names, p.add(i, event.Event{
			Name: name{d.name, n.scope}.String(), Event: planned.PMU + "." + d.name, Unit: "count",
			Only: d.only, Latency: d.name == loadLatency,
		}))
	}
	if !fetch && decoded[0].name == loadLatency {
		p.note(rule.LoadLatency, names[0]+" times only the loads that miss L1, so it does not compare with Intel's", names[0])
	}
	if !fetch && a.config&ibsCountsOps == 0 {
		p.note(rule.IBSCycles, planned.Name+" tagged an op every so many cycles, so the events read from it are weighed in cycles and are not counts; "+
			"record ibs_op/cnt_ctl=1/ for counts", names...)
	}
}
