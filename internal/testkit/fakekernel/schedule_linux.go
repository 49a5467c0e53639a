package fakekernel

import (
	"cmp"
	"math/bits"
	"slices"
)

// A counterMask has a bit for each general counter, and from bit 32 for each fixed one.
type counterMask uint64

func general(n int) counterMask { return 1<<n - 1 }
func fixed(i int) counterMask   { return 1 << (32 + i) }

const (
	anyGeneral       = counterMask(1<<32 - 1)
	eventAndUnitMask = 0xffff
	slotsCode        = 0x400
)

// A constraint is a struct event_constraint: the counters for the events whose code, under mask, is from first to last.
type constraint struct {
	first, last, mask uint64
	counters          counterMask
}

// byEvent is INTEL_EVENT_CONSTRAINT_RANGE, and byUnitMask INTEL_UEVENT_CONSTRAINT.
func byEvent(first, last uint64, counters counterMask) constraint {
	return constraint{first, last, 0xff, counters}
}

func byUnitMask(code uint64, counters counterMask) constraint {
	return constraint{code, code, eventAndUnitMask, counters}
}

// byCode is FIXED_EVENT_CONSTRAINT: it takes no counter mask or other bits.
func byCode(code uint64, counters counterMask) constraint {
	return constraint{code, code, ^uint64(0), counters}
}

func (p *PMU) covers(cpu int) bool { return p.CPUs == nil || slices.Contains(p.CPUs, cpu) }

func (e *perfEvent) isSlotMetric() bool {
	const first = 0x8000
	return e.core != nil && e.code&0xff == 0 && first <= e.code && e.code < first+uint64(e.core.slotMetrics)<<8
}

// counters follows x86_get_event_constraints and intel_pebs_constraints. A constraint keeps only the
// counters that are present, as after intel_pmu_check_event_constraints.
func (e *perfEvent) counters() counterMask {
	p, allowed := e.core, anyGeneral
	constraints := p.constraints
	if e.precise() > 0 {
		constraints = slices.Concat(p.pebsConstraints, constraints)
	}
	i := slices.IndexFunc(constraints, func(c constraint) bool { return c.first <= e.code&c.mask && e.code&c.mask <= c.last })
	if i >= 0 {
		allowed = constraints[i].counters
	}
	if e.precise() == 3 && p.leastPeriodP3 != 0 { // glc_get_event_constraints
		allowed &= general(1) | fixed(0)
	}
	return allowed & p.present
}

// fits follows x86_schedule_events: each event needs a counter of its own that its constraint allows.
func (p *PMU) fits(events []*perfEvent) bool {
	var masks []counterMask
	limit := bits.OnesCount64(uint64(p.present & anyGeneral))
	halved := false
	for _, e := range events {
		if e.core == p && !e.isSlotMetric() { // those share the slots counter
			masks = append(masks, e.counters())
			halved = halved || p.halvedByLoads && e.code&0xfc == 0xd0
		}
	}
	if halved { // is_ht_workaround_enabled
		limit /= 2
	}
	// perf_assign_events serves the most constrained first, and from the fixed counters if it can.
	slices.SortStableFunc(masks, func(a, b counterMask) int {
		return cmp.Compare(bits.OnesCount64(uint64(a)), bits.OnesCount64(uint64(b)))
	})
	var used counterMask
	for _, mask := range masks {
		free := cmp.Or(mask&^used&^anyGeneral, mask&^used)
		if free == 0 {
			return false
		}
		used |= free & -free
	}
	return bits.OnesCount64(uint64(used&anyGeneral)) <= limit
}

// group returns the open events that a leader leads, itself included.
func (k *Kernel) group(leader *perfEvent) []*perfEvent {
	return slices.DeleteFunc(slices.Clone(k.events), func(e *perfEvent) bool { return e.closed || e.leader != leader })
}

// schedule returns the events that run on a CPU. As in ctx_sched_in, whole groups go on until one finds no room,
// and as in rotate_ctx, another is first at each turn.
func (k *Kernel) schedule(cpu, turn int) []*perfEvent {
	var running, leaders []*perfEvent
	for _, e := range k.events {
		switch {
		case !e.runsOn(cpu):
		case e.leader.core == nil:
			running = append(running, e)
		case e == e.leader && !e.core.Taken:
			leaders = append(leaders, e)
		}
	}
	if len(leaders) == 0 {
		return running
	}
	var placed []*perfEvent
	first := turn % len(leaders)
	for _, leader := range slices.Concat(leaders[first:], leaders[:first]) {
		with := slices.Concat(placed, k.group(leader))
		if !leader.core.hasRoomFor(with) {
			break
		}
		placed = with
	}
	slices.SortFunc(placed, func(a, b *perfEvent) int { return cmp.Compare(a.id, b.id) })
	return append(running, slices.DeleteFunc(placed, func(e *perfEvent) bool { return !e.follows() })...)
}

func (p *PMU) hasRoomFor(events []*perfEvent) bool {
	if p.Counters > 0 {
		return len(events) <= p.Counters
	}
	if p.watchdog {
		events = append([]*perfEvent{{core: p, code: p.generics[genericCycles]}}, events...)
	}
	return p.fits(events)
}
