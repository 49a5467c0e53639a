package sums

import (
	"maps"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Throttling is what the kernel's stops of one attr add up to.
type Throttling struct {
	Stops   uint64
	Stopped time.Duration // summed over threads
	Threads int           // that were stopped

	// Hidden is how many events passed during the stops, before scaling, where a
	// twin tells. Restored of them were given back to rows. Assemble sets both.
	Hidden, Restored uint64

	byRow  map[int32]stopTally
	placed stopTally // the stops that samples led to
	// Of stops that came one tick after another:
	samplesBetweenStops, timeBetweenStops uint64
}

// SampledRate returns the events a second that were seen just before the stops, or 0.
func (t *Throttling) SampledRate() float64 { return 1e9 * t.placed.events / max(t.placed.timed, 1) }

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

// TwinScale is the factor for the time that the attr's twin spent off the counters.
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
	if !attr.Kernel && total > stopped+sampled { // part of the stops passed in the kernel, as did part of the rest
		return account.Scale(hidden, float64(sampled)/float64(total-stopped))
	}
	return hidden
}

// restore gives the events that throttling hid back to the stacks that were
// sampled next to each stop, in rows of their own.
func (s *Sums) restore() {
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
		placed := float64(t.Hidden) * t.placed.nanoseconds / float64(max(t.Stopped, 1))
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
