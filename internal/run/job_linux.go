package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// A Job says what record or stat measures, for how long and how often.
type Job struct {
	Request
	// Command is the program to start. With a target in Sampler, it only sets how long a run lasts.
	Command []string
	// Sampler has the target, the call graph, the sizes, Paused and PerCPU.
	Sampler sampler.Config
	// Simulator stands in for the kernel, unless it is nil.
	Simulator *simulate.Simulator

	Repeat          int
	Delay, Duration time.Duration
	// Period is the value of --every or -I, or 0.
	Period time.Duration
}

// validate takes the command's name for Period.
func (j *Job) validate(periodFlag string) error {
	again := j.Repeat > 1 || j.Passes
	pipe := process.PipeArgument(j.Command)
	switch {
	case j.Simulator != nil && len(j.Command) == 0:
		return errors.New("nothing to simulate; name a program after the flags")
	case j.Repeat < 1:
		return fmt.Errorf("-r %d makes no run; give 1 or more", j.Repeat)
	case again && j.Period > 0:
		return fmt.Errorf("%s follows one run, so it cannot be combined with -r or --passes; leave one out", periodFlag)
	case again && pipe != "":
		return fmt.Errorf("%s is a pipe, so with -r or --passes only the first run could read it; "+
			"save its content to a file, or give it as standard input", pipe)
	case again && len(j.Command) == 0 && j.Duration == 0:
		return errors.New("-r and --passes need runs that end; name a program, or give --duration")
	}
	return nil
}

// try opens a plan on ourselves and closes it again, to learn of a refusal before the program runs.
func (j *Job) try(ctx context.Context, plan *event.Plan) error {
	session, err := sampler.Start(ctx, sampler.Config{
		Machine: j.Machine, Plan: plan, CallGraph: j.Sampler.CallGraph, PIDs: []int{os.Getpid()}, Paused: true,
	})
	if err == nil {
		session.Close()
	}
	return err
}

// A runner makes the runs of a job.
type runner struct {
	Job
	relay   *process.Relay
	control *control    // nil without --control
	line    *statusLine // shows nothing unless it has a terminal
	rank    *int
	stdin   *process.Replay // nil for a single run

	// program is that of the last run. One that outlives --duration is ended
	// only after its profile is saved, since its code is read through /proc.
	program *process.Program
	status  int // the program's, in its first run to fail
}

func newRunner(j Job) *runner {
	r := &runner{Job: j, relay: process.NewRelay(len(j.Command) > 0), line: &statusLine{}}
	if j.Repeat > 1 || j.Passes {
		r.stdin = process.NewReplay(os.Stdin)
	}
	return r
}

// close ends the last program, and returns the status for hwprof to exit with.
func (r *runner) close() int {
	r.endProgram()
	r.relay.Close()
	if r.stdin != nil {
		r.stdin.Close()
	}
	return r.status
}

func (r *runner) endProgram() {
	if r.program != nil {
		r.status = cmp.Or(r.status, r.program.End())
		r.program = nil
	}
}

// newCommand prepares the program for a run, or returns nil if there is none.
func (r *runner) newCommand() (cmd *exec.Cmd, err error) {
	if len(r.Command) == 0 {
		return nil, nil
	}
	cmd = process.Command(r.Command)
	if r.stdin != nil {
		cmd.Stdin, err = r.stdin.Next()
	}
	return cmd, err
}

// passes returns the sources that together measure every event once.
func (r *runner) passes(ctx context.Context) (passes []Source, err error) {
	if r.Simulator != nil {
		return []Source{&simulatorSource{runner: r}}, nil
	}
	plans, err := r.Plans()
	if err != nil {
		return nil, err
	}
	for i, plan := range plans {
		if i > 0 { // a later pass must not be refused after the program has run
			if err := r.try(ctx, plan); err != nil {
				return nil, err
			}
		}
		passes = append(passes, kernelSource{runner: r, plan: plan})
	}
	return passes, nil
}

// An outcome says what the runs of a job are good for.
type outcome struct {
	usable   int // the result is made of so many of the first runs
	findings []profile.Finding
}

// repeat is the run loop. It makes every pass of every repetition, and stops
// early at a failure or a signal.
func (r *runner) repeat(ctx context.Context, passes []Source, to sink) (outcome, error) {
	var (
		ends []*profile.End // of each run that the sink has
		stop stopReason
		err  error
	)
	total := r.Repeat * len(passes)
	for len(ends) < total && stop == notStopped {
		r.endProgram()
		var last *period
		last, err = runOnce(ctx, passes[len(ends)%len(passes)], to)
		if last == nil {
			break
		}
		if r.stdin != nil {
			err = errors.Join(err, r.stdin.Failure())
		}
		ends = append(ends, last.End)
		stop = r.stopReason(last.End, err)
	}
	return judge(ends, stop, len(passes), total), err
}

// A stopReason is why no run follows the last one.
type stopReason int

const (
	notStopped  stopReason = iota
	interrupted            // by the user or by our own failure, so the last run is cut short
	killed                 // the program crashed, or something else than Ctrl-C killed it
)

func (r *runner) stopReason(end *profile.End, err error) stopReason {
	switch {
	case err != nil || r.relay.WasAsked():
		return interrupted
	case end == nil:
		return notStopped
	case end.Status == 128+int(syscall.SIGINT): // the program may act on Ctrl-C before we do
		return interrupted
	case end.Cause == profile.EndedBySignal:
		return killed
	}
	return notStopped
}

// judge decides which runs to use, and warns of what makes them unlike.
func judge(ends []*profile.End, stop stopReason, passes, total int) outcome {
	o := outcome{usable: len(ends)}
	warn := func(r rule.Rule, format string, args ...any) {
		o.findings = append(o.findings, finding.New(r, profile.Warning, nil, format, args...))
	}
	finished := len(ends)
	if stop == interrupted {
		finished--
	}
	switch {
	case total == 1, stop != killed && finished == total:
	case stop == killed: // the run stays, so that diff sees the crash
		warn(rule.Interrupted, "A signal ended the runs early: in run %d of %d the program %v. "+
			"The result includes that run, which did only a part of the work.",
			len(ends), total, ends[len(ends)-1])
	case finished >= passes: // keep the repetitions in which every event was measured to the end
		o.usable = finished / passes * passes
		warn(rule.Interrupted, "The runs ended early, so the result holds only the first %d of %d.", o.usable, total)
	default:
		warn(rule.Interrupted, "The runs ended early, with run %d of %d, "+
			"so the result holds only a part of the work or of the events.", len(ends), total)
	}
	var statuses []int // of the runs that ended by themselves
	for _, end := range ends[:min(o.usable, finished)] {
		if end != nil && end.Cause != profile.EndedByDuration {
			statuses = append(statuses, end.Status)
		}
	}
	statuses = slices.Compact(statuses)
	if len(statuses) > 1 {
		warn(rule.ExitStatus, "The program ended with status %d in its first run and %d in a later one, "+
			"so the runs may not have done the same work.", statuses[0], statuses[1])
	}
	return o
}

// newPeriod describes a run on this machine.
func (r *runner) newPeriod(source profile.Source, start time.Time) *period {
	return &period{start: start, Run: profile.Run{
		Source: source, Command: r.Command, CPU: r.Machine.CPU, SMT: &r.Machine.SMT, Host: hostName(), Rank: r.rank,
		CallGraph: string(cmp.Or(r.Sampler.CallGraph, sampler.FramePointers)),
	}}
}

// endOf describes the end of a program that has been waited for.
func endOf(state *os.ProcessState) *profile.End {
	end := &profile.End{Cause: profile.EndedByExit, Status: process.Status(state)}
	if !state.Exited() {
		end.Cause, end.Signal = profile.EndedBySignal, end.Status-128
	}
	return end
}
