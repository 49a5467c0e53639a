package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/sampler"
)

type recordFlags struct {
	options run.RecordOptions
	jobFlags
	quiet bool
}

func newRecordCommand() *cobra.Command {
	var f recordFlags
	cmd := &cobra.Command{
		Use:   "record [flags] [--] CMD...",
		Short: "Sample a program and write a profile",
		Long: `Record samples events in a program, with its threads and children, and writes a
pprof profile of scaled event counts. It then prints each estimate beside the
event's exact count, and the hottest lines.

An event is NAME[:MOD]..., such as L1_MISS:sa=2000, which takes a sample after
every 2,000 misses. Without -e it is cycles, or cpu-clock on a machine that has
no counters.

hwprof's flags end at CMD. The exit status is the program's; 125 means that
hwprof failed, and 126 or 127 that the program could not be run.`,
		Example: `  hwprof record ./app
  hwprof record -e L1_MISS:sa=2000 ./app
  hwprof record -e page-faults:sa=100,cpu-clock ./app
  hwprof record -p 1234 --duration 10s`,
		Annotations: runsProgram,
		RunE: func(cmd *cobra.Command, args []string) error {
			return offerSimulation(cmd, &f.events, args, f.run(cmd, args))
		},
	}
	f.register(cmd)
	return cmd
}

func (f *recordFlags) register(cmd *cobra.Command) {
	f.jobFlags.register(cmd, &f.options.Job)
	flags, o, config := cmd.Flags(), &f.options, &f.options.Sampler
	addOutputFlags(cmd, &o.Output, defaultProfile, "write to `FILE`, in which %r is the rank, %h the host, %p our process id and %t the time")
	flags.Func("call-graph", "collect call stacks by `auto|fp|dwarf|lbr|none` (default auto)", func(s string) error {
		config.CallGraph = sampler.CallGraph(strings.ToLower(s))
		return nil
	})
	addBlameFlag(cmd, &o.Blame)
	flags.Func("labels", "label samples with any of `pid,tid,cpu`", labelSetter(&o.Labels))
	flags.Func("timeline", "label samples with their time, in steps of `STEP`, such as 10ms", timeSetter(&o.Timeline))
	flags.Func("every", "write one profile for each `PERIOD`, such as 60s", timeSetter(&o.Interval))
	flags.IntVarP(&o.Repeat, "repeat", "r", 1, "run the program `N` times, so that diff knows the spread between runs")
	flags.StringVar(&o.Control, "control", "", "read the words pause and resume from `FIFO`")
	flags.StringVar(&o.ControlAck, "control-ack", "", "write ack to `FIFO` once each of those has taken effect")
	flags.BoolVar(&config.Paused, "paused", false, "start paused, until --control says resume")
	flags.Func("ring-size", "`SIZE` of each CPU's sample buffer, such as 8M", sizeSetter(&config.RingSize))
	flags.Func("stack-size", "`SIZE` of the stack that each sample copies, up to 64K (default: up to 32K, as the rate allows)", sizeSetter(&config.StackSize))
	addSymbolsFlag(cmd, &o.SymbolDirs)
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no summary and no status line")
	_ = cmd.RegisterFlagCompletionFunc("call-graph", cobra.FixedCompletions([]string{"auto", "fp", "dwarf", "lbr", "none"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *recordFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.resolve(cmd, args, false); err != nil {
		return err
	}
	o := f.options
	if f.events.dryRun {
		return f.dryRun(cmd, string(cmp.Or(o.Sampler.CallGraph, sampler.Auto)))
	}
	if f.events.asJSON {
		return errors.New("record prints JSON only with --dry-run; for a recording, run hwprof report --json after it")
	}
	if !f.quiet {
		o.Log = cmd.ErrOrStderr()
	}
	return exitAs(run.Record(cmd.Context(), o))
}

func sizeSetter(size *int) func(string) error {
	return func(s string) error {
		bytes, err := units.RAMInBytes(s)
		*size = int(bytes)
		if err != nil || bytes <= 0 {
			return errors.New("give a size such as 65536, 64K or 8M")
		}
		return nil
	}
}
