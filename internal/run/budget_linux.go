package run

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/collect/threadtime"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A budgetKeeper works out a run's profile.Budget: how long its threads ran, waited for a CPU and
// were blocked. It feeds a threadtime.Tracker with switch records, as the session's Observer, and
// with readings of /proc. A nil one, for a run without a budget, does nothing.
type budgetKeeper struct {
	proc procfs.FS

	mu        sync.Mutex // pauses and the program's end come from other goroutines
	tracker   *threadtime.Tracker
	allowance threadtime.Allowance
	following bool // the session still reports switches
	began     time.Time
	pause     time.Duration // between readings
	nextPoll  time.Time
}

// newBudgetKeeper returns a keeper whose lock is held until begin. A program may end at once, and Exited must then wait for the tracker.
func newBudgetKeeper(proc procfs.FS) *budgetKeeper {
	k := &budgetKeeper{proc: proc}
	k.mu.Lock()
	return k
}

// begin makes the tracker, once the session has started.
func (k *budgetKeeper) begin(session *sampler.Session, cfg sampler.Config) {
	if k == nil {
		return
	}
	defer k.mu.Unlock()
	attrs := session.Plan().Attrs
	stolenBefore := k.proc.StolenTime()
	opts := threadtime.Options{
		Switches: session.ObservesSwitches(), Paused: cfg.Paused,
		Clock:      slices.IndexFunc(attrs, func(a event.Attr) bool { return a.Clock && a.User }),
		StolenTime: func() time.Duration { return max(k.proc.StolenTime()-stolenBefore, 0) },
	}
	if opts.Clock >= 0 {
		opts.ClockSeesKernel = attrs[opts.Clock].Kernel || attrs[opts.Clock].KernelToCaller
		opts.ClockPeriod = int64(attrs[opts.Clock].Period)
	}
	if cfg.Command != nil {
		opts.Program = int32(cfg.Command.Process.Pid)
	}
	k.tracker, k.following, k.began = threadtime.New(opts), opts.Switches, session.Began()
	for _, id := range cfg.PIDs {
		pid := k.proc.Status(id).PID
		for _, tid := range k.proc.Threads(pid) {
			thread := threadtime.ThreadID{PID: int32(pid), TID: int32(tid)}
			when, reading := k.readThread(thread)
			k.tracker.Adopt(thread, when, reading)
		}
	}
	k.schedulePoll(0)
}

// recordTime reads the clock of the records.
func recordTime() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return uint64(now.Nano())
}

func (k *budgetKeeper) add(r record.Record) {
	_, ofWait := r.(*record.Switch) // these are WAIT's; ours come through Switched
	if k == nil || ofWait {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.allowance.Earn(r)
	k.tracker.Add(r)
}

// Switched takes one PERF_RECORD_SWITCH. It returns false to turn these records off, once the target switches so
// often that they would slow it.
func (k *budgetKeeper) Switched(r *record.Switch) (more bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.tracker.Add(r)
	if !k.allowance.Spend(r) {
		k.tracker.EndSwitches(r.Time)
		k.following, k.nextPoll = false, time.Now()
	}
	return k.following
}

// Exited takes the last reading of the program's main thread.
func (k *budgetKeeper) Exited(pid int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.read(threadtime.ThreadID{PID: int32(pid), TID: int32(pid)})
}

func (k *budgetKeeper) read(ids ...threadtime.ThreadID) {
	for _, id := range ids {
		when, reading := k.readThread(id)
		k.tracker.Correct(id, when, reading)
	}
}

// readThread tries again if we lost the CPU while reading, since the reading is then not of a known time.
func (k *budgetKeeper) readThread(id threadtime.ThreadID) (when uint64, reading procfs.ThreadTimes) {
	const tries, slow = 3, uint64(time.Millisecond)
	for range tries {
		when, reading = recordTime(), k.proc.ThreadTimes(int(id.PID), int(id.TID))
		if recordTime()-when < slow {
			break
		}
	}
	return when, reading
}

func (k *budgetKeeper) untilPoll() time.Duration {
	if k == nil {
		return never
	}
	return time.Until(k.nextPoll)
}

// poll reads /proc if that is due. The rings have just been read.
func (k *budgetKeeper) poll() {
	if k.untilPoll() > 0 {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	const longestInRing = 2 * time.Second
	k.tracker.Advance(recordTime() - uint64(longestInRing)) // an idle target has no records that would advance it
	threads := k.tracker.Threads(false)
	k.read(threads...)
	k.schedulePoll(len(threads))
}

// schedulePoll sets the time of the next reading of /proc. What a thread does after its last reading
// may stay unknown, so the pause is a small part of its age, or of the run's when there are no
// switch records. While they leave next to nothing in doubt, each pause is twice the last instead.
func (k *budgetKeeper) schedulePoll(threads int) {
	const (
		shortest, longest = 10 * time.Millisecond, time.Second
		perThread         = 2 * time.Millisecond // a hundred times what a reading takes
		nextToNothing     = 0.0025               // of a thread's life
	)
	age, inDoubt := k.tracker.YoungestInDoubt(nextToNothing)
	switch {
	case !k.following:
		k.pause = max(time.Since(k.began)/50, 2*shortest)
	case inDoubt:
		k.pause = age / 100
	default:
		k.pause = max(2*k.pause, 2*shortest)
	}
	k.pause = min(max(k.pause, shortest), longest)
	k.nextPoll = time.Now().Add(max(k.pause, time.Duration(threads)*perThread))
}

// measure notes that the events were resumed or paused.
func (k *budgetKeeper) measure(on bool) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.read(k.tracker.Threads(true)...)
	k.tracker.Measure(on, recordTime())
}

// prepareCut takes the readings that end an interval. The rings must be read between it and cut.
func (k *budgetKeeper) prepareCut() {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.read(k.tracker.Threads(true)...)
}

// cut returns the budget since the last cut, in which the events counted cpuTime, or nil if no thread was seen.
func (k *budgetKeeper) cut(cpuTime time.Duration) *profile.Budget {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	tracked := k.tracker.Cut(recordTime(), cpuTime)
	if tracked.ThreadCount == 0 {
		return nil
	}
	budget := &profile.Budget{Times: storedTimes(tracked.Total), ThreadCount: tracked.ThreadCount}
	for _, t := range tracked.Threads {
		budget.Threads = append(budget.Threads, profile.ThreadTimes{PID: int(t.PID), TID: int(t.TID), Name: t.Name, Times: storedTimes(t.Times)})
	}
	return budget
}

func storedTimes(t threadtime.Times) profile.Times {
	stored := profile.Times{Lifetime: t.Lifetime, OnCPU: t.OnCPU, CPUWait: t.CPUWait, Blocked: t.Blocked, Unknown: t.Unknown}
	if t.HasKernel {
		stored.User, stored.Kernel = new(t.OnCPU-t.Kernel), new(t.Kernel)
	}
	return stored
}
