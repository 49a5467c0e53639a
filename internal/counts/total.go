package counts

import (
	"cmp"
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// preciseShare is the share of exact addresses from which an event counts as precise.
const preciseShare = 0.9

// A Total is one event, summed over the runs that list it. Every command takes such sums from here.
type Total struct {
	// Event is the sum. Its SAV is nil where the runs differ, and it has no count unless each run has one.
	profile.Event
	// BySAV sums the runs that share a SAV, so that each part can be multiplied out.
	BySAV []profile.Event
	// Runs is the number of runs that list the event, and Measured of those in which it had a counter.
	Runs, Measured int

	// Value sums each run's count, or its estimate where it has none.
	Value    float64
	Estimate stats.Estimate
	// MaxScale is the largest scale of a run, and MaxWeight the largest SAV × scale.
	MaxScale, MaxWeight float64
	// LowerBound is set when a part of the work went uncounted in any run.
	LowerBound bool
	// Skids is set unless, in every run, nearly all samples have the address that caused the event.
	Skids bool
	// AsSampled is set unless, in every run, most samples were moved to the instruction that waited.
	AsSampled bool
}

// Totals sums each event over the runs, in the order first seen.
func Totals(runs []profile.Run) []Total {
	var totals []Total
	index := map[string]int{}
	for _, run := range runs {
		for _, e := range run.Events {
			i, ok := index[e.Name]
			if !ok {
				i = len(totals)
				index[e.Name] = i
				totals = append(totals, Total{})
			}
			if run.Source == profile.Simulated {
				e.Kind = profile.KindSimulated
			}
			totals[i].Add(e)
		}
	}
	return totals
}

// TotalOf returns the total of that name, or the zero Total.
func TotalOf(totals []Total, name string) Total {
	for _, t := range totals {
		if t.Name == name {
			return t
		}
	}
	return Total{}
}

// Add adds the event of one more run.
func (t *Total) Add(e profile.Event) {
	if t.Runs == 0 {
		t.Event = e
	} else {
		t.Event = sumEvents(t.Event, e)
	}
	t.Runs++
	part := slices.IndexFunc(t.BySAV, func(part profile.Event) bool { return sameRate(part, e) })
	if part >= 0 {
		t.BySAV[part] = sumEvents(t.BySAV[part], e)
	} else {
		t.BySAV = append(t.BySAV, e)
	}
	if e.NeverRan {
		return
	}
	t.Measured++
	t.Value += float64(*cmp.Or(e.Counted, &e.Attributed))
	t.Estimate.Add(float64(e.Attributed), e.Samples)
	t.MaxScale = max(t.MaxScale, e.Scale)
	if e.SAV != nil {
		t.MaxWeight = max(t.MaxWeight, float64(*e.SAV)*max(e.Scale, 1))
	}
	t.LowerBound = t.LowerBound || e.CountKind == profile.LowerBound || e.Throttled > 0 && !e.Throttling.Twin
	t.Skids = t.Skids || e.Precise == 0 || e.ExactShare != nil && *e.ExactShare < preciseShare
	t.AsSampled = t.AsSampled || e.Blame != profile.BlameStalled || e.Unmoved != nil && *e.Unmoved > 0.5
}

// Exact reports whether every run that lists the event has an exact count of it.
func (t *Total) Exact() bool { return t.CountKind == profile.Exact && t.Measured == t.Runs }

func sameRate(a, b profile.Event) bool {
	if a.SAV == nil || b.SAV == nil {
		return a.SAV == b.SAV && a.Freq == b.Freq
	}
	return *a.SAV == *b.SAV
}

// sumEvents adds the events of two runs. The scale becomes the mean over
// their periods, and the count is as good as the worse of the two.
func sumEvents(a, b profile.Event) profile.Event {
	if a.NeverRan {
		return b
	}
	if b.NeverRan {
		return a
	}
	sum := a
	if a.Kind != b.Kind && a.Kind != profile.KindSimulated {
		sum.Kind = profile.KindSampled
	}
	if !sameRate(a, b) {
		sum.SAV, sum.Freq = nil, 0
	}
	sum.Samples += b.Samples
	sum.Attributed += b.Attributed
	sum.InKernel = nil
	if x, y := a.InKernel, b.InKernel; x != nil && y != nil {
		sum.InKernel = &profile.KernelPart{Samples: x.Samples + y.Samples, Attributed: x.Attributed + y.Attributed}
	}
	periods := Periods(a) + Periods(b)
	if periods > 0 && a.Scale != b.Scale {
		sum.Scale = float64(sum.Attributed) / periods
	}
	sum.Precise = min(a.Precise, b.Precise)
	sum.ExactShare = nil
	sum.Counted, sum.RawCount = sumCounts(a.Counted, b.Counted), sumCounts(a.RawCount, b.RawCount)
	worseFirst := []profile.CountKind{"", profile.LowerBound, profile.Scaled, profile.Exact}
	if slices.Index(worseFirst, b.CountKind) < slices.Index(worseFirst, a.CountKind) {
		sum.CountKind = b.CountKind
	}
	sum.Running += b.Running
	sum.Wanted += b.Wanted
	sum.Lost += b.Lost
	sum.LostOutsideRing += b.LostOutsideRing
	sum.RingLimit = cmp.Or(a.RingLimit, b.RingLimit)
	sum.StreamSamples += b.StreamSamples
	sum.Throttled += b.Throttled
	sum.Throttling = sumThrottling(a, b)
	sum.Unattributed.Throttled += b.Unattributed.Throttled
	sum.Unattributed.SkippedTicks += b.Unattributed.SkippedTicks
	sum.Unattributed.StolenTime += b.Unattributed.StolenTime
	sum.Unattributed.NoStack += b.Unattributed.NoStack
	sum.Unattributed.IdleThreads += b.Unattributed.IdleThreads
	sum.Unattributed.BelowSAV += b.Unattributed.BelowSAV
	sum.Unattributed.Lost += b.Unattributed.Lost
	sum.Unattributed.KernelTime += b.Unattributed.KernelTime
	return sum
}

// sumThrottling keeps the worse of what cannot be added, as advice must suit both runs.
func sumThrottling(a, b profile.Event) profile.Throttling {
	x, y := a.Throttling, b.Throttling
	if a.Throttled == 0 || b.Throttled == 0 {
		return cmp.Or(x, y)
	}
	return profile.Throttling{
		Stopped: x.Stopped + y.Stopped, Restored: x.Restored + y.Restored, Twin: x.Twin && y.Twin,
		Share: max(x.Share, y.Share), Rate: max(x.Rate, y.Rate),
		MaxSampleRate: min(cmp.Or(x.MaxSampleRate, y.MaxSampleRate), cmp.Or(y.MaxSampleRate, x.MaxSampleRate)),
	}
}

func sumCounts(a, b *uint64) *uint64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// Periods returns the sum of an event's sampling periods: its estimate before scaling.
func Periods(e profile.Event) float64 {
	if e.Scale == 0 {
		return 0
	}
	return math.Round(float64(e.Attributed) / e.Scale)
}

// TotalBehind returns the total of the event behind a sample type, which may be that event's latency.
func TotalBehind(totals []Total, sampleType string) Total {
	total := TotalOf(totals, sampleType)
	loads, isLatency := schema.LoadsOf(sampleType)
	if total.Runs == 0 && isLatency {
		return TotalOf(totals, loads)
	}
	return total
}
