package spe

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/sampler/record"
)

// IsPMU reports whether a name in sysfs, such as arm_spe_0, is that of an SPE unit.
func IsPMU(name string) bool { return strings.HasPrefix(name, "arm_spe") }

// An Event is an alias that SPE's records tell of.
type Event struct {
	Name    string
	Outcome record.Outcome
}

// Events lists what is read from a recording.
var Events = []Event{
	{"LOAD_LATENCY", record.Load | record.Timed}, {"LOADS", record.Load}, {"STORES", record.Store},
	{"L1_MISS", record.L1Miss}, {"LLC_MISS", record.L3Miss}, {"DTLB_MISS", record.DTLBMiss},
	{"BRANCHES", record.BranchOp}, {"BRANCH_MISS", record.BranchMiss},
}

// Bits of an attr's config, from drivers/perf/arm_spe_pmu.c.
const (
	ConfigTimestamps = 1 << 0

	configBranches = 1 << 32
	configLoads    = 1 << 33
	configStores   = 1 << 34
	configKinds    = configBranches | configLoads | configStores
)

// Period returns the interval that the hardware takes for an attr's period: see arm_spe_event_sanitise_period.
func Period(asked uint64) uint64 {
	const step, longest = 256, 1<<32 - 256
	return min(max(asked-asked%step, step), longest)
}

// A Filter says which of the operations that it picks the hardware writes.
type Filter struct {
	MinLatency uint64

	kinds   uint64 // any of them; 0 for all
	events  uint64 // all of them
	unknown bool   // a filter that we cannot judge is set
}

// FilterOf reads an attr's config words. later is those from config3 on, or-ed together.
func FilterOf(config, config1, config2, later uint64) Filter {
	return Filter{MinLatency: config2 & 0xfff, kinds: config & configKinds, events: config1, unknown: config>>35|later != 0}
}

// Keeps reports whether every operation with an outcome passes the filter.
// Load latency is an exception: it may have a threshold.
func (f Filter) Keeps(outcome record.Outcome) bool {
	kind, events := uint64(configLoads), uint64(eventRetired)
	switch outcome {
	case record.Store:
		kind = configStores
	case record.BranchOp:
		kind = configBranches
	case record.BranchMiss:
		kind, events = configBranches, events|eventMispredicted
	case record.L1Miss:
		events |= eventL1Refill
	case record.L3Miss:
		events |= eventL1Refill | eventLLCMiss
	case record.DTLBMiss:
		events |= eventTLBWalk
	}
	return !f.unknown && (f.kinds == 0 || f.kinds&kind != 0) && f.events&^events == 0 &&
		(f.MinLatency == 0 || outcome&record.Timed != 0)
}

// LatencyNote says which loads a latency event stands for. least is the hardware's threshold, or 0.
func LatencyNote(name string, least uint64) string {
	loads := "every load that it picks"
	if least > 0 {
		loads = fmt.Sprintf("the loads that took %d cycles or more", least)
	}
	return fmt.Sprintf("%s: SPE times %s, from dispatch to completion, so a latency includes the wait for the load's address", name, loads)
}
