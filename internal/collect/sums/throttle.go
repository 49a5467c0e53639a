package sums

import (
	"cmp"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// When a counter takes too many samples in one timer tick, the kernel writes
// PERF_RECORD_THROTTLE and then that last sample, and stops the counter. It
// writes PERF_RECORD_UNTHROTTLE at the next tick or, if the thread has left the
// CPU by then, when the thread returns. This file pairs the two records, and
// notes which rows were being sampled around each stop.

// longestTick is that of CONFIG_HZ=100, and stands in where the source does not know.
const longestTick = 10 * time.Millisecond

// A throttleTracker follows the stops. It costs nothing until the first.
type throttleTracker struct {
	open    map[streamKey]*stop
	threads map[attrThread]*samplesSinceStop // nil until the first stop
}

type streamKey struct {
	attr   int
	stream uint64
}

type attrThread struct {
	attr int
	tid  int32
}

// A stop is the time from one PERF_RECORD_THROTTLE of a counter to its _UNTHROTTLE.
type stop struct {
	attrThread
	began, tick uint64
	left        uint64         // when its thread left the CPU, or 0 if it was not seen to
	before      []recentSample // the samples that led to it, oldest first
	length      uint64         // set at its end
}

type recentSample struct {
	row          int32
	time, period uint64
}

// A samplesSinceStop is one thread's samples of one attr since its last stop.
type samplesSinceStop struct {
	latest    [8]recentSample // a circular buffer
	samples   uint64
	lastStop  *stop
	awaitLast bool // the sample that caused lastStop is still to come
	awaitNext bool // lastStop has ended, and half of it is to go to the samples that follow
}

// A stopTally adds up stops, or one row's shares of them.
type stopTally struct {
	nanoseconds float64
	// timed is the part of nanoseconds for which the event's rate is known, from two or more
	// samples before the stop. events is timed × that rate.
	events, timed float64
}

func (t *stopTally) add(nanoseconds, eventsPerNanosecond float64) {
	t.nanoseconds += nanoseconds
	if eventsPerNanosecond > 0 {
		t.timed += nanoseconds
		t.events += nanoseconds * eventsPerNanosecond
	}
}

func (c *Collector) addThrottle(r *record.Throttle) {
	if r.Attr < 0 || r.Attr >= len(c.plan.Attrs) {
		return
	}
	if !c.plan.Attrs[r.Attr].Auxiliary {
		c.throttleAttr(r.Attr, r)
		return
	}
	// A leader that takes no samples logs for the members of its group, which come next in the plan.
	for i := r.Attr + 1; i < len(c.plan.Attrs) && (i == r.Attr+1 || c.plan.Attrs[i].Follows); i++ {
		c.throttleAttr(i, r)
	}
}

func (c *Collector) throttleAttr(attr int, r *record.Throttle) {
	if !c.feedsEvents(attr) {
		return
	}
	t, key := &c.throttles, streamKey{attr, r.Stream}
	c.endStop(key, r.Time, r.TID) // also at a THROTTLE, in case the last UNTHROTTLE was lost
	if r.Resumed {
		return
	}
	if t.threads == nil {
		t.open, t.threads = map[streamKey]*stop{}, map[attrThread]*samplesSinceStop{}
	}
	sum := &c.sums.Attrs[attr].Throttling
	sum.Stops++
	s := &stop{attrThread: attrThread{attr, r.TID}, began: r.Time, tick: uint64(cmp.Or(r.Tick, longestTick))}
	b := t.threads[s.attrThread]
	if b == nil {
		b = &samplesSinceStop{}
		t.threads[s.attrThread] = b
		sum.Threads++
	}
	c.attributeAwaited(b)
	for i := b.samples - min(b.samples, uint64(len(b.latest))); i < b.samples; i++ {
		if sample := b.latest[i%uint64(len(b.latest))]; sample.time+s.tick > s.began {
			s.before = append(s.before, sample)
		}
	}
	if b.lastStop != nil && s.began-b.lastStop.began < s.tick*3/2 {
		sum.samplesBetweenStops += b.samples + 1
		sum.timeBetweenStops += s.began - b.lastStop.began
	}
	*b = samplesSinceStop{lastStop: s, awaitLast: true}
	t.open[key] = s
}

// noteSample remembers the row of a sample, if its thread has been throttled before.
func (c *Collector) noteSample(s *record.Sample, row int32) {
	b := c.throttles.threads[attrThread{s.Attr, s.TID}]
	if b == nil {
		return
	}
	sample := recentSample{row, s.Time, s.Period}
	if b.awaitLast {
		b.awaitLast = false
		b.lastStop.before = append(b.lastStop.before, sample)
		return
	}
	b.latest[b.samples%uint64(len(b.latest))] = sample
	b.samples++
	if b.samples == uint64(len(b.latest)) {
		c.attributeAwaited(b)
	}
}

// noteSwitch notes when a throttled thread leaves its CPU. Its counter misses nothing from then on,
// though the UNTHROTTLE comes only when it returns.
func (c *Collector) noteSwitch(r *record.Switch) {
	if c.throttles.threads == nil || !r.Out || c.opts.CPUWide {
		return
	}
	for attr := range c.plan.Attrs {
		if b := c.throttles.threads[attrThread{attr, r.TID}]; b != nil && b.lastStop.left == 0 {
			b.lastStop.left = r.Time
		}
	}
}

// endStop ends a stop, if there is one. tid is the thread that is running.
func (c *Collector) endStop(key streamKey, now uint64, tid int32) {
	s := c.throttles.open[key]
	if s == nil {
		return
	}
	delete(c.throttles.open, key)
	ended := cmp.Or(s.left, now)
	s.length = ended - min(ended, s.began)
	if s.length > s.tick*3/2 { // the thread left the CPU at some time before the next tick
		s.length = s.tick / 2
	}
	sum := &c.sums.Attrs[s.attr].Throttling
	sum.Stopped += time.Duration(s.length)
	if tid != s.tid && ended < now && now-s.began <= s.tick*3/2 {
		// The kernel swaps the event contexts of one process's threads at a switch, so another thread ran on with the stopped counter.
		sum.Stopped += time.Duration(now - ended)
	}

	b, attr := c.throttles.threads[s.attrThread], &c.plan.Attrs[s.attr]
	if b != nil && b.lastStop == s {
		b.awaitLast = false
		// Where all code causes the event at one rate, what follows a stop says as much of it as what led to it.
		b.awaitNext = (attr.Clock || attr.Steady) && b.samples == 0
		if b.awaitNext {
			return
		}
	}
	c.attributeStop(s, nil)
}

// attributeAwaited attributes a thread's last stop, if that was kept back for the samples after it.
func (c *Collector) attributeAwaited(b *samplesSinceStop) {
	if !b.awaitNext {
		return
	}
	b.awaitNext = false
	s, after := b.lastStop, b.latest[:b.samples]
	for len(after) > 0 && after[len(after)-1].time > s.began+s.length+s.tick {
		after = after[:len(after)-1]
	}
	c.attributeStop(s, after)
}

// attributeStop divides a stop's time among the rows of the samples before it. If there are samples after it, theirs get half.
func (c *Collector) attributeStop(s *stop, after []recentSample) {
	if len(s.before) == 0 {
		return
	}
	first, last := s.before[0], s.before[len(s.before)-1]
	var eventsPerNanosecond float64
	if last.time > first.time {
		eventsPerNanosecond = float64(last.period) * float64(len(s.before)-1) / float64(last.time-first.time)
	}
	sum, length := &c.sums.Attrs[s.attr].Throttling, float64(s.length)
	sum.attributed.add(length, eventsPerNanosecond)
	if len(after) > 0 {
		length /= 2
		sum.addToRows(after, length, eventsPerNanosecond)
	}
	sum.addToRows(s.before, length, eventsPerNanosecond)
}

func (t *Throttling) addToRows(samples []recentSample, nanoseconds, eventsPerNanosecond float64) {
	if t.byRow == nil {
		t.byRow = map[int32]stopTally{}
	}
	for _, sample := range samples {
		share := t.byRow[sample.row]
		share.add(nanoseconds/float64(len(samples)), eventsPerNanosecond)
		t.byRow[sample.row] = share
	}
}

// endStopsOf ends the stops of a thread that has exited. The counter of a whole CPU stays stopped.
func (c *Collector) endStopsOf(exit *record.Exit) {
	for key, s := range c.throttles.open {
		if s.tid == exit.TID && !c.opts.CPUWide {
			c.endStop(key, exit.Time, s.tid)
		}
	}
	for attr := range c.plan.Attrs {
		thread := attrThread{attr, exit.TID}
		if b := c.throttles.threads[thread]; b != nil {
			c.attributeAwaited(b)
			delete(c.throttles.threads, thread)
		}
	}
}

// endAllStops ends the open stops before the sums are handed over. Each is taken to last half a tick.
func (c *Collector) endAllStops() {
	for key, s := range c.throttles.open {
		c.endStop(key, s.began+s.tick/2, s.tid)
	}
	for _, b := range c.throttles.threads {
		c.attributeAwaited(b)
	}
	c.throttles = throttleTracker{}
}
