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
// notes which rows were being sampled when each stop began.

// longestTick is that of CONFIG_HZ=100, and stands in where the source does not know.
const longestTick = 10 * time.Millisecond

// A throttleTracker follows the stops. It costs nothing until the first.
type throttleTracker struct {
	open    map[streamKey]*stop
	threads map[attrThread]*burst // nil until the first stop
}

type streamKey struct {
	attr   int
	stream uint64
}

type attrThread struct {
	attr int
	tid  int32
}

// A stop is one interval for which a counter was throttled.
type stop struct {
	attrThread
	began, tick uint64
	before      []recentSample // the samples that led to it, oldest first
}

type recentSample struct {
	row          int32
	time, period uint64
}

// A burst is one thread's samples of one attr since its last stop.
type burst struct {
	latest    [8]recentSample // a circular buffer
	samples   uint64
	lastStop  *stop
	awaitLast bool // the sample that caused lastStop is still to come
}

// A stopTally adds up stops, or one row's shares of them.
type stopTally struct {
	nanoseconds float64
	// events is what the code would have done in timed of those nanoseconds, at
	// the rate of the samples before each stop. One sample alone gives no rate.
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
	c.endStop(key, r.Time) // also before another stop, whose predecessor's end may have been lost
	if r.Resumed {
		return
	}
	if t.threads == nil {
		t.open, t.threads = map[streamKey]*stop{}, map[attrThread]*burst{}
	}
	sum := &c.sums.Attrs[attr].Throttling
	sum.Stops++
	s := &stop{attrThread: attrThread{attr, r.TID}, began: r.Time, tick: uint64(cmp.Or(r.Tick, longestTick))}
	b := t.threads[s.attrThread]
	if b == nil {
		b = &burst{}
		t.threads[s.attrThread] = b
		sum.Threads++
	}
	for i := b.samples - min(b.samples, uint64(len(b.latest))); i < b.samples; i++ {
		if sample := b.latest[i%uint64(len(b.latest))]; sample.time+s.tick > s.began {
			s.before = append(s.before, sample)
		}
	}
	if b.lastStop != nil && s.began-b.lastStop.began < s.tick*3/2 {
		sum.samplesBetweenStops += b.samples + 1
		sum.timeBetweenStops += s.began - b.lastStop.began
	}
	*b = burst{lastStop: s, awaitLast: true}
	t.open[key] = s
}

// noteSample remembers the row of a sample, if its thread has been throttled before.
func (t *throttleTracker) noteSample(s *record.Sample, row int32) {
	b := t.threads[attrThread{s.Attr, s.TID}]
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
}

// endStop shares a stop, if there is one, among the samples that led to it.
func (c *Collector) endStop(key streamKey, now uint64) {
	s := c.throttles.open[key]
	if s == nil {
		return
	}
	delete(c.throttles.open, key)
	if b := c.throttles.threads[s.attrThread]; b != nil && b.lastStop == s {
		b.awaitLast = false
	}
	length := now - min(now, s.began)
	if length > s.tick*3/2 { // the thread left the CPU at some time before the next tick
		length = s.tick / 2
	}
	sum := &c.sums.Attrs[s.attr].Throttling
	sum.Stopped += time.Duration(length)
	if len(s.before) == 0 {
		return
	}
	first, last := s.before[0], s.before[len(s.before)-1]
	var eventsPerNanosecond float64
	if last.time > first.time {
		eventsPerNanosecond = float64(last.period) * float64(len(s.before)-1) / float64(last.time-first.time)
	}
	sum.placed.add(float64(length), eventsPerNanosecond)
	if sum.byRow == nil {
		sum.byRow = map[int32]stopTally{}
	}
	each := float64(length) / float64(len(s.before))
	for _, sample := range s.before {
		share := sum.byRow[sample.row]
		share.add(each, eventsPerNanosecond)
		sum.byRow[sample.row] = share
	}
}

// endStopsOf ends the stops of a thread that has exited. The counter of a whole CPU stays stopped.
func (c *Collector) endStopsOf(exit *record.Exit) {
	for key, s := range c.throttles.open {
		if s.tid == exit.TID && !c.opts.CPUWide {
			c.endStop(key, exit.Time)
		}
	}
	for attr := range c.plan.Attrs {
		delete(c.throttles.threads, attrThread{attr, exit.TID})
	}
}

// endAllStops ends the stops before their rows are handed over. How long they go on is not known.
func (c *Collector) endAllStops() {
	for key, s := range c.throttles.open {
		c.endStop(key, s.began+s.tick/2)
	}
	c.throttles = throttleTracker{}
}
