package waits

import (
	"maps"
	"slices"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// Sixteen workers that never get a job wait sixteen times as long as the program
// runs, and nobody waits for them. This file sets their waits apart. That can only
// be decided at a thread's end, so its long waits are held back until then.
//
// A thread is idle if it spent nearly all of its time waiting for other threads to
// wake it, or in a wait that never ended. Locks, and the sleeps and reads that did
// end, are what the user looks for, so they make a thread busy. Waits that were too
// short for a look keep their rows in any case, so an idle thread may have more of them.

const (
	// An idle thread was quiet for this many times as long as it was busy.
	quietRatio = 50
	// The same beside its short waits, which on a busy machine are mostly the way back onto a CPU.
	shortWaitRatio = 4
	// Idle threads are only set apart where they would bury something: where the others
	// were blocked for at least this part of the longest idle thread's time.
	worthShowing = 0.01
	// exitGrace bounds how long before the main thread's end its exit(3) wakes the other threads.
	exitGrace = uint64(50 * time.Millisecond)
)

// sleep is what /proc told of a thread's current wait.
type sleep uint8

const (
	notSeen sleep = iota // as for all short waits
	forPeer
	forPeerOrTime
	forLock // never idle: if it does not end, it is a deadlock
	forOther
)

var sleepOf = map[record.Awaited]sleep{
	record.AwaitsOther: forOther, record.AwaitsLock: forLock, record.AwaitsPeer: forPeer, record.AwaitsPeerOrTime: forPeerOrTime,
}

// activity is what a thread has done since the last Close. Times are nanoseconds.
type activity struct {
	leader *thread // the main thread of its process, or nil
	sleep  sleep
	joins  uint32 // the id of the thread whose end it waits for, if one has this id

	busy     uint64 // on the CPU, or seen in waits other than for a peer
	forPeers uint64
	short    uint64 // in waits that no look saw
	lastLong uint64 // the part of busy that is its latest wait, if that was long
	held     amounts

	woke, ended uint64 // when it last returned from being blocked, and when it exited
}

// setsPace reports whether the program as a whole waits when this thread does. That is the main thread,
// and one that it is joining: Java, for one, runs its main method there.
func (t *thread) setsPace() bool {
	main := t.leader
	return t.wait.TID == t.wait.PID || main != nil && main.sleep == forPeer && main.joins == uint32(t.wait.TID)
}

// note takes a wait's length, and reports whether the wait is to be held back.
func (t *thread) note(length uint64) (held bool) {
	if t.wait.State == Preempted { // says nothing about the thread
		return false
	}
	t.lastLong = 0
	switch {
	case t.sleep == notSeen:
		t.short += length
	case t.sleep == forLock:
		t.busy += length
	case t.sleep == forPeer, t.sleep == forPeerOrTime && !t.setsPace():
		t.forPeers += length
	default:
		t.busy, t.lastLong = t.busy+length, length
	}
	return t.sleep != notSeen
}

// neverWoke reports whether the thread's last wait goes on, or was ended by the exit of its process.
func (t *thread) neverWoke() bool {
	main := t.leader
	switch {
	case t.setsPace():
		return false
	case t.ended == 0:
		return t.where == offCPU
	}
	// Had the main thread waited for this one, it would have woken after it.
	return main != nil && main.ended != 0 && t.woke > main.woke && t.woke+exitGrace > main.ended
}

// quietTime returns how long an idle thread waited, and 0 for any other.
func (t *thread) quietTime() uint64 {
	quiet, busy := t.forPeers, t.busy
	if t.neverWoke() {
		quiet, busy = quiet+t.lastLong, busy-t.lastLong
	}
	if quiet < busy*quietRatio || quiet < t.short*shortWaitRatio {
		return 0
	}
	return quiet
}

type amounts map[Row]Amount

func (a *amounts) add(row Row, more Amount) {
	if *a == nil {
		*a = amounts{}
	}
	sum := (*a)[row]
	(*a)[row] = Amount{sum.Waits + more.Waits, sum.Nanoseconds + more.Nanoseconds}
}

// idleThreads gathers the threads that were found idle since the last Close.
type idleThreads struct {
	// undecided are threads that have just ended, oldest first. Their process may be about to.
	undecided []*thread
	held      amounts
	count     int
	longest   uint64 // the longest quiet time
	blocked   uint64 // of all threads
}

// retire takes a thread that has ended.
func (i *idleThreads) retire(sink Sink, t *thread, now uint64) {
	t.ended = now
	for len(i.undecided) > 0 && i.undecided[0].ended+exitGrace < now {
		i.decide(sink, i.undecided[0])
		i.undecided = i.undecided[1:]
	}
	if t.held != nil {
		i.undecided = append(i.undecided, t)
	}
}

// decide takes what a thread holds back.
func (i *idleThreads) decide(sink Sink, t *thread) {
	quiet := t.quietTime()
	for row, amount := range t.held {
		if quiet > 0 {
			i.held.add(row, amount)
		} else {
			sink.Add(row, amount)
		}
	}
	if quiet > 0 {
		i.count, i.longest = i.count+1, max(i.longest, quiet)
	}
	t.busy, t.forPeers, t.short, t.lastLong, t.held = 0, 0, 0, 0, nil
}

// close adds all that is held back to the sink, and returns how many threads it set apart.
func (i *idleThreads) close(sink Sink, alive map[int32]*thread) int {
	for _, t := range slices.AppendSeq(i.undecided, maps.Values(alive)) {
		i.decide(sink, t)
	}
	others := i.blocked
	for _, amount := range i.held {
		others -= amount.Nanoseconds
	}
	count := i.count
	if float64(others) < worthShowing*float64(i.longest) {
		count = 0
	}
	for _, row := range slices.Sorted(maps.Keys(i.held)) {
		amount := i.held[row]
		if count > 0 {
			row = sink.IdleRow(row)
		}
		sink.Add(row, amount)
	}
	*i = idleThreads{}
	return count
}
