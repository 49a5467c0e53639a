package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler"
)

// targetFlags say what record and stat measure, and when.
type targetFlags struct {
	config          sampler.Config // PIDs, CPUs, AllCPUs and Cgroup
	delay, duration time.Duration
}

// register also ends hwprof's flags at the first argument, which starts the program's.
func (f *targetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntSliceVarP(&f.config.PIDs, "pid", "p", nil, "attach to the running process `PID` (may be a list)")
	flags.FuncP("cpus", "C", "measure all that runs on these `CPUS`, such as 0-3,8", func(list string) (err error) {
		f.config.CPUs, err = procfs.ParseCPUList(list)
		return err
	})
	flags.BoolVarP(&f.config.AllCPUs, "all-cpus", "a", false, "measure all that runs on every CPU")
	flags.Func("cgroup", "measure the control group in `DIR`, such as a container's", func(dir string) error {
		f.config.Cgroup = dir
		if dir == "" {
			return errors.New("name a control group, as /proc/PID/cgroup does")
		}
		return nil
	})
	flags.Func("delay", "start to measure after this `TIME`, such as 2s", timeSetter(&f.delay))
	flags.Func("duration", "stop after measuring for this `TIME`; a program that still runs gets SIGTERM", timeSetter(&f.duration))
}

// exitAs ends hwprof with the program's status, unless hwprof itself failed.
func exitAs(status int, err error) error {
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
