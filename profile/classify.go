package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// classify fills in the kind, mechanism and blame of the events that lack them.
// A profile need not store these, so this runs whenever one is built or read.
func (run *Run) classify() {
	for i := range run.Events {
		e := &run.Events[i]
		e.Mechanism = cmp.Or(e.Mechanism, mechanismByName(e, run))
		e.Kind = cmp.Or(e.Kind, kindOf(e, run))
		e.Blame = cmp.Or(e.Blame, blameOf(e))
	}
}

func kindOf(e *Event, run *Run) EventKind {
	switch {
	case e.Mechanism == BySimulator:
		return KindSimulated
	case e.Mechanism == BySwitch:
		return KindComplete
	case e.SAV == nil || *e.SAV != 1 || e.Lost > 0 || e.Throttled > 0 || e.NeverRan:
		return KindSampled
	case e.Counted != nil && e.CountKind == Exact && *e.Counted == e.Samples:
		return KindComplete
	case e.Counted != nil:
		return KindSampled
	}
	// Without a count to compare with, trust only the events that the kernel raises one by one.
	oneByOne := e.Mechanism == BySoftware || e.Mechanism == ByTracepoint || e.Mechanism == ByWatchpoint
	lostAny := slices.ContainsFunc(run.Findings, func(f Finding) bool { return f.Rule == rule.LostMappings.ID() })
	if oneByOne && !lostAny && e.Attributed == e.Samples {
		return KindComplete
	}
	return KindSampled
}

func blameOf(e *Event) Blame {
	switch e.Mechanism {
	case BySimulator, BySoftware, BySwitch, ByTracepoint, ByIBS, BySPE:
		return BlameExact
	case ByPEBS:
		// With precise_ip 1, the address is that of the next instruction.
		if e.Precise >= 2 && (e.ExactShare == nil || *e.ExactShare > 0.5) {
			return BlameExact
		}
	}
	return BlameSampled // also a watchpoint, which on x86 traps after the access
}

// Values of perf_event_attr.type.
const (
	perfTypeSoftware   = 1
	perfTypeTracepoint = 2
	perfTypeBreakpoint = 5
)

// mechanismOf returns what samples an attr. precise is the precise_ip that the kernel granted.
func mechanismOf(attr *event.Attr, precise int, run *Run) Mechanism {
	switch {
	case run.Source == Simulated:
		return BySimulator
	case attr.Wait, attr.Type == perfTypeSoftware && strings.HasPrefix(attr.Name, "offcpu-time"): // of perf record --off-cpu
		return BySwitch
	case attr.Clock:
		return ByClock
	case attr.Ops == record.OpIBS, attr.Ops == record.OpIBSFetch, strings.HasPrefix(attr.PMU, "ibs_"):
		return ByIBS
	case strings.HasPrefix(attr.PMU, "arm_spe"):
		return BySPE
	case attr.Hardware:
		return hardwareMechanism(precise, run.CPU)
	case attr.Type == perfTypeSoftware:
		return BySoftware
	case attr.Type == perfTypeTracepoint:
		return ByTracepoint
	case attr.Type == perfTypeBreakpoint:
		return ByWatchpoint
	}
	return ""
}

// hardwareMechanism returns what samples a core event. On AMD, the kernel hands a precise one to IBS.
func hardwareMechanism(precise int, cpu string) Mechanism {
	vendor, _, _ := strings.Cut(cpu, "-")
	switch {
	case precise > 0 && vendor == "GenuineIntel":
		return ByPEBS
	case precise > 0 && (vendor == "AuthenticAMD" || vendor == "HygonGenuine"):
		return ByIBS
	}
	return ByCounter
}

// mechanismByName returns what sampled an event whose metadata does not say.
func mechanismByName(e *Event, run *Run) Mechanism {
	name := strings.ToLower(e.Event)
	switch {
	case run.Source == Simulated:
		return BySimulator
	case strings.Contains(name, "ibs_op"), strings.Contains(name, "ibs_fetch"):
		return ByIBS
	case e.Hardware:
		return hardwareMechanism(e.Precise, run.CPU)
	case strings.HasPrefix(name, "cpu-clock"), strings.HasPrefix(name, "task-clock"):
		return ByClock
	case strings.HasPrefix(name, "mem:"):
		return ByWatchpoint
	case strings.Contains(name, ":"):
		return ByTracepoint
	case e.Config != "":
		return BySoftware
	}
	return ""
}
