package profile

import (
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Throttling says how the kernel's throttling (PERF_RECORD_THROTTLE) affected an event. Once a counter has sampled
// too fast, the kernel stops it until the next timer tick.
type Throttling struct {
	// Stopped is the length of the stops, in nanoseconds summed over threads. Share is that as a share of the time measured.
	Stopped int64   `json:"stopped_ns"`
	Share   float64 `json:"share"`
	// Twin says that a second counter went on counting, so that the count is whole.
	Twin bool `json:"twin"`
	// Restored is how many of the events that passed during the stops were added to the stacks sampled around them.
	Restored uint64 `json:"restored"`
	// Rate is the events a second in the throttled code. Without a twin, it is the most that fits the samples.
	Rate float64 `json:"rate"`
	// MaxSampleRate is the kernel's cap in samples a second, or 0 when unknown.
	MaxSampleRate int `json:"max_sample_rate"`
}

// throttling returns the zero value for an event that was never stopped.
func (r *recording) throttling(e *event.Event, sum sums.EventSum) (out Throttling) {
	var running, threads uint64
	twin := true
	for _, i := range e.Attrs {
		attr := &r.Attrs[i]
		running += attr.Reading().Running
		if attr.Throttling.Stops == 0 {
			continue
		}
		threads = max(threads, uint64(attr.Throttling.Threads))
		twin = twin && attr.UsesTwin()
		out.Stopped += int64(attr.Throttling.Stopped)
		out.MaxSampleRate = r.Status.MaxSampleRate
		if out.MaxSampleRate == 0 {
			out.MaxSampleRate = int(attr.Throttling.ObservedCap())
		}
		out.Rate = max(out.Rate, rateInStops(e, &r.plan.Attrs[i], attr, out.MaxSampleRate))
	}
	if threads == 0 {
		return Throttling{}
	}
	if running == 0 { // an import has no times, so take the threads that were stopped to have run throughout
		running = uint64(r.run.Elapsed) * threads
	}
	out.Share = float64(out.Stopped) / float64(max(running, uint64(out.Stopped), 1))
	out.Twin, out.Restored = twin, sum.Restored
	return out
}

// rateInStops returns the events a second of the code that was throttled.
func rateInStops(e *event.Event, attr *event.Attr, sum *sums.AttrSum, maxSampleRate int) float64 {
	t := &sum.Throttling
	switch {
	case attr.Clock:
		return float64(time.Second)
	case sum.UsesTwin() && t.Stopped > 0:
		return max(float64(t.Hidden)/t.Stopped.Seconds(), t.SampledRate())
	}
	// The time from one sample to the next includes the cost of the sample, which
	// hides how fast the code is. The kernel sets its cap to keep that cost under
	// a quarter of the time (kernel.perf_cpu_time_max_percent), which bounds it.
	fastest := 5e9 // one in each cycle
	if e.Latency && attr.Ops == record.OpMemory && attr.Config1 > 0 {
		fastest /= float64(attr.Config1) // one load is tracked at a time, for longer than the threshold
	}
	if t.SampledRate() == 0 || maxSampleRate == 0 {
		return fastest
	}
	period := float64(sum.MeanPeriod(attr))
	working := period/t.SampledRate() - 0.25/float64(maxSampleRate)
	return max(period/max(working, period/fastest), t.SampledRate())
}

func (r *recording) twinWasMultiplexed(e *event.Event) bool {
	return slices.ContainsFunc(e.Attrs, func(i int) bool { return r.Attrs[i].UsesTwin() && r.Attrs[i].TwinScale() > 1 })
}
