package profile

import (
	"math"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
)

// explainGap splits what an event's count holds beyond its samples by cause.
func (r *recording) explainGap(e *event.Event, out *Event) (u Unattributed) {
	var lost, unplaced, filtered uint64
	for _, i := range e.Attrs {
		sum := &r.Attrs[i]
		lost += account.Scale(sum.Lost()*sum.MeanPeriod(&r.plan.Attrs[i]), sum.Scale())
		unplaced += account.Scale(sum.Throttling.Hidden-sum.Throttling.Restored, sum.Scale())
		filtered += account.Scale(sum.Filtered, sum.Scale())
	}
	gap := *out.Counted - min(*out.Counted, out.Attributed+out.Throttling.Restored)
	take := func(most uint64) uint64 {
		taken := min(gap, most)
		gap -= taken
		return taken
	}
	u.Lost, u.Throttled = take(lost), take(unplaced)

	first := &r.plan.Attrs[e.Attrs[0]]
	mostBelowSAV := r.counters() * r.Attrs[e.Attrs[0]].MeanPeriod(first)
	switch {
	case first.Clock:
		u.BelowSAV = take(mostBelowSAV)
		// KernelToCaller samples the kernel's time, except for that of idle CPUs, which has no caller.
		if !first.Kernel && (!first.KernelToCaller || r.cpuWide) {
			u.KernelTime = take(r.mostKernelTime(gap, out))
		}
		// A timer that fires late gives one sample for all the periods that it missed (hrtimer_forward_now).
		u.StolenTime = take(r.mostStolenTime(out))
		u.SkippedTicks = gap
	case out.Mechanism == ByIBS && !first.Kernel && !first.FilterLater: // it goes on counting in the kernel
		u.BelowSAV = take(mostBelowSAV)
		u.KernelTime = gap
	default:
		u.KernelTime = take(filtered)
		u.BelowSAV = gap
	}
	return u
}

// counters returns how many counters may each have stopped up to one period short
// of a sample. An event has one for each thread on each CPU, or one for each CPU.
func (r *recording) counters() uint64 {
	if r.cpuWide {
		return uint64(r.run.CPUs)
	}
	return uint64(max(r.Census.ThreadCPUs, r.Census.Threads, r.run.CPUs))
}

// mostKernelTime returns how much of a user-only clock's gap can have passed in
// the kernel, going by the system time that the scheduler charged.
func (r *recording) mostKernelTime(gap uint64, e *Event) uint64 {
	// The scheduler tells user from system time by looking at each tick, so its figures are estimates.
	const tick = float64(4 * time.Millisecond)
	most := func(charged time.Duration) uint64 {
		return uint64(float64(charged) + 2*math.Sqrt(float64(charged)*tick) + tick)
	}
	// getrusage(2) leaves out children that nobody waited for. A user time well below what was sampled shows that,
	// and the system time is then no bound either.
	coversTarget := r.Status.TimesKnown && float64(most(r.Status.UserTime)) >= 0.9*float64(e.Attributed)
	if !coversTarget || gap <= most(r.Status.SystemTime) {
		return gap
	}
	return uint64(r.Status.SystemTime)
}

// mostStolenTime returns how much of a clock's count can have passed while a hypervisor held the CPU.
// The clock runs on meanwhile, but the scheduler charges that time to nobody.
func (r *recording) mostStolenTime(e *Event) uint64 {
	charged := uint64(r.Status.UserTime + r.Status.SystemTime)
	if !r.Status.TimesKnown || charged < e.Attributed/10*9 { // getrusage(2) also lacks children that nobody waited for
		return 0
	}
	return min(*e.Counted-min(*e.Counted, charged), uint64(r.Status.StolenTime))
}
