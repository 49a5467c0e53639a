// Package waits pairs the kernel's switch records into the waits of WAIT.
//
// When a thread leaves its CPU, the kernel writes a sample with its stack, if we
// may have that, and then a PERF_RECORD_SWITCH. It writes another when the thread
// returns. Only time for which the records prove that a thread was off the CPU is
// counted: where some may be missing, every wait ends, and begins anew afterwards.
package waits

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/sampler/record"
)

// State says why a thread is off the CPU.
type State uint8

// The states.
const (
	Unknown   State = iota // it left before the records began
	Blocked                // it went to sleep; the wait includes the way back to a CPU
	Preempted              // it could have run
)

// A Wait is one thread's absence from the CPU.
type Wait struct {
	PID, TID int32
	CPU      int32 // the one that it left, or -1
	State    State
	// Stack is where the thread stopped, in Space. It is empty when that is not known.
	Stack unwind.Stack
	Space *addrspace.Space
	// Lost says that the stack is unknown because records were dropped.
	Lost bool
}

// A Row is the book's name for a stack with its labels.
type Row int32

// A Book sums waits. Its rows are valid until the ledger's next Close.
type Book interface {
	// Row returns the row of a wait at one moment, and the time at which another row takes over.
	Row(w *Wait, at uint64) (row Row, until uint64)
	// IdleRow returns the row that stands for another in a thread that only sat idle.
	IdleRow(row Row) Row
	Add(row Row, amount Amount)
}

// An Amount is a number of waits, and their length. A wait counts in the first of its rows.
type Amount struct{ Waits, Nanoseconds uint64 }

// A Ledger follows each thread on and off the CPU. It takes records in time order.
type Ledger struct {
	book    Book
	threads map[int32]*thread
	idle    idleThreads

	paused bool
	// blindUntil is the time from which no record is missing.
	blindUntil uint64
	latest     uint64
	totals     Totals
}

// Totals are what a ledger knows beside its rows.
type Totals struct {
	// Blind is for how many nanoseconds records may have been dropped. No wait covers that time.
	Blind uint64
	// IdleThreads is how many threads had their waits put in idle rows.
	IdleThreads int
}

type position uint8

const (
	unseen position = iota // no record has told since the last blind time
	onCPU
	offCPU
)

type thread struct {
	wait  Wait // the current one, or the next
	where position
	since uint64 // all of its time before this is accounted for
	// sampled says that wait.Stack is of the switch that comes next.
	sampled bool
	activity
}

// NewLedger returns a ledger that adds to a book.
func NewLedger(book Book) *Ledger {
	return &Ledger{book: book, threads: map[int32]*thread{}}
}

// Add takes a record other than a sample or a sleeper.
func (l *Ledger) Add(r record.Record) {
	switch r := r.(type) {
	case *record.Switch:
		l.addSwitch(r)
	case *record.Fork:
		l.addFork(r)
	case *record.Comm:
		l.addComm(r)
	case *record.Exit:
		l.addExit(r)
	case *record.Overflow:
		l.addOverflow(r)
	case *record.Pause:
		l.addPause(r)
	}
}

func (l *Ledger) isBlind(time uint64) bool { return l.paused || time < l.blindUntil }

// addThread starts to follow a thread, in place of any that had its id.
func (l *Ledger) addThread(pid, tid int32, since uint64) *thread {
	if old := l.threads[tid]; old != nil {
		l.idle.retire(l.book, old, since)
	}
	t := &thread{wait: Wait{PID: pid, TID: tid, CPU: -1}, since: max(since, l.blindUntil)}
	l.threads[tid] = t
	t.leader = l.threads[pid]
	return t
}

// thread returns a thread. Of one that no record has announced, nothing is known before now.
func (l *Ledger) thread(pid, tid int32, now uint64) *thread {
	if t := l.threads[tid]; t != nil && t.wait.PID == pid {
		return t
	}
	return l.addThread(pid, tid, now)
}

// addFork begins a new thread's wait for its first turn on a CPU.
func (l *Ledger) addFork(r *record.Fork) {
	if r.Time == 0 { // perf made it up, for a thread that was there before it
		return
	}
	t := l.addThread(r.PID, r.TID, r.Time)
	if !l.isBlind(r.Time) {
		t.where, t.wait.State = offCPU, Preempted
	}
}

// addComm learns of the threads that were there when the recording began.
func (l *Ledger) addComm(r *record.Comm) {
	if r.Time == 0 { // read from /proc, at a time that is not known
		return
	}
	t := l.thread(r.PID, r.TID, r.Time)
	if r.Exec && t.where != onCPU && !l.isBlind(r.Time) {
		t.where, t.since = onCPU, r.Time
	}
}

func (l *Ledger) addExit(r *record.Exit) {
	t := l.threads[r.TID]
	if t == nil {
		return
	}
	if t.where == onCPU {
		t.busy += t.advance(r.Time)
	}
	delete(l.threads, r.TID)
	l.idle.retire(l.book, t, r.Time)
}

// AddSample takes the stack at which a thread is about to leave its CPU. One switch may have two samples.
func (l *Ledger) AddSample(s *record.Sample, stack unwind.Stack, space *addrspace.Space) {
	if l.isBlind(s.Time) {
		return
	}
	t := l.thread(s.PID, s.TID, s.Time)
	if t.sampled && !isBetter(stack, t.wait.Stack) {
		return
	}
	t.wait.Stack.Keep(stack)
	t.wait.Space, t.wait.CPU, t.sampled = space, s.CPU, true
}

func (l *Ledger) addSwitch(r *record.Switch) {
	l.latest = max(l.latest, r.Time)
	if l.isBlind(r.Time) {
		return
	}
	t := l.thread(r.PID, r.TID, r.Time)
	if !r.Out {
		l.wake(t, r.Time)
		return
	}
	t.busy += t.advance(r.Time)
	if !t.sampled {
		t.forgetStack()
	}
	t.where, t.sampled = offCPU, false
	t.wait.State, t.wait.Lost = Blocked, false
	if r.Preempted {
		t.wait.State = Preempted
	}
}

// wake ends a wait. A thread that was unseen has waited ever since the records began.
func (l *Ledger) wake(t *thread, now uint64) {
	if t.where != onCPU {
		l.charge(t, now)
		if t.wait.State != Preempted {
			t.woke = now
		}
	}
	t.advance(now)
	t.where, t.sampled, t.sleep = onCPU, false, notSeen
}

// AddSleeper takes what /proc showed of a thread, with its stack if there is one.
func (l *Ledger) AddSleeper(r *record.Sleeper, stack unwind.Stack, space *addrspace.Space) {
	s := &r.Sample
	if l.isBlind(s.Time) {
		return
	}
	t := l.thread(s.PID, s.TID, s.Time)
	if t.where == onCPU {
		return
	}
	t.where, t.wait.State, t.sleep = offCPU, Blocked, sleepOf(r)
	if isBetter(stack, t.wait.Stack) {
		t.wait.Stack.Keep(stack)
		t.wait.Space = space
	}
}

// isBetter reports whether a second stack of one wait says more than the first.
func isBetter(second, first unwind.Stack) bool {
	switch {
	case first.Len() == 0 || second.Len() == 0:
		return first.Len() == 0
	case first.Whole(), first.Frame(0).InKernel && !second.Frame(0).InKernel: // /proc has no frames of the kernel
		return false
	}
	// The first has a marker among its frames, which a whole one lacks.
	return second.Len() > first.Len() || second.Whole() && second.Len() >= first.Len()-1
}

func (l *Ledger) addOverflow(r *record.Overflow) {
	if l.paused || r.Until <= l.blindUntil {
		return
	}
	l.totals.Blind += r.Until - min(max(r.Time, l.blindUntil), r.Until)
	if r.Time >= l.blindUntil { // else every thread is unseen already
		l.chargeAll(r.Time)
	}
	l.restart(r.Until, true)
}

func (l *Ledger) addPause(r *record.Pause) {
	switch {
	case r.Resumed && l.paused:
		l.restart(max(r.Time, l.blindUntil), false)
	case !r.Resumed && !l.paused:
		l.chargeAll(r.Time)
	}
	l.paused = !r.Resumed
}

// restart forgets where the threads are. The records are complete again from a time on.
func (l *Ledger) restart(from uint64, lost bool) {
	l.blindUntil = from
	for _, t := range l.threads {
		t.advance(from)
		t.forgetStack()
		t.where, t.sampled, t.sleep = unseen, false, notSeen
		t.wait.State, t.wait.Lost = Unknown, lost
	}
}

// chargeAll accounts for every thread up to now. Its waits go on.
func (l *Ledger) chargeAll(now uint64) {
	for _, t := range l.threads {
		switch t.where {
		case offCPU:
			l.charge(t, now)
		case onCPU:
			t.busy += t.advance(now)
		}
	}
}

// charge adds the part of a thread's wait that has passed.
func (l *Ledger) charge(t *thread, now uint64) {
	from := t.since
	length := t.advance(now)
	if length == 0 {
		return
	}
	held := t.note(length)
	if t.wait.State == Blocked {
		l.idle.blocked += length
	}
	for waits := uint64(1); from < now; waits = 0 {
		row, until := l.book.Row(&t.wait, from)
		amount := Amount{waits, min(until, now) - from}
		if held {
			t.held.add(row, amount)
		} else {
			l.book.Add(row, amount)
		}
		from = until
	}
}

// Close adds the waits up to now, and is done with the book's rows. A recording may go
// on after it. Where the time is not known, pass 0 for that of the latest switch.
func (l *Ledger) Close(now uint64) Totals {
	if now == 0 {
		now = l.latest
	}
	if !l.paused {
		l.chargeAll(now)
	}
	for _, t := range l.threads {
		t.advance(now)
	}
	totals := l.totals
	totals.IdleThreads = l.idle.close(l.book, l.threads)
	l.totals = Totals{}
	return totals
}

// advance returns the time that has passed since the thread was last accounted for.
func (t *thread) advance(now uint64) uint64 {
	passed := now - min(now, t.since)
	t.since += passed
	return passed
}

func (t *thread) forgetStack() {
	t.wait.Stack.Keep(unwind.Stack{})
	t.wait.CPU = -1
}
