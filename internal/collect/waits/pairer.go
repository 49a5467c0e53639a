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

// A Row is the sink's number for a stack with its labels.
type Row int32

// A Sink sums waits. Its rows are valid until the pairer's next Close.
type Sink interface {
	// Row returns the row of a wait at one moment, and the time at which another row takes over.
	Row(w *Wait, at uint64) (row Row, until uint64)
	// IdleRow returns the row that stands for another in a thread that only sat idle.
	IdleRow(row Row) Row
	Add(row Row, amount Amount)
}

// An Amount is a number of waits, and their length. A wait counts in the first of its rows.
type Amount struct{ Waits, Nanoseconds uint64 }

// A Pairer follows each thread on and off the CPU. It takes records in time order.
type Pairer struct {
	sink    Sink
	threads map[int32]*thread
	idle    idleThreads

	paused bool
	// blindUntil is the time from which no record is missing.
	blindUntil uint64
	latest     uint64
	totals     Totals
}

// Totals are what a pairer knows beside its rows.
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

// NewPairer returns a pairer that adds to a sink.
func NewPairer(sink Sink) *Pairer {
	return &Pairer{sink: sink, threads: map[int32]*thread{}}
}

// Add takes a record other than a sample or a sleeper.
func (p *Pairer) Add(r record.Record) {
	switch r := r.(type) {
	case *record.Switch:
		p.addSwitch(r)
	case *record.Fork:
		p.addFork(r)
	case *record.Comm:
		p.addComm(r)
	case *record.Exit:
		p.addExit(r)
	case *record.RingFull:
		p.addRingFull(r)
	case *record.Pause:
		p.addPause(r)
	}
}

func (p *Pairer) isBlind(time uint64) bool { return p.paused || time < p.blindUntil }

// addThread starts to follow a thread, in place of any that had its id.
func (p *Pairer) addThread(pid, tid int32, since uint64) *thread {
	if old := p.threads[tid]; old != nil {
		p.idle.retire(p.sink, old, since)
	}
	t := &thread{wait: Wait{PID: pid, TID: tid, CPU: -1}, since: max(since, p.blindUntil)}
	p.threads[tid] = t
	t.leader = p.threads[pid]
	return t
}

// thread returns a thread. Of one that no record has announced, nothing is known before now.
func (p *Pairer) thread(pid, tid int32, now uint64) *thread {
	if t := p.threads[tid]; t != nil && t.wait.PID == pid {
		return t
	}
	return p.addThread(pid, tid, now)
}

// addFork begins a new thread's wait for its first turn on a CPU.
func (p *Pairer) addFork(r *record.Fork) {
	if r.Time == 0 { // perf synthesized it, for a thread that was there before it
		return
	}
	t := p.addThread(r.PID, r.TID, r.Time)
	if !p.isBlind(r.Time) {
		t.where, t.wait.State = offCPU, Preempted
	}
}

// addComm learns of the threads that were there when the recording began.
func (p *Pairer) addComm(r *record.Comm) {
	if r.Time == 0 { // read from /proc, at a time that is not known
		return
	}
	t := p.thread(r.PID, r.TID, r.Time)
	if r.Exec && t.where != onCPU && !p.isBlind(r.Time) {
		t.where, t.since = onCPU, r.Time
	}
}

func (p *Pairer) addExit(r *record.Exit) {
	t := p.threads[r.TID]
	if t == nil {
		return
	}
	if t.where == onCPU {
		t.busy += t.advance(r.Time)
	}
	delete(p.threads, r.TID)
	p.idle.retire(p.sink, t, r.Time)
}

// AddSample takes the stack at which a thread is about to leave its CPU. One switch may have two samples.
func (p *Pairer) AddSample(s *record.Sample, stack unwind.Stack, space *addrspace.Space) {
	if p.isBlind(s.Time) {
		return
	}
	t := p.thread(s.PID, s.TID, s.Time)
	if t.sampled && !isBetter(stack, t.wait.Stack) {
		return
	}
	t.wait.Stack.Keep(stack)
	t.wait.Space, t.wait.CPU, t.sampled = space, s.CPU, true
}

func (p *Pairer) addSwitch(r *record.Switch) {
	p.latest = max(p.latest, r.Time)
	if p.isBlind(r.Time) {
		return
	}
	t := p.thread(r.PID, r.TID, r.Time)
	if !r.Out {
		p.wake(t, r.Time)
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
func (p *Pairer) wake(t *thread, now uint64) {
	if t.where != onCPU {
		p.charge(t, now)
		if t.wait.State != Preempted {
			t.woke = now
		}
	}
	t.advance(now)
	t.where, t.sampled, t.sleep = onCPU, false, notSeen
}

// AddSleeper takes what /proc showed of a thread, with its stack if there is one.
func (p *Pairer) AddSleeper(r *record.Sleeper, stack unwind.Stack, space *addrspace.Space) {
	s := &r.Sample
	if p.isBlind(s.Time) {
		return
	}
	t := p.thread(s.PID, s.TID, s.Time)
	if t.where == onCPU {
		return
	}
	t.where, t.wait.State, t.sleep, t.joins = offCPU, Blocked, sleepOf[r.Awaits], r.Expects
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

func (p *Pairer) addRingFull(r *record.RingFull) {
	if p.paused || r.Until <= p.blindUntil {
		return
	}
	p.totals.Blind += r.Until - min(max(r.Time, p.blindUntil), r.Until)
	if r.Time >= p.blindUntil { // else every thread is unseen already
		p.chargeAll(r.Time)
	}
	p.restart(r.Until, true)
}

func (p *Pairer) addPause(r *record.Pause) {
	switch {
	case r.Resumed && p.paused:
		p.restart(max(r.Time, p.blindUntil), false)
	case !r.Resumed && !p.paused:
		p.chargeAll(r.Time)
	}
	p.paused = !r.Resumed
}

// restart forgets where the threads are. The records are complete again from a time on.
func (p *Pairer) restart(from uint64, lost bool) {
	p.blindUntil = from
	for _, t := range p.threads {
		t.advance(from)
		t.forgetStack()
		t.where, t.sampled, t.sleep = unseen, false, notSeen
		t.wait.State, t.wait.Lost = Unknown, lost
	}
}

// chargeAll accounts for every thread up to now. Its waits go on.
func (p *Pairer) chargeAll(now uint64) {
	for _, t := range p.threads {
		switch t.where {
		case offCPU:
			p.charge(t, now)
		case onCPU:
			t.busy += t.advance(now)
		}
	}
}

// charge adds the part of a thread's wait that has passed.
func (p *Pairer) charge(t *thread, now uint64) {
	from := t.since
	length := t.advance(now)
	if length == 0 {
		return
	}
	held := t.note(length)
	if t.wait.State == Blocked {
		p.idle.blocked += length
	}
	for waits := uint64(1); from < now; waits = 0 {
		row, until := p.sink.Row(&t.wait, from)
		amount := Amount{waits, min(until, now) - from}
		if held {
			t.held.add(row, amount)
		} else {
			p.sink.Add(row, amount)
		}
		from = until
	}
}

// Close adds the waits up to now, and is done with the sink's rows. A recording may go
// on after it. Where the time is not known, pass 0 for that of the latest switch.
func (p *Pairer) Close(now uint64) Totals {
	if now == 0 {
		now = p.latest
	}
	if !p.paused {
		p.chargeAll(now)
	}
	for _, t := range p.threads {
		t.advance(now)
	}
	totals := p.totals
	totals.IdleThreads = p.idle.close(p.sink, p.threads)
	p.totals = Totals{}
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
