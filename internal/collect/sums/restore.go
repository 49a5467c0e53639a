package sums

import (
	"maps"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Throttling sums the stops of one attr. A stop lasts from a PERF_RECORD_THROTTLE to its _UNTHROTTLE.
type Throttling struct {
	Stops   uint64
	Stopped time.Duration // summed over threads
	Threads int           // that were stopped

	// Hidden is how many events passed during the stops, before scaling. It is known only with a
	// twin. Restored is the part of those that was added to rows. Assemble sets both.
	Hidden, Restored uint64

	byRow      map[int32]stopTally
	attributed stopTally // the stops that had samples before them, and so are in byRow
	// These sum over the stops that came one tick after another, for ObservedCap.
	samplesBetweenStops, timeBetweenStops uint64
}

// SampledRate returns the events a second that were seen just before the stops, or 0.
func (t *Throttling) SampledRate() float64 {
	return 1e9 * t.attributed.events / max(t.attributed.timed, 1)
}

// ObservedCap returns the samples a second that the kernel let through while it throttled, or 0.
func (t *Throttling) ObservedCap() float64 {
	return 1e9 * float64(t.samplesBetweenStops) / float64(max(t.timeBetweenStops, 1))
}

// UsesTwin reports whether the attr was throttled, and a second counter knows its true count.
func (a *AttrSum) UsesTwin() bool {
	return a.Throttling.Stops > 0 && a.Count != nil && a.Count.TwinRunning > 0
}

// Reading returns what the attr's counter would have read without throttling, as far as that is known.
func (a *AttrSum) Reading() record.Count {
	if a.Count == nil {
		return record.Count{}
	}
	reading := *a.Count
	if a.UsesTwin() {
		reading.Value = account.Scale(reading.TwinValue, a.TwinScale()/a.Scale())
	}
	return reading
}

// TwinScale is the multiplex scale of the attr's twin.
func (a *AttrSum) TwinScale() float64 {
	twin := record.Count{Running: a.Count.TwinRunning, Wanted: a.Count.Wanted}
	return twin.Scale()
}

// hidden returns how many events passed while the attr was stopped.
func (a *AttrSum) hidden(attr *event.Attr) uint64 {
	total := a.Reading().Value
	if !attr.Clock {
		return total - min(total, a.Count.Value)
	}
	// Only some kernels stop a clock's count along with its samples, so go by the length of the stops.
	stopped, sampled := uint64(a.Throttling.Stopped), a.period+a.Lost()*a.MeanPeriod(attr)
	hidden := min(stopped, total-min(total, sampled))
	if !attr.Kernel && total > stopped+sampled { // take the stops to have had the same share of user time as the rest of the run
		return account.Scale(hidden, float64(sampled)/float64(total-stopped))
	}
	return hidden
}

// restoreThrottled adds the events that passed during stops to the stacks that were sampled
// around each stop. They get rows of their own, so that they never count as samples.
func (s *Sums) restoreThrottled() {
	for i := range s.Attrs {
		attr, sum := &s.plan.Attrs[i], &s.Attrs[i]
		if !sum.UsesTwin() {
			continue
		}
		t := &sum.Throttling
		t.Hidden = sum.hidden(attr)
		rows := slices.Sorted(maps.Keys(t.byRow))
		stops := make([]stopTally, len(rows))
		for n, row := range rows {
			stops[n] = t.byRow[row]
		}
		placed := float64(t.Hidden) * t.attributed.nanoseconds / float64(max(t.Stopped, 1))
		var rounder rounder
		for n, share := range shareOut(placed, stops, attr.Clock || attr.Steady) {
			events := min(rounder.round(share), t.Hidden-t.Restored)
			s.addRestored(s.rows.rows[rows[n]], events)
			t.Restored += events
		}
	}
}

func (s *Sums) addRestored(sampled sampleRow, events uint64) {
	if events == 0 {
		return
	}
	labels := s.labels.sets.values[sampled.labels]
	labels.restored = true
	row := s.rows.find(sampled.stack, s.labels.index(&labels))
	s.rows.rows[row].period += events
}
