package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/sampler"
)

// jobFlags are those that record and stat share: what to measure, and when.
type jobFlags struct {
	job      *run.Job
	events   requestFlags
	simulate simulateFlags
}

// register also ends hwprof's flags at the first argument, which starts the program's.
func (f *jobFlags) register(cmd *cobra.Command, job *run.Job) {
	f.job = job
	f.events.register(cmd)
	f.simulate.register(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntSliceVarP(&job.Sampler.PIDs, "pid", "p", nil, "attach to the running process `PID` (may be a list)")
	flags.FuncP("cpus", "C", "measure all that runs on these `CPUS`, such as 0-3,8", func(list string) (err error) {
		job.Sampler.CPUs, err = procfs.ParseCPUList(list)
		return err
	})
	flags.BoolVarP(&job.Sampler.AllCPUs, "all-cpus", "a", false, "measure all that runs on every CPU")
	flags.Func("cgroup", "measure the control group in `DIR`, such as a container's", func(dir string) error {
		job.Sampler.Cgroup = dir
		if dir == "" {
			return errors.New("name a control group, as /proc/PID/cgroup does")
		}
		return nil
	})
	flags.Func("delay", "start to measure after this `TIME`, such as 2s", timeSetter(&job.Delay))
	flags.Func("duration", "stop after measuring for this `TIME`; a program that still runs gets SIGTERM", timeSetter(&job.Duration))
}

// resolve completes the job, once the flags are parsed.
func (f *jobFlags) resolve(cmd *cobra.Command, program []string, counting bool) (err error) {
	job := f.job
	if job.Request, err = f.events.resolve(cmd); err != nil {
		return err
	}
	job.Command, job.Counting = program, counting
	callers := !counting && job.Sampler.CallGraph != sampler.NoCallGraph
	job.Simulator, err = f.simulate.simulator(cmd, job.Request, callers)
	return err
}

// dryRun prints what the job would open, or how it would start the simulator.
func (f *jobFlags) dryRun(cmd *cobra.Command, callGraph string) error {
	job := f.job
	if job.Simulator != nil {
		description := job.Simulator.Describe(text.MaskSecrets(job.Command))
		return writeResult(cmd.OutOrStdout(), run.SimulationPlan(description), f.events.asJSON)
	}
	if job.Counting && job.IsEmpty() {
		job.Events = run.DefaultCounted(job.Machine)
	}
	plans, err := job.Plans()
	if err != nil {
		return err
	}
	return f.events.printPlans(cmd, job.Machine, plans, callGraph)
}

// exitAs ends hwprof with the program's status, unless hwprof itself failed.
func exitAs(status int, err error) error {
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
