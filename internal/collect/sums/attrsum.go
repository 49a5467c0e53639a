package sums

import (
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// An AttrSum is what the records say of one attr.
type AttrSum struct {
	Samples, ExactSamples uint64
	// Filtered is the sum of the periods of samples that were dropped for their privilege level.
	Filtered   uint64
	Throttling Throttling
	// TwoLatencies says that the hardware gave an instruction latency beside that of the cache.
	TwoLatencies bool
	// Truncations and Collisions count the PERF_RECORD_AUX with PERF_AUX_FLAG_TRUNCATED and _COLLISION.
	Truncations, Collisions uint64
	// Count is what its counter read, or nil if the source has no counts.
	Count *record.Count

	period uint64 // the sum over the samples
	// The samples that records announced as lost: in a ring, and before they reached one.
	lost, lostInHardware uint64
}

func (a *AttrSum) addSamples(s *record.Sample, n uint64) {
	a.Samples += n
	a.period += n * s.Period
	if s.Exact {
		a.ExactSamples += n
	}
}

func (a *AttrSum) addLost(r *record.Lost) {
	if r.InHardware {
		a.lostInHardware += r.Records
	} else {
		a.lost += r.Records
	}
}

func (a *AttrSum) addAuxLoss(l *record.AuxLoss) {
	if l.Truncated {
		a.Truncations++
	}
	if l.Collision {
		a.Collisions++
	}
}

func (a *AttrSum) addCount(c *record.Count) {
	if a.Count == nil {
		a.Count = &record.Count{LostKnown: c.LostKnown}
	}
	a.Count.Value += c.Value
	a.Count.Running += c.Running
	a.Count.Wanted += c.Wanted
	a.Count.Lost += c.Lost
	a.Count.LostOutsideRing += c.LostOutsideRing
	a.Count.TwinValue += c.TwinValue
	a.Count.TwinRunning += c.TwinRunning
	a.Count.Pending = c.Pending
}

// Scale is the attr's multiplex scale.
func (a *AttrSum) Scale() float64 {
	if a.Count == nil {
		return 1
	}
	return a.Count.Scale()
}

// Lost returns the number of samples dropped. PERF_FORMAT_LOST is preferred,
// since a ring announces a loss only with its next record, and there may be none.
func (a *AttrSum) Lost() uint64 {
	if a.Count != nil && a.Count.LostKnown {
		return a.Count.Lost + a.lostInHardware
	}
	return a.lost + a.lostInHardware
}

// LostOutsideRing returns how many of the lost samples a larger ring would not have saved.
func (a *AttrSum) LostOutsideRing() uint64 { return a.Reading().LostOutsideRing + a.lostInHardware }

// MeanPeriod returns how many events a sample stands for, or 0 if that is unknown.
func (a *AttrSum) MeanPeriod(attr *event.Attr) uint64 {
	switch {
	case attr.Period != 0:
		return attr.Period
	case a.Samples > 0:
		return a.period / a.Samples
	case attr.Clock && attr.Freq > 0:
		return 1e9 / attr.Freq
	}
	return 0
}

// carryOver takes out of the count, and returns for the next cut, the events whose
// sample is still to come: unread samples, plus up to one period for each counter.
func (a *AttrSum) carryOver(attr *event.Attr, counters uint64) *record.Count {
	period := a.MeanPeriod(attr)
	sampled := a.period + a.Filtered + a.Lost()*period
	carried := min(a.Count.Value-min(a.Count.Value, sampled), (counters+a.Count.Pending)*period)
	a.Count.Value -= carried
	ofTwin := min(carried, a.Count.TwinValue)
	a.Count.TwinValue -= ofTwin
	return &record.Count{Value: carried, TwinValue: ofTwin, LostKnown: a.Count.LostKnown}
}
