package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/countview"
	"github.com/hwprof/hwprof/internal/show/eventinfo"
)

type statFlags struct {
	options  run.StatOptions
	events   requestFlags
	target   targetFlags
	simulate simulateFlags
}

func newStatCommand() *cobra.Command {
	var f statFlags
	cmd := &cobra.Command{
		Use:   "stat [flags] [--] CMD...",
		Short: "Count events exactly, with metrics and checks",
		Long: `Stat counts events in a program, with its threads and children, without
sampling. It prints each count, the metrics that the counts allow, and what
checking them against each other found.

Without -e, -M or --topdown it counts CPU time, page faults, context switches
and migrations, and where there are counters also cycles, instructions, branches
and branch misses. An event covers user space; NAME:u:k adds the kernel.

The result goes to standard error. hwprof's flags end at CMD. The exit status is
the program's; 125 means that hwprof failed, and 126 or 127 that the program
could not be run.`,
		Example: `  hwprof stat ./app
  hwprof stat -r 5 -e page-faults,task-clock ./app
  hwprof stat -M cache --passes ./app
  hwprof stat --simulate ./app
  hwprof stat -p 1234 -I 1s
  hwprof stat -a --per-cpu --duration 5s`,
		Annotations: runsProgram,
		RunE: func(cmd *cobra.Command, args []string) error {
			return offerSimulation(cmd, &f.events, args, f.run(cmd, args))
		},
	}
	f.events.register(cmd)
	f.target.register(cmd)
	f.simulate.register(cmd)
	flags := cmd.Flags()
	addOutputFlags(cmd, &f.options.Output, "", "write the result to `FILE`, or to standard output for -")
	flags.IntVarP(&f.options.Repeat, "repeat", "r", 1, "run the program `N` times, and print means with their spread")
	flags.FuncP("interval", "I", "also print the counts of each `PERIOD`, such as 1s; a bare number is milliseconds", func(s string) error {
		if _, err := strconv.Atoi(s); err == nil { // as perf stat takes it
			s += "ms"
		}
		return timeSetter(&f.options.Period)(s)
	})
	flags.BoolVar(&f.target.config.PerCPU, "per-cpu", false, "also print the counts of each CPU")
	return cmd
}

func (f *statFlags) run(cmd *cobra.Command, args []string) (err error) {
	o := f.options
	if o.Request, err = f.events.resolve(cmd); err != nil {
		return err
	}
	o.Counting = true
	if o.Simulator, err = f.simulate.simulator(cmd, o.Request, false); err != nil {
		return err
	}
	if f.events.dryRun && o.Simulator != nil {
		return writeResult(cmd.OutOrStdout(), o.Simulator.Describe(text.MaskSecrets(args)), f.events.asJSON)
	}
	if f.events.dryRun {
		if o.IsEmpty() {
			o.Events = run.DefaultCounted(o.Machine)
		}
		plans, err := o.Plans()
		if err != nil {
			return err
		}
		return f.events.printPlans(cmd, o.Machine, plans, eventinfo.NoCallGraph)
	}
	o.Command, o.Sampler, o.Delay, o.Duration = args, f.target.config, f.target.delay, f.target.duration
	o.Write = func(w io.Writer, r *result.Result) error {
		return writeResult(w, countview.View{Result: r}, f.events.asJSON)
	}
	o.LiveIntervals = !f.events.asJSON
	return exitAs(run.Stat(cmd.Context(), o))
}
