package threadtime

import (
	"slices"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

// The times in these tests are small numbers, so that the sums can be done by hand.

var worker = ThreadID{PID: 1, TID: 2}

func in(tr *Tracker, time uint64)    { tr.Add(&record.Switch{Time: time, TID: 2}) }
func sleep(tr *Tracker, time uint64) { tr.Add(&record.Switch{Time: time, TID: 2, Out: true}) }
func preempt(tr *Tracker, time uint64) {
	tr.Add(&record.Switch{Time: time, TID: 2, Out: true, Preempted: true})
}

func reading(onCPU, runDelay time.Duration) procfs.ThreadTimes {
	return procfs.ThreadTimes{Known: true, OnCPU: onCPU, RunDelay: runDelay}
}

func queued(onCPU, runDelay time.Duration) procfs.ThreadTimes {
	return procfs.ThreadTimes{Known: true, Runnable: true, OnCPU: onCPU, RunDelay: runDelay}
}

func TestOneThread(t *testing.T) {
	// The thread is born at 100, gets a CPU at 110, and ends at 200.
	for name, c := range map[string]struct {
		life    func(*Tracker)
		cpuTime time.Duration
		want    Times
	}{
		"by records, which leave the end of a sleep in doubt": {
			life: func(tr *Tracker) { preempt(tr, 120); in(tr, 135); sleep(tr, 140); in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 25, CPUWait: 25, Blocked: 35, Unknown: 15},
		},
		"a reading that is taken before its records are read adds the delay after a wake-up": {
			life: func(tr *Tracker) { tr.Correct(worker, 195, reading(15, 30)); sleep(tr, 120); in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 20, CPUWait: 30, Blocked: 50},
		},
		"a reading does not count a wait that is under way twice": {
			life: func(tr *Tracker) { preempt(tr, 120); tr.Correct(worker, 150, reading(10, 25)); in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 20, CPUWait: 80},
		},
		"a sleeper that a reading finds runnable waits for a CPU from then on": {
			life: func(tr *Tracker) {
				tr.Correct(worker, 130, reading(10, 10))
				tr.Correct(worker, 135, queued(10, 10))
				tr.Correct(worker, 160, queued(10, 10))
				sleep(tr, 120)
				in(tr, 190)
			},
			want: Times{Lifetime: 100, OnCPU: 20, CPUWait: 65, Blocked: 10, Unknown: 5},
		},
		"a reading late in a sleep leaves no more of it in doubt than the longest wait": {
			life: func(tr *Tracker) { tr.Correct(worker, 185, queued(10, 10)); sleep(tr, 120); in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 20, CPUWait: 15, Blocked: 55, Unknown: 10},
		},
		"a reading of a preempted thread adds the delay after an earlier wake-up, but for what may be of this wait": {
			life: func(tr *Tracker) {
				tr.Correct(worker, 172, queued(20, 40))
				sleep(tr, 120)
				in(tr, 160)
				preempt(tr, 170)
				in(tr, 190)
			},
			want: Times{Lifetime: 100, OnCPU: 30, CPUWait: 58, Blocked: 10, Unknown: 2},
		},
		"a lost record makes up nothing": {
			life: func(tr *Tracker) { sleep(tr, 120); tr.Add(&record.Lost{Records: 2}); in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 20, CPUWait: 10, Unknown: 70},
		},
		"nor does one whose loss is not announced": {
			life: func(tr *Tracker) { in(tr, 190) },
			want: Times{Lifetime: 100, OnCPU: 10, CPUWait: 10, Unknown: 80},
		},
		"by readings, and the events tell the CPU time after the last": {
			life:    func(tr *Tracker) { tr.EndSwitches(120); tr.Correct(worker, 180, reading(40, 15)) },
			cpuTime: 45,
			want:    Times{Lifetime: 100, OnCPU: 45, CPUWait: 15, Blocked: 25, Unknown: 15},
		},
		"a pause is left out": {
			life: func(tr *Tracker) { tr.Measure(false, 115); tr.Measure(true, 160); sleep(tr, 120); in(tr, 190) },
			want: Times{Lifetime: 55, OnCPU: 15, CPUWait: 10, Blocked: 20, Unknown: 10},
		},
		"so is an earlier period": {
			life: func(tr *Tracker) { sleep(tr, 120); tr.Cut(150, 10); in(tr, 190) },
			want: Times{Lifetime: 50, OnCPU: 10, Blocked: 30, Unknown: 10},
		},
		"samples tell the kernel's share": {
			life: func(tr *Tracker) {
				for _, mode := range slices.Repeat([]record.Mode{record.ModeUser, record.ModeKernel, record.ModeUser}, 3) {
					tr.Add(&record.Sample{TID: 2, Mode: mode, Period: 10})
				}
			},
			want: Times{Lifetime: 100, OnCPU: 90, CPUWait: 10, Kernel: 30, HasKernel: true},
		},
		"one sample does not": {
			life: func(tr *Tracker) { tr.Add(&record.Sample{TID: 2, Mode: record.ModeUser, Period: 60}) },
			want: Times{Lifetime: 100, OnCPU: 90, CPUWait: 10},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := New(Options{Switches: true, ClockSeesKernel: true})
			tr.Add(&record.Fork{Time: 100, PID: 1, TID: 2})
			in(tr, 110)
			c.life(tr)
			tr.Add(&record.Exit{Time: 200, PID: 1, TID: 2})
			if got := tr.Cut(300, c.cpuTime); got.Total != c.want || got.ThreadCount != 1 {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

// The records have the thread on a CPU for a second, of which the scheduler charged it 700 ms. Up to 10 ms may be a tick's lag.
func TestStolenTimeIsWaitingForACPU(t *testing.T) {
	const ms = 1_000_000
	for machineSteal, want := range map[time.Duration]int64{500 * ms: 290 * ms, 100 * ms: 100 * ms, 0: 0} {
		tr := New(Options{Switches: true, StolenTime: func() time.Duration { return machineSteal }})
		tr.Add(&record.Fork{PID: 1, TID: 2})
		in(tr, 0)
		tr.Correct(worker, 500*ms, reading(400*ms, 0))
		tr.Correct(worker, 1000*ms, reading(700*ms, 0))
		if got := tr.Cut(1000*ms, 1000*ms).Total; got != (Times{Lifetime: 1000 * ms, OnCPU: 1000*ms - want, CPUWait: want}) {
			t.Errorf("with %s stolen from the machine: %+v", machineSteal, got)
		}
	}
}

// The records have 100 ms on a CPU, and the scheduler charged 150 ms. Up to 10 ms may be a tick's lag.
func TestTheCostOfSwitchesIsNotBlockedTime(t *testing.T) {
	const ms = 1_000_000
	tr := New(Options{Switches: true})
	tr.Add(&record.Fork{PID: 1, TID: 2})
	in(tr, 0)
	sleep(tr, 100*ms)
	tr.Correct(worker, 1000*ms, reading(150*ms, 0))
	if got := tr.Cut(1000*ms, 100*ms).Total; got != (Times{Lifetime: 1000 * ms, OnCPU: 140 * ms, Blocked: 860 * ms}) {
		t.Errorf("got %+v", got)
	}
}

// A user-only clock with a period of 10 gave no sample in 100, so at most its last period was user time, and on average half.
func TestAThreadWithoutUserSamplesWasInTheKernel(t *testing.T) {
	tr := New(Options{Switches: true, ClockPeriod: 10})
	tr.Add(&record.Fork{PID: 1, TID: 2})
	in(tr, 0)
	if got := tr.Cut(100, 100).Total; got != (Times{Lifetime: 100, OnCPU: 100, Kernel: 95, HasKernel: true}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnAdoptedThreadCountsFromItsFirstReading(t *testing.T) {
	tr := New(Options{})
	tr.Adopt(worker, 100, reading(5000, 700))
	tr.Correct(worker, 200, reading(5030, 720))
	if got, want := tr.Cut(200, 30).Total, (Times{Lifetime: 100, OnCPU: 30, CPUWait: 20, Blocked: 50}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestExecByAnotherThreadEndsItsOldID(t *testing.T) {
	tr := New(Options{Switches: true, Program: 1})
	tr.Add(&record.Comm{Time: 100, PID: 1, TID: 1, Exec: true})
	tr.Add(&record.Fork{Time: 110, PID: 1, TID: 2})
	tr.Add(&record.Exit{Time: 120, PID: 1, TID: 1})
	tr.Add(&record.Comm{Time: 130, PID: 1, TID: 1, Exec: true})
	if got := tr.Cut(200, 0); got.Total.Lifetime != 20+20+70 || got.ThreadCount != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestEndedThreadsTakeNoMemory(t *testing.T) {
	tr := New(Options{Switches: true})
	for tid := int32(1); tid <= 1000; tid++ {
		tr.Add(&record.Fork{Time: 10_000 * uint64(tid), TID: tid})
		tr.Add(&record.Exit{Time: 10_001 * uint64(tid), TID: tid})
	}
	if held := len(tr.threads) + len(tr.interval.budget.Threads); held > 2*keptThreads {
		t.Errorf("%d threads are held", held)
	}
	got := tr.Cut(1e9, 0)
	if got.ThreadCount != 1000 || got.Total.Lifetime != 1000*1001/2 || got.Threads[0].TID != 1000-keptThreads+1 {
		t.Errorf("%d threads lived %d, and the first kept is %+v", got.ThreadCount, got.Total.Lifetime, got.Threads[0])
	}
}

func TestAllowanceEndsOnlyRapidSwitching(t *testing.T) {
	afforded := func(perSecond uint64) (switches uint64) {
		var a Allowance
		for ; switches < 100_000; switches++ {
			now := switches * 1e9 / perSecond
			if !a.Spend(&record.Switch{Time: now}) || !a.Spend(&record.Switch{Time: now + 1, Out: true}) {
				break
			}
		}
		return switches
	}
	if slow, fast := afforded(5000), afforded(200_000); slow != 100_000 || fast > 2500 {
		t.Errorf("%d switches were afforded at 5,000 a second, and %d at 200,000", slow, fast)
	}
}
