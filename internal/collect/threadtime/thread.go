package threadtime

import (
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

// longestTick is the scheduler's tick at the lowest CONFIG_HZ.
const longestTick = int64(10 * time.Millisecond)

// A state is what a thread is doing, as far as the records tell.
type state uint8

const (
	unseen   state = iota // no switch record tells
	running               // on a CPU
	runnable              // new or preempted
	asleep                // or woken, and waiting for a CPU
	woken                 // asleep by the records, but /proc has since shown it waiting for a CPU
	ended
)

// A thread sums the time of one thread.
type thread struct {
	ThreadID
	name  string
	state state
	since uint64 // when total was last brought up to date
	stale bool   // it has switched since /proc was last read

	total    spent // since we first saw it
	counted  spent // the part of total that is in measured, or was left out of it
	measured spent // in this interval
	// base is what the kernel's counters held before we first saw it.
	base    spent
	hasBase bool

	// No record marks a wake-up, so a sleep may end in a wait for a CPU that only schedstat shows.
	// doubt bounds those waits since the last reading, taking each for as long as longestWait.
	doubt, longestWait int64
}

// spent divides a stretch of a thread's life. For the time that the parts leave over, it was blocked.
type spent struct {
	life, onCPU, cpuWait, unknown int64
	// stolen is the part of onCPU for which a hypervisor held the CPU.
	stolen int64
	// Two measures of how onCPU divides: by the scheduler's ticks, and by the clock's samples.
	charged, sampled userAndKernel
}

type userAndKernel struct{ user, kernel int64 }

func (m userAndKernel) sum() int64 { return m.user + m.kernel }

// add adds other, or with a sign of -1 takes it away.
func (s *spent) add(other spent, sign int64) {
	s.life += sign * other.life
	s.onCPU += sign * other.onCPU
	s.cpuWait += sign * other.cpuWait
	s.unknown += sign * other.unknown
	s.stolen += sign * other.stolen
	s.charged = userAndKernel{s.charged.user + sign*other.charged.user, s.charged.kernel + sign*other.charged.kernel}
	s.sampled = userAndKernel{s.sampled.user + sign*other.sampled.user, s.sampled.kernel + sign*other.sampled.kernel}
}

func chargedIn(reading procfs.ThreadTimes) userAndKernel {
	return userAndKernel{int64(reading.User), int64(reading.System)}
}

// totalAt returns the total, with the present state lasting until a time.
func (t *thread) totalAt(time uint64) spent {
	total := t.total
	if t.state == ended || time <= t.since {
		return total
	}
	passed := int64(time - t.since)
	total.life += passed
	switch t.state {
	case running:
		total.onCPU += passed
	case runnable, woken:
		total.cpuWait += passed
	case unseen:
		total.unknown += passed
	}
	return total
}

func (t *thread) enter(next state, time uint64) {
	if t.state != ended {
		t.total = t.totalAt(time)
		t.state, t.since = next, max(time, t.since)
	}
}

func (t *thread) end(time uint64)       { t.enter(ended, time) }
func (t *thread) loseSight(time uint64) { t.enter(unseen, time) }

func (t *thread) passedUntil(time uint64) int64 { return int64(time - min(t.since, time)) }

func (t *thread) switched(r *record.Switch) {
	if r.Out != (t.state == running) { // a record is missing
		t.loseSight(t.since)
	}
	t.stale = true
	passed := t.passedUntil(r.Time)
	switch t.state {
	case runnable:
		t.longestWait = max(t.longestWait, passed)
	case woken:
		t.longestWait = max(t.longestWait, passed)
		t.doubt = min(t.doubt, t.longestWait)
	case asleep:
		t.doubt += min(passed, t.longestWait)
	}
	switch {
	case !r.Out:
		t.enter(running, r.Time)
	case r.Preempted:
		t.enter(runnable, r.Time)
	default:
		t.enter(asleep, r.Time)
	}
}

// correct adjusts the total to a reading of /proc. following says that we still get switch records.
func (t *thread) correct(time uint64, reading procfs.ThreadTimes, following bool) {
	if !reading.Known {
		return
	}
	now := chargedIn(reading)
	t.total.charged = userAndKernel{now.user - t.base.charged.user, now.kernel - t.base.charged.kernel}
	switch t.state {
	case woken:
		return // run_delay has no news until that wait is over
	case runnable:
		t.correctWhileQueued(time, reading)
		return
	}
	passed := t.passedUntil(time)
	t.enter(t.state, time)
	if !t.hasBase && t.total.unknown == 0 {
		t.base.onCPU, t.base.cpuWait = int64(reading.OnCPU)-t.total.onCPU, int64(reading.RunDelay)-t.total.cpuWait
	}
	t.hasBase, t.doubt = true, 0
	t.total.cpuWait = int64(reading.RunDelay) - t.base.cpuWait
	// The kernel's sum lags by up to a tick, so the records are better where we have them. But only
	// it leaves out stolen time, and holds the microseconds that each switch takes before its record.
	ran := int64(reading.OnCPU) - t.base.onCPU
	if t.total.unknown > 0 {
		t.total.onCPU, t.total.unknown = ran+t.total.stolen, 0
	} else {
		t.total.onCPU = max(t.total.onCPU, ran-longestTick)
		t.total.stolen = max(t.total.onCPU-ran-longestTick, 0)
	}
	switch {
	case t.state == unseen && following && !reading.Runnable:
		t.state = asleep
	case t.state == asleep && reading.Runnable: // it woke at some time since we last knew it asleep
		t.state, t.doubt = woken, passed
	}
}

// correctWhileQueued takes a reading of a preempted thread. Its run_delay lacks the wait that is
// under way, unless the thread was moved to another CPU's queue, which adds the part until then.
func (t *thread) correctWhileQueued(time uint64, reading procfs.ThreadTimes) {
	if !t.hasBase || t.total.unknown > 0 || t.doubt == 0 {
		return
	}
	unrecorded := max(int64(reading.RunDelay)-t.base.cpuWait-t.total.cpuWait, 0)
	t.doubt = min(unrecorded, t.passedUntil(time))
	t.total.cpuWait += unrecorded - t.doubt
}

// measureUntil adds to the interval what has passed since the last call, or since skipUntil.
func (t *thread) measureUntil(time uint64) {
	t.measured.add(t.counted, -1)
	t.counted = t.totalAt(time)
	t.measured.add(t.counted, 1)
}

// skipUntil leaves out of the interval what has passed since measureUntil.
func (t *thread) skipUntil(time uint64) { t.counted = t.totalAt(time) }
