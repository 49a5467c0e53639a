// Package threadtime divides each thread's life into time on a CPU, time waiting
// for one, and time blocked.
//
// It has two sources, as neither is enough. Switch records follow a thread to
// its end, however short its life, but they cost the target something at each
// switch, and do not say when a sleeper was woken. /proc/TID/schedstat is free
// and knows that, but is gone when the thread ends. So we sum the time from the records,
// and correct the sums by readings of /proc. What neither covers is unknown.
package threadtime

import (
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

// Options say what a tracker is told.
type Options struct {
	// Switches says that it gets the threads' switch records.
	Switches bool
	// Clock is the attr whose samples tell user time from kernel time, or -1.
	// ClockSeesKernel says that it samples both.
	Clock           int
	ClockSeesKernel bool
	// ClockPeriod is its period in nanoseconds, or 0 where only its samples tell.
	ClockPeriod int64
	// Program is the process whose main thread is read once more after its end, or 0.
	Program int32
	// Paused says that measuring starts with a call of Measure.
	Paused bool
	// StolenTime returns how long a hypervisor has kept the CPUs from the machine since tracking began.
	StolenTime func() time.Duration
}

// A ThreadID names a thread.
type ThreadID struct{ PID, TID int32 }

// A Tracker sums the time of a target's threads. Times are those of the
// records, in nanoseconds. Its memory follows the number of live threads.
type Tracker struct {
	opts      Options
	threads   map[int32]*thread
	following bool // we still get switch records
	measuring bool
	stolen    int64 // the last answer of StolenTime
	// Records reach us later than readings of /proc do, so a reading waits here until the records have caught up with its time.
	pending  []pendingChange
	interval interval
}

type pendingChange struct {
	time  uint64
	apply func()
}

// New returns an empty tracker.
func New(opts Options) *Tracker {
	return &Tracker{
		opts: opts, threads: map[int32]*thread{}, following: opts.Switches,
		measuring: !opts.Paused, interval: interval{paused: opts.Paused},
	}
}

// Add takes the next record. Records come in time order.
func (tr *Tracker) Add(r record.Record) {
	switch r := r.(type) {
	case *record.Sample:
		if r.Attr == tr.opts.Clock {
			tr.addSample(r)
		}
	case *record.Switch:
		tr.Advance(r.Time)
		if t := tr.threads[r.TID]; t != nil && tr.following {
			t.switched(r)
		}
	case *record.Fork:
		tr.Advance(r.Time)
		t := tr.start(ThreadID{r.PID, r.TID}, r.Time, runnable)
		t.hasBase = true // its counters start from 0
		if parent := tr.threads[r.ParentTID]; parent != nil {
			t.name = parent.name
		}
	case *record.Comm:
		tr.Advance(r.Time)
		tr.rename(r)
	case *record.Exit:
		tr.Advance(r.Time)
		if t := tr.threads[r.TID]; t != nil {
			tr.end(t, r.Time)
		}
	case *record.Lost:
		for _, t := range tr.threads {
			t.loseSight(t.since)
		}
	case *record.Status:
		tr.interval.status = *r
	}
}

func (tr *Tracker) addSample(s *record.Sample) {
	switch t := tr.threads[s.TID]; {
	case t == nil:
	case s.Mode == record.ModeKernel:
		t.measured.sampled.kernel += int64(s.Period)
	default:
		t.measured.sampled.user += int64(s.Period)
	}
	tr.interval.clockPeriod = int64(s.Period)
}

func (tr *Tracker) rename(r *record.Comm) {
	t := tr.threads[r.TID]
	if r.Exec && (t == nil || t.state == ended) {
		// This is the program's start, or another thread's exec, which takes over the main thread's id.
		for _, other := range tr.threads {
			if other.PID == r.PID {
				tr.end(other, r.Time)
			}
		}
		t = tr.start(ThreadID{r.PID, r.TID}, r.Time, running)
	}
	if t != nil {
		t.name = r.Name
	}
}

func (tr *Tracker) start(id ThreadID, time uint64, s state) *thread {
	if earlier := tr.threads[id.TID]; earlier != nil {
		earlier.end(time)
		tr.retire(earlier)
	}
	if !tr.following {
		s = unseen
	}
	t := &thread{ThreadID: id, state: s, since: time, stale: true}
	tr.threads[id.TID] = t
	return t
}

func (tr *Tracker) end(t *thread, time uint64) {
	t.end(time)
	if t.TID != tr.opts.Program {
		tr.retire(t)
	}
}

// retire moves a thread that has ended to the interval's sums.
func (tr *Tracker) retire(t *thread) {
	t.total.unknown += t.doubt
	if tr.measuring {
		t.measureUntil(t.since)
	}
	tr.interval.add(t, &tr.opts)
	delete(tr.threads, t.TID)
}

// later has a change made once the records have reached a time. Calls come in time order.
func (tr *Tracker) later(time uint64, apply func()) {
	tr.pending = append(tr.pending, pendingChange{time, apply})
}

// Advance says that no record from before a time is yet to come.
func (tr *Tracker) Advance(time uint64) {
	for len(tr.pending) > 0 && tr.pending[0].time <= time {
		tr.pending[0].apply()
		tr.pending = tr.pending[1:]
	}
}

// Adopt adds a thread that ran before the records began.
func (tr *Tracker) Adopt(id ThreadID, time uint64, reading procfs.ThreadTimes) {
	tr.later(time, func() {
		if tr.threads[id.TID] == nil && !reading.Ended {
			t := tr.start(id, time, unseen)
			t.name, t.base.charged = reading.Name, chargedIn(reading)
			t.correct(time, reading, tr.following)
		}
	})
}

// Correct takes what /proc said of a thread at a time.
func (tr *Tracker) Correct(id ThreadID, time uint64, reading procfs.ThreadTimes) {
	tr.later(time, func() {
		t := tr.threads[id.TID]
		if t == nil {
			return
		}
		t.correct(time, reading, tr.following)
		t.total.stolen = tr.confirmStolen(t.total.stolen)
		if reading.Ended {
			tr.end(t, time) // in case its PERF_RECORD_EXIT was lost
		}
	})
}

// confirmStolen returns as much of a thread's stolen time as the machine's bears out. On a CPU
// without ticks (nohz_full), schedstat lags by up to a second, which looks the same.
func (tr *Tracker) confirmStolen(stolen int64) int64 {
	if stolen > tr.stolen {
		tr.stolen = int64(tr.opts.StolenTime())
	}
	return min(stolen, tr.stolen)
}

// Threads lists the live threads: all, or only those of which /proc may have news.
func (tr *Tracker) Threads(all bool) (ids []ThreadID) {
	for _, t := range tr.threads {
		if t.state != ended && (all || t.stale || t.state != asleep) {
			ids, t.stale = append(ids, t.ThreadID), false
		}
	}
	return ids
}

// YoungestInDoubt returns the least age of the threads that would have more than
// a share of their life unknown, if they ended without another reading.
func (tr *Tracker) YoungestInDoubt(share float64) (age time.Duration, found bool) {
	for _, t := range tr.threads {
		life := time.Duration(t.total.life)
		if float64(t.doubt) > share*float64(life) && (!found || life < age) {
			age, found = life, true
		}
	}
	return age, found
}

// EndSwitches says that the last switch record, which has this time, has been added.
func (tr *Tracker) EndSwitches(time uint64) {
	tr.following = false
	for _, t := range tr.threads {
		t.loseSight(time)
	}
}

// Measure says that measuring resumed or paused at a time.
func (tr *Tracker) Measure(on bool, time uint64) {
	tr.later(time, func() {
		if on == tr.measuring {
			return
		}
		tr.measuring, tr.interval.paused = on, tr.interval.paused || on
		for _, t := range tr.threads {
			if on {
				t.skipUntil(time)
			} else {
				t.measureUntil(time)
			}
		}
	})
}
