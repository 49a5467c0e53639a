package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/countview"
	"github.com/hwprof/hwprof/internal/show/eventinfo"
)

type statFlags struct {
	options run.StatOptions
	jobFlags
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
	f.register(cmd, &f.options.Job)
	flags := cmd.Flags()
	addOutputFlags(cmd, &f.options.Output, "", "write the result to `FILE`, or to standard output for -")
	flags.IntVarP(&f.options.Repeat, "repeat", "r", 1, "run the program `N` times, and print means with their spread")
	flags.FuncP("interval", "I", "also print the counts of each `PERIOD`, such as 1s; a bare number is milliseconds", func(s string) error {
		if _, err := strconv.Atoi(s); err == nil { // as perf stat takes it
			s += "ms"
		}
		return timeSetter(&f.options.Interval)(s)
	})
	flags.BoolVar(&f.options.Sampler.PerCPU, "per-cpu", false, "also print the counts of each CPU")
	return cmd
}

func (f *statFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.resolve(cmd, args, true); err != nil {
		return err
	}
	if f.events.dryRun {
		return f.dryRun(cmd, eventinfo.NoCallGraph)
	}
	o := f.options
	o.Write = func(w io.Writer, r *result.Result) error {
		return writeResult(w, countview.View{Result: r}, f.events.asJSON)
	}
	o.LiveIntervals = !f.events.asJSON
	return exitAs(run.Stat(cmd.Context(), o))
}
