package profile

import (
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
)

// explainGap splits what an event's count holds beyond its samples by cause.
func (r *recording) explainGap(e *event.Event, out *Event) (u Unattributed) {
	var lost, filtered uint64
	for _, i := range e.Attrs {
		sum := &r.Attrs[i]
		lost += account.Scale(sum.Lost()*sum.MeanPeriod(&r.plan.Attrs[i]), sum.Scale())
		filtered += account.Scale(sum.Filtered, sum.Scale())
	}
	gap := *out.Counted - min(*out.Counted, out.Attributed)
	take := func(most uint64) uint64 {
		taken := min(gap, most)
		gap -= taken
		return taken
	}
	u.Lost = take(lost)
	first := &r.plan.Attrs[e.Attrs[0]]
	if !first.Kernel && (first.Clock || out.Mechanism == ByIBS && !first.FilterLater) {
		// These go on counting in the kernel, where they may not sample.
		u.BelowSAV = take(r.counters() * r.Attrs[e.Attrs[0]].MeanPeriod(first))
		u.KernelTime = gap
		return u
	}
	u.KernelTime = take(filtered)
	u.BelowSAV = gap
	return u
}

// counters returns how many counters may each have stopped up to one period short
// of a sample. An event has one for each thread on each CPU, or one for each CPU.
func (r *recording) counters() uint64 {
	if r.cpuWide {
		return uint64(r.run.CPUs)
	}
	return uint64(max(r.Census.ThreadCPUs, r.Census.Threads))
}
