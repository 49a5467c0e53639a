package sampler

import (
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// Without the privilege to sample switches, /proc is the only source of stacks, so we look often.
	// With it, /proc only completes the stacks of long waits.
	eagerLookInterval = 2 * time.Millisecond
	lookInterval      = 10 * time.Millisecond
	mostLooksAtOnce   = 64
	// After looking, we rest this many times as long, so that looks take a tenth of one CPU at most.
	restPerLook = 9
)

// A sleeperPoller takes one look at each thread that stays blocked: it reads /proc/TID/syscall and
// the stack, and yields a record.Sleeper. It also yields each record.Pause, in time order with
// the switch records. Its methods do nothing on nil, which is a session without WAIT.
//
// The thread is not stopped, so it may wake while we read its stack. The rings are
// therefore read after each look, and the look counts only if they show no sign of that.
type sleeperPoller struct {
	clock    *clock
	reader   sleeperReader
	attr     int
	interval time.Duration
	leastAge uint64 // of the waits that are worth a look, in nanoseconds
	nextLook time.Time

	threads  map[int32]int32  // the pid of each tid
	unlooked map[int32]uint64 // the threads that may be blocked, and since when
	looks    []look           // reused for their buffers
	paused   bool

	mu     sync.Mutex
	pauses []record.Pause // not yielded yet, oldest first
}

type look struct {
	record.Sleeper
	since uint64 // tells this wait from a later one
}

func newSleeperPoller(clock *clock, proc procfs.FS, cfg *Config, attr int, eager bool) *sleeperPoller {
	w := &sleeperPoller{
		clock: clock, reader: newSleeperReader(proc, cfg), attr: attr, interval: eagerLookInterval,
		threads: map[int32]int32{}, unlooked: map[int32]uint64{},
	}
	if !eager {
		w.interval, w.leastAge = lookInterval, uint64(lookInterval/2)
	}
	if cfg.Paused || len(cfg.PIDs) > 0 {
		w.pauses = []record.Pause{{}}
	}
	return w
}

// notePause must come before the events stop, or after they have resumed.
func (w *sleeperPoller) notePause(resumed bool) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pauses = append(w.pauses, record.Pause{Time: w.clock.now(), Resumed: resumed})
}

// yieldPauses yields the pauses up to a time.
func (w *sleeperPoller) yieldPauses(until uint64, yield func(record.Record)) {
	if w == nil {
		return
	}
	w.mu.Lock()
	due := w.pauses
	for len(w.pauses) > 0 && w.pauses[0].Time <= until {
		w.pauses = w.pauses[1:]
	}
	due = due[:len(due)-len(w.pauses)]
	w.mu.Unlock()
	for i := range due {
		w.paused = !due[i].Resumed
		w.suspectAll(due[i].Time)
		yield(&due[i])
	}
}

// observe sees each record before it is yielded.
func (w *sleeperPoller) observe(r record.Record, yield func(record.Record)) {
	if w == nil {
		return
	}
	switch r := r.(type) {
	case *record.Sample:
		w.yieldPauses(r.Time, yield)
	case *record.Switch:
		if r.Attr != w.attr {
			return
		}
		w.yieldPauses(r.Time, yield)
		if r.Out && !r.Preempted {
			w.threads[r.TID], w.unlooked[r.TID] = r.PID, r.Time
		} else {
			delete(w.unlooked, r.TID)
		}
	case *record.RingFull:
		w.yieldPauses(r.Time, yield)
		w.suspectAll(r.Until)
	case *record.Fork:
		w.yieldPauses(r.Time, yield)
		w.threads[r.TID] = r.PID
	case *record.Comm:
		w.yieldPauses(r.Time, yield)
		w.threads[r.TID] = r.PID
	case *record.Exit:
		w.yieldPauses(r.Time, yield)
		delete(w.threads, r.TID)
		delete(w.unlooked, r.TID)
	}
}

// suspectAll marks every thread for a look. It follows a time without records, in which any may have blocked.
func (w *sleeperPoller) suspectAll(since uint64) {
	for tid := range w.threads {
		w.unlooked[tid] = since
	}
}

// limit shortens a poll to the next look. Switch records do not wake us.
func (w *sleeperPoller) limit(wait time.Duration) time.Duration {
	if w == nil {
		return wait
	}
	return min(wait, max(time.Until(w.nextLook), 0))
}

// lookIfDue yields the sleepers that it finds. drain must yield all that the rings hold.
func (w *sleeperPoller) lookIfDue(drain func() error, yield func(record.Record)) error {
	if w == nil || time.Now().Before(w.nextLook) {
		return nil
	}
	// A pause must follow the records before it, so its time is taken before the rings are read.
	catchUp := func() error {
		now := w.clock.now()
		defer w.yieldPauses(now, yield)
		return drain()
	}
	if err := catchUp(); err != nil {
		return err
	}
	began := time.Now()
	looks := w.look()
	w.nextLook = time.Now().Add(max(w.interval, restPerLook*min(time.Since(began), w.interval)))
	if err := catchUp(); err != nil {
		return err
	}
	for i := range looks {
		tid := looks[i].Sample.TID
		if w.unlooked[tid] == looks[i].since {
			delete(w.unlooked, tid)
			yield(&looks[i].Sleeper)
		}
	}
	return nil
}

// look reads threads that may be blocked, and returns those that are.
func (w *sleeperPoller) look() []look {
	if w.paused {
		return nil
	}
	now, tried, found := w.clock.now(), 0, 0
	for tid, since := range w.unlooked {
		if since+w.leastAge > now {
			continue
		}
		tried++
		if tried > mostLooksAtOnce {
			break
		}
		if found == len(w.looks) {
			w.looks = append(w.looks, look{})
		}
		l := &w.looks[found]
		l.since, l.Sample.Attr, l.Sample.Time = since, w.attr, now
		if w.reader.read(w.threads[tid], tid, &l.Sleeper) {
			found++
		} else {
			delete(w.unlooked, tid)
		}
	}
	return w.looks[:found]
}
