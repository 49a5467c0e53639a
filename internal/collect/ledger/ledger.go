// Package ledger divides each thread's life into time on a CPU, time waiting
// for one, and time blocked.
//
// It has two sources, as neither is enough. Switch records follow a thread to
// its end, however short its life, but they cost the target something at each
// switch, and do not say when a sleeper was woken. /proc/TID/schedstat is free
// and knows that, but is gone when the thread ends. So records keep the account
// and readings of /proc correct it. What neither covers is unknown.
package ledger

import (
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

// Options say what a ledger is told.
type Options struct {
	// Switches says that it gets the threads' switch records.
	Switches bool
	// Clock is the attr whose samples tell user time from kernel time, or -1.
	// ClockSeesKernel says that it samples both.
	Clock           int
	ClockSeesKernel bool
	// Program is the process whose main thread is read once more after its end, or 0.
	Program int32
	// Paused says that measuring starts with a call of Measure.
	Paused bool
}

// A ThreadID names a thread.
type ThreadID struct{ PID, TID int32 }

// A Ledger keeps the account of a target's threads. Times are those of the
// records, in nanoseconds. Its memory follows the number of live threads.
type Ledger struct {
	opts      Options
	threads   map[int32]*thread
	following bool // switch records come
	measuring bool
	// Records wait in their rings, so what is learned beside them waits here, in time order, for its turn.
	pending []pendingChange
	period  period
}

type pendingChange struct {
	time  uint64
	apply func()
}

// New returns an empty ledger.
func New(opts Options) *Ledger {
	return &Ledger{
		opts: opts, threads: map[int32]*thread{}, following: opts.Switches,
		measuring: !opts.Paused, period: period{paused: opts.Paused},
	}
}

// Add takes the next record. Records come in time order.
func (l *Ledger) Add(r record.Record) {
	switch r := r.(type) {
	case *record.Sample:
		if r.Attr == l.opts.Clock {
			l.addSample(r)
		}
	case *record.Switch:
		l.Advance(r.Time)
		if t := l.threads[r.TID]; t != nil && l.following {
			t.switched(r)
		}
	case *record.Fork:
		l.Advance(r.Time)
		t := l.start(ThreadID{r.PID, r.TID}, r.Time, runnable)
		t.hasBase = true // its counters start from 0
		if parent := l.threads[r.ParentTID]; parent != nil {
			t.name = parent.name
		}
	case *record.Comm:
		l.Advance(r.Time)
		l.rename(r)
	case *record.Exit:
		l.Advance(r.Time)
		if t := l.threads[r.TID]; t != nil {
			l.end(t, r.Time)
		}
	case *record.Lost:
		for _, t := range l.threads {
			t.loseSight(t.since)
		}
	case *record.Status:
		l.period.status = *r
	}
}

func (l *Ledger) addSample(s *record.Sample) {
	switch t := l.threads[s.TID]; {
	case t == nil:
	case s.Mode == record.ModeKernel:
		t.measured.sampled.kernel += int64(s.Period)
	default:
		t.measured.sampled.user += int64(s.Period)
	}
	l.period.clockPeriod = int64(s.Period)
}

func (l *Ledger) rename(r *record.Comm) {
	t := l.threads[r.TID]
	if r.Exec && (t == nil || t.state == ended) {
		// This is the program's start, or another thread's exec, which takes over the main thread's id.
		for _, other := range l.threads {
			if other.PID == r.PID {
				l.end(other, r.Time)
			}
		}
		t = l.start(ThreadID{r.PID, r.TID}, r.Time, running)
	}
	if t != nil {
		t.name = r.Name
	}
}

func (l *Ledger) start(id ThreadID, time uint64, s state) *thread {
	if earlier := l.threads[id.TID]; earlier != nil {
		earlier.end(time)
		l.retire(earlier)
	}
	if !l.following {
		s = unseen
	}
	t := &thread{ThreadID: id, state: s, since: time, stale: true}
	l.threads[id.TID] = t
	return t
}

func (l *Ledger) end(t *thread, time uint64) {
	t.end(time)
	if t.TID != l.opts.Program {
		l.retire(t)
	}
}

// retire moves a thread that has ended to the period's sums.
func (l *Ledger) retire(t *thread) {
	t.total.unknown += t.doubt
	if l.measuring {
		t.measureUntil(t.since)
	}
	l.period.add(t, &l.opts)
	delete(l.threads, t.TID)
}

// later has a change made once the records have reached a time. Calls come in time order.
func (l *Ledger) later(time uint64, apply func()) {
	l.pending = append(l.pending, pendingChange{time, apply})
}

// Advance says that no record from before a time is yet to come.
func (l *Ledger) Advance(time uint64) {
	for len(l.pending) > 0 && l.pending[0].time <= time {
		l.pending[0].apply()
		l.pending = l.pending[1:]
	}
}

// Adopt adds a thread that ran before the records began.
func (l *Ledger) Adopt(id ThreadID, time uint64, reading procfs.ThreadTimes) {
	l.later(time, func() {
		if l.threads[id.TID] == nil && !reading.Ended {
			t := l.start(id, time, unseen)
			t.name, t.base.charged = reading.Name, chargedIn(reading)
			t.correct(time, reading, l.following)
		}
	})
}

// Correct takes what /proc said of a thread at a time.
func (l *Ledger) Correct(id ThreadID, time uint64, reading procfs.ThreadTimes) {
	l.later(time, func() {
		t := l.threads[id.TID]
		if t == nil {
			return
		}
		t.correct(time, reading, l.following)
		if reading.Ended {
			l.end(t, time) // in case its PERF_RECORD_EXIT was lost
		}
	})
}

// Threads lists the live threads: all, or only those of which /proc may have news.
func (l *Ledger) Threads(all bool) (ids []ThreadID) {
	for _, t := range l.threads {
		if t.state != ended && (all || t.stale || t.state != asleep) {
			ids, t.stale = append(ids, t.ThreadID), false
		}
	}
	return ids
}

// Doubt returns the most time of any thread that would be unknown if it ended without another reading.
func (l *Ledger) Doubt() time.Duration {
	var most int64
	for _, t := range l.threads {
		most = max(most, t.doubt)
	}
	return time.Duration(most)
}

// EndSwitches says that the last switch record, which has this time, has been added.
func (l *Ledger) EndSwitches(time uint64) {
	l.following = false
	for _, t := range l.threads {
		t.loseSight(time)
	}
}

// Measure says that measuring resumed or paused at a time.
func (l *Ledger) Measure(on bool, time uint64) {
	l.later(time, func() {
		if on == l.measuring {
			return
		}
		l.measuring, l.period.paused = on, l.period.paused || on
		for _, t := range l.threads {
			if on {
				t.skipUntil(time)
			} else {
				t.measureUntil(time)
			}
		}
	})
}
