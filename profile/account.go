package profile

import (
	"fmt"
	"math"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// scale is the factor for the time that an attr spent off the counters.
func (a *attrSum) scale() float64 {
	if a.count == nil {
		return 1
	}
	return a.count.Scale()
}

func (a *attrSum) scaled(n uint64) uint64 {
	if scale := a.scale(); scale != 1 {
		return uint64(math.Round(float64(n) * scale))
	}
	return n
}

// lostSamples prefers the kernel's own count, which also has what no record announced.
func (a *attrSum) lostSamples() uint64 {
	if a.count != nil && a.count.LostKnown {
		return a.count.Lost
	}
	return a.lost
}

// starved reports whether the attr wanted a counter and never got one.
func (a *attrSum) starved() bool {
	return a.count != nil && a.count.Running == 0 && a.count.Wanted > 0
}

// An eventSum totals an event's rows.
type eventSum struct{ samples, period, attributed uint64 }

// account sets an event's samples beside its count.
func (a *assembly) account(e *event.Event, sum eventSum) Event {
	first := &a.plan.Attrs[e.Attrs[0]]
	out := describe(e, first)
	out.Samples, out.Attributed, out.Scale = sum.samples, sum.attributed, a.attrs[e.Attrs[0]].scale()
	if len(e.Attrs) > 1 && sum.period > 0 {
		out.Scale = float64(sum.attributed) / float64(sum.period)
	}

	var counted, raw, samples, exact uint64
	var unseen Unattributed
	hasCount, starved, multiplexed := e.Only == 0 && e.LatencyAbove == 0, false, false
	for _, i := range e.Attrs {
		attr, s := &a.plan.Attrs[i], &a.attrs[i]
		out.Precise = min(out.Precise, attr.Precise)
		out.Lost += s.lostSamples()
		out.Throttled += s.throttled
		samples, exact = samples+s.samples, exact+s.exact
		if attr.Period != first.Period {
			out.SAV = nil
		}
		if s.count == nil {
			hasCount = false
			continue
		}
		counted, raw = counted+s.scaled(s.count.Value), raw+s.count.Value
		out.Running, out.Wanted = out.Running+s.count.Running, out.Wanted+s.count.Wanted
		starved, multiplexed = starved || s.starved(), multiplexed || s.scale() != 1
		unseen.Lost += s.scaled(s.lostSamples() * s.meanPeriod(attr))
		unseen.KernelTime += s.scaled(s.filtered)
	}
	out.Mechanism = mechanismOf(first, out.Precise, &a.run)
	if samples > 0 && (out.Precise > 0 || first.Ops != record.OpNone) {
		out.ExactShare = new(float64(exact) / float64(samples))
	}
	starved = starved || a.shareElsewhere(e, out.Wanted) > 0
	if out.NeverRan = starved && out.Running == 0; out.NeverRan || !hasCount {
		return out
	}

	out.Counted, out.RawCount, out.CountKind = &counted, &raw, Exact
	switch {
	case out.Throttled > 0 || starved || len(a.droppedPrograms()) > 0:
		out.CountKind = LowerBound
	case multiplexed:
		out.CountKind = Scaled
	}
	if isIBS := first.Ops == record.OpIBS || first.Ops == record.OpIBSFetch; (first.Clock || isIBS && !first.FilterLater) && !first.Kernel {
		// Each thread leaves under one period unsampled on each CPU. The rest of
		// the gap passed in the kernel, where clocks and IBS go on counting.
		explained := out.Attributed + unseen.Lost + a.remainders*a.attrs[e.Attrs[0]].meanPeriod(first)
		unseen.KernelTime = counted - min(counted, explained)
	}
	out.Unattributed = splitGap(counted-min(counted, out.Attributed), unseen)
	return out
}

func (a *attrSum) meanPeriod(attr *event.Attr) uint64 {
	switch {
	case attr.Period != 0:
		return attr.Period
	case a.samples > 0:
		return a.period / a.samples
	case attr.Clock && attr.Freq > 0:
		return 1e9 / attr.Freq
	}
	return 0
}

// holdBack takes out of the count what belongs to later samples: those that are
// pending, and the next one of so many counters.
func (a *attrSum) holdBack(attr *event.Attr, counters uint64) *record.Count {
	sampled := a.period + a.filtered + a.lostSamples()*a.meanPeriod(attr)
	held := min(a.count.Value-min(a.count.Value, sampled), (counters+a.count.Pending)*a.meanPeriod(attr))
	a.count.Value -= held
	return &record.Count{Value: held, LostKnown: a.count.LostKnown}
}

// splitGap gives the known causes their share of a gap, and the rest to the remainders below the SAV.
func splitGap(gap uint64, known Unattributed) (u Unattributed) {
	u.Lost = min(gap, known.Lost)
	u.KernelTime = min(gap-u.Lost, known.KernelTime)
	u.BelowSAV = gap - u.Lost - u.KernelTime
	return u
}

func describe(e *event.Event, attr *event.Attr) Event {
	out := Event{
		Name: e.Name, Event: e.Event, Unit: e.Unit, Config: fmt.Sprintf("%#x", attr.Config),
		Hardware: attr.Hardware, Precise: attr.Precise, Freq: attr.Freq,
	}
	if attr.Config1 != 0 {
		out.Config1 = fmt.Sprintf("%#x", attr.Config1)
	}
	if attr.Period != 0 {
		out.SAV = new(attr.Period)
	}
	if attr.User {
		out.Scope = "u"
	}
	if attr.Kernel {
		out.Scope += "k"
	}
	return out
}
