package profile

import (
	"fmt"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// account returns an event's metadata: its samples, its count, and what explains the difference.
func (r *recording) account(e *event.Event, sum sums.EventSum) Event {
	out := r.describe(e)
	out.Samples, out.Attributed, out.Scale = sum.Samples, sum.Attributed, r.Attrs[e.Attrs[0]].Scale()
	if len(e.Attrs) > 1 && sum.Period > 0 {
		out.Scale = float64(sum.Attributed) / float64(sum.Period)
	}
	out.Throttling = r.throttling(e, sum)

	if r.plan.Attrs[e.Attrs[0]].KernelToCaller {
		out.InKernel = &KernelPart{Samples: sum.KernelSamples, Attributed: sum.KernelAttributed}
	}

	count := r.count(e)
	out.Running, out.Wanted, out.NeverRan = count.Running, count.Wanted, count.Quality == account.NotMeasured
	if out.NeverRan || !r.hasCount(e) {
		return out
	}
	out.Counted, out.RawCount, out.CountKind = &count.Events, &count.Raw, Exact
	switch {
	case count.Quality == account.LowerBound || out.Throttled > 0 && !out.Throttling.Twin || len(r.droppedPrograms()) > 0:
		out.CountKind = LowerBound
	case count.Quality == account.Scaled || r.twinWasMultiplexed(e):
		out.CountKind = Scaled
	}
	out.Unattributed = r.explainGap(e, &out)
	return out
}

// describe returns how an event was sampled.
func (r *recording) describe(e *event.Event) Event {
	first := &r.plan.Attrs[e.Attrs[0]]
	out := Event{
		Name: e.Name, Event: e.Event, Unit: e.Unit, Config: fmt.Sprintf("%#x", first.Config),
		Hardware: first.Hardware, Precise: first.Precise, Freq: first.Freq,
	}
	if first.Config1 != 0 {
		out.Config1 = fmt.Sprintf("%#x", first.Config1)
	}
	if first.Period != 0 {
		out.SAV = new(first.Period)
	}
	if first.User {
		out.Scope = "u"
	}
	if first.Kernel {
		out.Scope += "k"
	}
	var samples, exact uint64
	for _, i := range e.Attrs {
		attr, sum := &r.plan.Attrs[i], &r.Attrs[i]
		out.Precise = min(out.Precise, attr.Precise)
		out.Lost += sum.Lost()
		out.LostOutsideRing += sum.LostOutsideRing()
		out.Throttled += sum.Throttling.Stops
		samples, exact = samples+sum.Samples, exact+sum.ExactSamples
		if attr.Period != first.Period {
			out.SAV = nil
		}
	}
	if out.Lost > out.LostOutsideRing {
		out.RingLimit = r.Status.RingLimit
	}
	if e.Only != 0 || e.LatencyAbove != 0 {
		out.StreamSamples = samples
	}
	out.Mechanism = mechanismOf(first, out.Precise, r.run)
	if samples > 0 && (out.Precise > 0 || first.Ops != record.OpNone) {
		out.ExactShare = new(float64(exact) / float64(samples))
	}
	return out
}

// hasCount reports whether a counter counted the event itself, not a wider stream that it is picked from.
func (r *recording) hasCount(e *event.Event) bool {
	for _, i := range e.Attrs {
		if r.Attrs[i].Count == nil {
			return false
		}
	}
	return e.Only == 0 && e.LatencyAbove == 0 && r.plan.Attrs[e.Attrs[0]].Ops != record.OpSPE // SPE counts nothing
}

func (r *recording) count(e *event.Event) account.Count {
	readings := account.Readings{Attrs: make([]record.Count, len(r.Attrs)), CPUTime: time.Duration(r.run.CPUTime)}
	for _, i := range e.Attrs {
		readings.Attrs[i] = r.Attrs[i].Reading()
	}
	return account.Of(r.plan, e, readings)
}
