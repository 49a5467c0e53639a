package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/run/planning"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// descendantPoll is how often we look whether a program's descendants have ended too.
const descendantPoll = 50 * time.Millisecond

// A live run follows one open session to its end.
type live struct {
	*recorder
	cfg     sampler.Config
	session *sampler.Session
	builder *profile.Builder
	gate    *gate
	proc    procfs.FS
	command []string // ours, or that of the first attached process
	samples uint64
	periods periods
	// The time that the profiles before this one have covered.
	elapsed, cpuTime time.Duration
}

// sample is one pass with the kernel's events.
func (r *recorder) sample(ctx context.Context, plan *event.Plan, keep func(*profile.Profile)) (err error) {
	l := &live{recorder: r, cfg: r.Sampler, command: r.Command, proc: procfs.FS{FS: os.DirFS("/proc")}}
	l.cfg.Machine, l.cfg.Plan = r.Machine, plan
	l.cfg.Paused, l.cfg.Pausable = r.Sampler.Paused || r.Delay > 0, r.control != nil
	if len(r.Command) > 0 {
		l.cfg.Command = process.Command(r.Command)
	} else if len(l.cfg.PIDs) > 0 {
		l.command = l.proc.Command(l.cfg.PIDs[0])
	}
	if l.session, err = sampler.Start(ctx, l.cfg); err != nil {
		return err
	}
	defer l.session.Close()
	l.gate = newGate(l.session, !l.cfg.Paused)
	l.builder = profile.NewBuilder(l.session.Plan(), profile.Options{
		Symbols: r.symbols, Labels: r.Labels, Timeline: r.Timeline, CPUWide: l.wholeCPUs(), Prefetch: true,
	})
	if cmd := l.cfg.Command; cmd != nil {
		defer r.relay.Pass(cmd.Process)()
		defer func() { r.status = cmp.Or(r.status, process.End(cmd, l.session.Done())) }()
	} else {
		defer r.relay.Pass(nil)()
	}
	l.periods.begin(l.session.Began().Add(r.Delay), r.Every, r.Duration)
	readErr := errors.Join(l.follow(ctx), l.gate.close(), l.session.Flush(l.add))
	return errors.Join(readErr, l.conclude(keep))
}

// wholeCPUs reports whether the events belong to CPUs instead of threads.
func (l *live) wholeCPUs() bool {
	return len(l.cfg.PIDs) == 0 && (len(l.cfg.CPUs) > 0 || l.cfg.AllCPUs || l.cfg.Cgroup != "")
}

func (l *live) add(r record.Record) {
	if _, ok := r.(*record.Sample); ok {
		l.samples++
	}
	l.builder.Add(r)
}

// follow reads records until the target ends, the time is up, or a signal ends an attached run.
func (l *live) follow(ctx context.Context) error {
	if l.Delay > 0 {
		defer time.AfterFunc(time.Until(l.periods.start), func() { _ = l.gate.set(true) }).Stop() // gate.close reports a failure
	}
	if l.Duration > 0 {
		var cancel func()
		ctx, cancel = context.WithDeadline(ctx, l.periods.end)
		defer cancel()
	}
	if l.control != nil {
		defer l.control.serve(l.gate)()
	}
	status := newStatusLine(l.Log)
	defer status.clear()

	var asked <-chan struct{} // a program that we started decides for itself what a signal means
	if l.cfg.Command == nil {
		asked = l.relay.Asked()
	}
	if err := l.readUntil(ctx, status, 0, l.session.Done(), asked); err != nil || l.Duration == 0 || l.wholeCPUs() {
		return err
	}
	// With a time limit it is safe to wait for a daemon that the target leaves behind.
	for ctx.Err() == nil && !l.relay.WasAsked() {
		known, ended, limit := l.builder.Running(), len(l.survivors()) == 0, descendantPoll
		if ended {
			limit = time.Nanosecond // one of them may have forked since the rings were read
		}
		if err := l.readUntil(ctx, status, limit, nil, l.relay.Asked()); err != nil {
			return err
		}
		if ended && !slices.ContainsFunc(l.builder.Running(), func(pid int) bool { return !slices.Contains(known, pid) }) {
			break
		}
	}
	return nil
}

// readUntil reads until ctx is done, a channel is closed, or a limit other than 0 has passed.
func (l *live) readUntil(ctx context.Context, status *statusLine, limit time.Duration, ended, asked <-chan struct{}) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if limit > 0 {
		defer time.AfterFunc(limit, cancel).Stop()
	}
	go func() {
		select {
		case <-ended:
		case <-asked:
		case <-ctx.Done():
		}
		cancel()
	}()
	for last := false; !last; {
		last = ctx.Err() != nil // a Read after the end has every record before it
		step, stop := context.WithTimeout(ctx, min(status.wait(), l.periods.wait()))
		err := l.session.Read(step, l.add)
		stop()
		if err == nil && ctx.Err() == nil && l.periods.wait() <= 0 {
			status.clear()
			err = l.endPeriod()
		}
		if err != nil {
			return fmt.Errorf("reading samples: %w", err)
		}
		status.show(l.samples, l.gate.isOn())
	}
	return nil
}

// survivors lists the target's processes that still run.
func (l *live) survivors() []int {
	return slices.DeleteFunc(l.builder.Running(), func(pid int) bool { return !l.proc.Running(pid) })
}

// describe returns the metadata of the time since it was last called.
func (l *live) describe() (profile.Run, error) {
	elapsed := l.gate.timeOn()
	cpuTime, timeErr := l.session.CPUTime()
	cpus, cpusErr := l.session.CPUsUsed()
	run := l.newRun(profile.Live)
	run.Command, run.CPUs = l.command, cpus
	_, run.Target = planning.DescribeTarget(l.cfg, l.Duration)
	run.Elapsed, run.CPUTime = int64(elapsed-l.elapsed), int64(cpuTime-l.cpuTime)
	l.elapsed, l.cpuTime = elapsed, cpuTime
	return run, errors.Join(timeErr, cpusErr)
}

// conclude makes the last profile of the run.
func (l *live) conclude(keep func(*profile.Profile)) error {
	run, err := l.describe()
	if err != nil {
		return err
	}
	if l.elapsed == 0 {
		return errors.New("the run ended before --delay was over or --control had resumed it, so nothing was measured and no profile is written; " +
			"give a shorter delay, or write resume to the FIFO")
	}
	run.Findings = append(run.Findings, l.endFindings()...)
	p := l.builder.Finish(run)
	if l.Every == 0 {
		p.Pprof.TimeNanos = l.periods.start.UnixNano()
		keep(p)
		return nil
	}
	l.savePeriod(run, func() *profile.Profile { return p })
	return l.periods.saving.Wait()
}

// endFindings tell how the target ended, and what went on after the recording.
func (l *live) endFindings() (findings []profile.Finding) {
	select {
	case <-l.session.Done():
		if cmd := l.cfg.Command; cmd != nil {
			findings = l.compareStatus(process.Status(cmd.ProcessState))
		}
		if left := l.survivors(); len(left) > 0 && !l.wholeCPUs() && l.Duration == 0 {
			return append(findings, profile.Finding{Rule: "survivors", Severity: profile.Note, Message: fmt.Sprintf(
				"The target ended and left %s running, whose later work is not in this profile. To follow that too, add --duration, or attach: hwprof record -p %d",
				text.Plural(len(left), "descendant"), left[0])})
		}
	default:
		if l.cfg.Command != nil {
			return []profile.Finding{{Rule: "duration", Severity: profile.Note, Message: fmt.Sprintf(
				"The program still ran when the recording ended, and was then sent SIGTERM. This profile covers %v of it.", l.elapsed.Round(time.Millisecond))}}
		}
	}
	return findings
}
