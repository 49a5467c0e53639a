package run

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
)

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

// newInterval returns an interval with the metadata that all runs on this machine share.
func (r *runner) newInterval(source profile.Source, start time.Time) *interval {
	return &interval{start: start, Run: profile.Run{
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
