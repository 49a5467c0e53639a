package waits

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	pid = 100
	ms  = 1_000_000
)

// A cell is what a testBook makes a row of.
type cell struct {
	tid   int32
	state State
	step  uint64
	idle  bool
}

type testBook struct {
	step  uint64 // of its timeline, or 0
	cells []cell
	sums  map[cell]uint64
}

func newTest(step uint64) (*Pairer, *testBook) {
	book := &testBook{step: step, sums: map[cell]uint64{}}
	return NewPairer(book), book
}

func (b *testBook) Row(w *Wait, at uint64) (Row, uint64) {
	c, until := cell{tid: w.TID, state: w.State}, uint64(math.MaxUint64)
	if b.step > 0 {
		c.step = at / b.step
		until = (c.step + 1) * b.step
	}
	b.cells = append(b.cells, c)
	return Row(len(b.cells) - 1), until
}

func (b *testBook) IdleRow(row Row) Row {
	c := b.cells[row]
	c.idle = true
	b.cells = append(b.cells, c)
	return Row(len(b.cells) - 1)
}

func (b *testBook) Add(row Row, amount Amount) { b.sums[b.cells[row]] += amount.Nanoseconds }

func (b *testBook) expect(t *testing.T, want map[cell]uint64) {
	t.Helper()
	for c, got := range b.sums {
		if _, ok := want[c]; !ok {
			t.Errorf("%+v has %d ns, want none", c, got)
		}
	}
	for c := range want {
		if b.sums[c] != want[c] {
			t.Errorf("%+v has %d ns, want %d", c, b.sums[c], want[c])
		}
	}
}

func out(tid int32, time uint64) *record.Switch {
	return &record.Switch{PID: pid, TID: tid, Time: time, Out: true}
}
func in(tid int32, time uint64) *record.Switch { return &record.Switch{PID: pid, TID: tid, Time: time} }
func exit(tid int32, time uint64) *record.Exit { return &record.Exit{PID: pid, TID: tid, Time: time} }

func asleep(tid int32, time uint64, awaits record.Awaited) *record.Sleeper {
	return &record.Sleeper{Sample: record.Sample{PID: pid, TID: tid, Time: time}, Awaits: awaits}
}

func feed(p *Pairer, records ...record.Record) {
	for _, r := range records {
		if sleeper, ok := r.(*record.Sleeper); ok {
			p.AddSleeper(sleeper, unwind.Stack{}, nil)
		} else {
			p.Add(r)
		}
	}
}

func TestEachWaitCountsByItsLength(t *testing.T) {
	p, book := newTest(0)
	feed(p, &record.Comm{PID: pid, TID: pid, Time: 1, Exec: true},
		out(pid, 10), in(pid, 30),
		&record.Switch{PID: pid, TID: pid, Time: 40, Out: true, Preempted: true}, in(pid, 47),
		&record.Fork{PID: pid, TID: 101, Time: 50}, in(101, 53), exit(101, 60),
		out(pid, 900))
	p.Close(1000)
	book.expect(t, map[cell]uint64{{tid: pid, state: Blocked}: 20 + 100, {tid: pid, state: Preempted}: 7, {tid: 101, state: Preempted}: 3})
}

func TestWaitsInProgressAtTheStart(t *testing.T) {
	p, book := newTest(0)
	feed(p, &record.Pause{})
	for tid := range int32(4) {
		feed(p, &record.Comm{PID: pid, TID: pid + tid, Time: 5})
	}
	// The first runs throughout, the second at first, the third wakes, and the last never does.
	feed(p, &record.Pause{Time: 100, Resumed: true}, asleep(103, 110, record.AwaitsLock), out(101, 150), in(101, 151), in(102, 170))
	p.Close(200)
	book.expect(t, map[cell]uint64{{tid: 101, state: Blocked}: 1, {tid: 102}: 70, {tid: 103, state: Blocked}: 100})
}

func TestAWaitIsSplitOverStepsCutsAndPauses(t *testing.T) {
	p, book := newTest(100)
	feed(p, out(pid, 50))
	p.Close(120)
	book.expect(t, map[cell]uint64{{pid, Blocked, 0, false}: 50, {pid, Blocked, 1, false}: 20})
	clear(book.sums)
	feed(p, &record.Pause{Time: 210}, &record.Pause{Time: 480, Resumed: true}, in(pid, 490))
	p.Close(500)
	book.expect(t, map[cell]uint64{{pid, Blocked, 1, false}: 80, {pid, Blocked, 2, false}: 10, {pid, Unknown, 4, false}: 10})
}

// Threads switch at random, and some records inside the overflows are dropped. A
// timeline of single nanoseconds then shows each moment that the pairer counts.
func TestALostRecordNeverMakesUpAWait(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const threads, end = 3, 80
		p, book := newTest(1)
		var off [threads]bool
		var wasOff [end][threads]bool
		var until uint64
		lossless := rapid.Bool().Draw(t, "lossless")
		for tid := range int32(threads) {
			p.Add(&record.Comm{PID: pid, TID: pid + tid, Time: 1})
		}
		for now := uint64(1); now < end; now++ {
			if !lossless && rapid.IntRange(0, 12).Draw(t, "overflow") == 0 {
				overflow := &record.RingFull{Time: now, Until: now + rapid.Uint64Range(1, 15).Draw(t, "length")}
				p.Add(overflow)
				until = max(until, overflow.Until)
			}
			i := rapid.Int32Range(0, threads-1).Draw(t, "thread")
			off[i] = !off[i]
			if now >= until || rapid.Bool().Draw(t, "kept") {
				p.Add(&record.Switch{PID: pid, TID: pid + i, Time: now, Out: off[i]})
			}
			wasOff[now] = off
		}
		p.Close(end)
		var counted [end][threads]bool
		for c, length := range book.sums {
			if length != 1 || !wasOff[c.step][c.tid-pid] {
				t.Fatalf("%+v has %d ns, and the threads off the CPU were %v", c, length, wasOff[c.step])
			}
			counted[c.step][c.tid-pid] = true
		}
		if lossless && counted != wasOff {
			t.Fatalf("counted %v, want %v", counted, wasOff)
		}
	})
}

func TestWhichThreadsAreIdle(t *testing.T) {
	const worker = 101
	mainSleeps := []record.Record{out(pid, 1*ms), asleep(pid, 10*ms, record.AwaitsOther), in(pid, 1000*ms)}
	waits := func(awaits record.Awaited) []record.Record {
		return []record.Record{out(worker, 1*ms), asleep(worker, 10*ms, awaits)}
	}
	joining := asleep(pid, 20*ms, record.AwaitsPeer)
	joining.Expects = worker
	mainJoins := []record.Record{out(pid, 11*ms), joining}
	for _, c := range []struct {
		name    string
		records [][]record.Record
		idle    int32 // or 0
	}{
		{"a worker without a job", [][]record.Record{waits(record.AwaitsPeer), mainSleeps, {in(worker, 1001*ms), exit(worker, 1002*ms)}}, worker},
		{"a worker with a job", [][]record.Record{waits(record.AwaitsPeer), mainSleeps, {in(worker, 1001*ms), exit(worker, 1100*ms)}}, 0},
		{"a read that never ends", [][]record.Record{waits(record.AwaitsOther), mainSleeps}, worker},
		{"a read that the exit ends", [][]record.Record{waits(record.AwaitsOther), mainSleeps, {exit(pid, 1001*ms), in(worker, 1002*ms), exit(worker, 1003*ms)}}, worker},
		{"a main thread that joins a reader", [][]record.Record{waits(record.AwaitsOther), {
			out(pid, 11*ms), asleep(pid, 20*ms, record.AwaitsPeer), in(worker, 1000*ms), exit(worker, 1001*ms), in(pid, 1002*ms), exit(pid, 1003*ms),
		}}, pid},
		{"a worker with a time limit", [][]record.Record{waits(record.AwaitsPeerOrTime), mainSleeps, {in(worker, 1001*ms), exit(worker, 1002*ms)}}, worker},
		{"a main thread that joins it", [][]record.Record{waits(record.AwaitsPeerOrTime), mainJoins, {
			in(worker, 1000*ms), exit(worker, 1001*ms), in(pid, 1002*ms), exit(pid, 1003*ms),
		}}, pid},
		{"a main thread that joins a reader that hangs", [][]record.Record{waits(record.AwaitsOther), mainJoins}, pid},
		{"a deadlock", [][]record.Record{waits(record.AwaitsLock), mainSleeps}, 0},
		{"nothing else waits", [][]record.Record{waits(record.AwaitsPeer)}, 0},
		{"a main thread that hangs", [][]record.Record{{out(pid, 1*ms), asleep(pid, 10*ms, record.AwaitsOther)}, waits(record.AwaitsPeer)}, worker},
	} {
		p, book := newTest(0)
		feed(p, &record.Comm{PID: pid, TID: pid, Time: 1, Exec: true}, &record.Comm{PID: pid, TID: worker, Time: 1})
		for _, records := range c.records {
			feed(p, records...)
		}
		totals := p.Close(1100 * ms)
		for got := range book.sums {
			if got.idle != (got.tid == c.idle) {
				t.Errorf("%s: %+v, want only thread %d idle", c.name, got, c.idle)
			}
		}
		if (totals.IdleThreads == 1) != (c.idle != 0) {
			t.Errorf("%s: %d idle threads", c.name, totals.IdleThreads)
		}
	}
}

func TestShortWaitsKeepTheirRowsInAnIdleThread(t *testing.T) {
	const worker = 101
	for _, c := range []struct{ short, idle, shown uint64 }{{100 * ms, 900 * ms, 100 * ms}, {300 * ms, 0, 1000 * ms}} {
		p, book := newTest(0)
		feed(p, &record.Comm{PID: pid, TID: pid, Time: 1, Exec: true}, &record.Comm{PID: pid, TID: worker, Time: 1},
			out(pid, 1*ms), out(worker, 1*ms), asleep(pid, 10*ms, record.AwaitsOther),
			in(worker, 1*ms+c.short), out(worker, 1*ms+c.short), asleep(worker, 500*ms, record.AwaitsPeerOrTime))
		p.Close(1001 * ms)
		idle, shown := book.sums[cell{tid: worker, state: Blocked, idle: true}], book.sums[cell{tid: worker, state: Blocked}]
		if idle != c.idle || shown != c.shown {
			t.Errorf("%d ns are idle and %d shown, want %+v", idle, shown, c)
		}
	}
}
