package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/machine/process"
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
	// Interval is the value of --every or -I, or 0.
	Interval time.Duration
}

// validate refuses flags that do not go together. intervalFlag is "--every" or "-I", for messages.
func (j *Job) validate(intervalFlag string) error {
	again := j.Repeat > 1 || j.Passes
	pipe := process.PipeArgument(j.Command)
	switch {
	case j.Simulator != nil && len(j.Command) == 0:
		return errors.New("nothing to simulate; name a program after the flags")
	case j.Repeat < 1:
		return fmt.Errorf("-r %d makes no run; give 1 or more", j.Repeat)
	case again && j.Interval > 0:
		return fmt.Errorf("%s follows one run, so it cannot be combined with -r or --passes; leave one out", intervalFlag)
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
