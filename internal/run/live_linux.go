package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// descendantPoll is how often we look whether a program's descendants have ended too.
const descendantPoll = 50 * time.Millisecond

const never = time.Duration(math.MaxInt64)

// A kernelSource measures the target with one plan.
type kernelSource struct {
	*runner
	plan *event.Plan
}

// A liveRun follows one open session to its end.
type liveRun struct {
	*runner
	session  *sampler.Session
	pauser   *pauser
	budget   *budgetKeeper
	to       sink
	sum      func(record.Record) // hands a record to the sink
	samples  uint64
	tree     *processTree
	unmapped unmappedWatchpoints
	loads    *loadAddresses
	trackErr error    // why the tree gets no records
	command  []string // the program's, or that of the first attached process

	intervalStart time.Time // as scheduled, so that no two intervals share a file name
	deadline      time.Time // zero without --duration
	// The time that the earlier intervals have covered.
	elapsed, cpuTime time.Duration
}

func (s kernelSource) run(ctx context.Context, to sink) (*interval, error) {
	l := &liveRun{runner: s.runner, to: to}
	if err := l.start(ctx, s.plan); err != nil {
		return nil, err
	}
	defer l.session.Close()
	readErr := errors.Join(l.follow(ctx), l.pauser.close(), l.session.Flush(l.add))
	p, err := l.conclude()
	return p, errors.Join(readErr, err)
}

// start opens the events, and starts the program if there is one.
func (l *liveRun) start(ctx context.Context, plan *event.Plan) (err error) {
	proc := procfs.FS{FS: os.DirFS("/proc")}
	cfg := l.Sampler
	cfg.Machine, cfg.Plan = l.Machine, plan
	cfg.Paused, cfg.Pausable = cfg.Paused || l.Delay > 0, l.control != nil
	l.loads = newLoadAddresses()
	cfg.FindSymbol = symbolFinder{proc, l.attaches(), l.loads}.find
	cmd, err := l.newCommand()
	if err != nil {
		return err
	}
	if l.attaches() {
		l.command = proc.Command(cfg.PIDs[0])
	} else {
		l.command, cfg.Command = l.Command, cmd
	}
	if !l.Counting && !l.wholeCPUs() {
		l.budget = newBudgetKeeper(proc)
		cfg.Observer = l.budget
	}
	if err := l.open(ctx, cfg); err != nil {
		return err
	}
	l.budget.begin(l.session, cfg)
	switch {
	case cmd == nil:
		l.relay.TakeInterrupt()
	case l.attaches(): // as in perf's "-p PID sleep 10"
		if l.program, err = l.relay.Start(cmd); err != nil {
			l.session.Close()
			return err
		}
	default:
		l.program = l.relay.Adopt(cmd, l.session.Done())
	}
	l.pauser = newPauser(l.session, l.budget, !cfg.Paused)
	l.tree = newProcessTree(proc)
	if !l.wholeCPUs() && l.trackErr == nil {
		l.unmapped = newUnmappedWatchpoints(plan, proc, cfg.PIDs)
	}
	l.sum = l.to.begin(l.session.Plan())
	l.intervalStart = l.session.Began().Add(l.Delay)
	if l.Duration > 0 {
		l.deadline = l.intervalStart.Add(l.Duration)
	}
	return nil
}

// open starts the session. Counting needs no rings, so it goes on where the
// limits on locked memory or open files leave no room to track the processes.
func (l *liveRun) open(ctx context.Context, cfg sampler.Config) (err error) {
	cfg.Track = l.Counting && !l.wholeCPUs()
	l.session, err = sampler.Start(ctx, cfg)
	_, triedProgram := errors.AsType[*process.StartError](err)
	triedProgram = triedProgram || cfg.Command != nil && cfg.Command.Process != nil
	if err == nil || triedProgram || !cfg.Track {
		return err
	}
	cfg.Track, l.trackErr = false, err
	l.session, err = sampler.Start(ctx, cfg)
	return err
}

func (l *liveRun) add(r record.Record) {
	if _, ok := r.(*record.Sample); ok {
		l.samples++
	} else if !l.wholeCPUs() {
		l.tree.apply(r)
		l.unmapped.apply(r)
		l.loads.apply(r)
	}
	l.budget.add(r)
	if l.sum != nil {
		l.sum(r)
	}
}

// follow reads records until the target ends, the time is up, or a signal ends a run that has no program.
func (l *liveRun) follow(ctx context.Context) error {
	if l.Delay > 0 {
		resume := time.AfterFunc(time.Until(l.intervalStart), func() { _ = l.pauser.set(true) }) // the pauser's close reports a failure
		defer resume.Stop()
	}
	if l.Duration > 0 {
		var cancel func()
		ctx, cancel = context.WithDeadline(ctx, l.deadline)
		defer cancel()
	}
	if l.control != nil {
		defer l.control.serve(l.pauser)()
	}
	l.line.restart()
	defer l.line.clear()

	stop := l.relay.Asked().Done()
	if l.program != nil {
		stop = l.program.Done() // it decides for itself what a signal means
	}
	if err := l.readUntil(ctx, stop, l.session.Done()); err != nil {
		return err
	}
	if l.Duration == 0 || l.wholeCPUs() || !isClosed(l.session.Done()) {
		return nil
	}
	return l.followDescendants(ctx)
}

// followDescendants goes on reading while processes that the target left behind, such as a daemon, still run. They
// may never end, so ctx must have a deadline.
func (l *liveRun) followDescendants(ctx context.Context) error {
	for ctx.Err() == nil && !l.relay.WasAsked() {
		forks, ended := l.tree.forks, len(l.tree.survivors()) == 0
		limit := descendantPoll
		if ended {
			limit = 0 // read once more: one of them may have forked since the rings were read
		}
		step, cancel := context.WithTimeout(ctx, limit)
		err := l.readUntil(step, nil, nil)
		cancel()
		if err != nil || ended && l.tree.forks == forks {
			return err
		}
	}
	return nil
}

// readUntil reads until ctx is done or one of two channels is closed. Either may be nil.
func (l *liveRun) readUntil(ctx context.Context, stop, ended <-chan struct{}) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-stop:
		case <-ended:
		case <-ctx.Done():
		}
		cancel()
	}()
	for last := false; !last; {
		last = ctx.Err() != nil // a Read after the end has every record before it
		step, endStep := context.WithTimeout(ctx, min(l.line.wait(), l.untilNextInterval(), l.budget.untilPoll()))
		err := l.session.Read(step, l.add)
		endStep()
		if err != nil {
			return fmt.Errorf("reading samples: %w", err)
		}
		if ctx.Err() == nil && l.untilNextInterval() <= 0 {
			if err := l.nextInterval(); err != nil {
				return err
			}
		}
		l.budget.poll()
		l.line.show(l.samples, l.pauser.isOn())
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
