package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/sampler/event"
)

// simulateFlags are those of record and stat that choose the simulator.
type simulateFlags struct {
	on    bool
	cache string
	tool  string
}

func (f *simulateFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "simulate", false, "count cache and branch events in valgrind's model, which needs no counters")
	cmd.Flags().StringVar(&f.cache, "cache", "", "the `CACHES` to simulate, such as L1=32K:8:64,LLC=8M (default: this machine's)")
	cmd.Flags().StringVar(&f.tool, "simulator", string(simulate.AnyTool), "valgrind's `TOOL`: callgrind, cachegrind, or auto for cachegrind with Go")
}

// newPrepareCommand is what the simulator's script runs before each program.
func newPrepareCommand() *cobra.Command {
	return &cobra.Command{
		Use:                simulate.PrepareCommand + " TOOL DIR PROGRAM",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			tool, err := simulate.Prepare(simulate.Tool(args[0]), args[1], args[2])
			fmt.Fprintln(cmd.OutOrStdout(), tool)
			return err
		},
	}
}

// notSimulated lists the flags that --simulate refuses, by their reason.
var notSimulated = []struct {
	flags  []string
	reason string
}{
	{[]string{"pid", "cpus", "all-cpus", "cgroup"}, "the simulator has to start the program itself"},
	{[]string{"delay", "duration", "every", "timeline", "interval", "control", "control-ack", "paused"}, "the simulator counts a whole run, and its time is not the program's"},
	{[]string{"topdown"}, "the simulator has no model of the pipeline"},
	{[]string{"per-cpu"}, "the simulator has one core"},
	{[]string{"ring-size", "stack-size", "blame"}, "the simulator takes no samples"},
	{[]string{"cpu", "smt", "events"}, "the simulator has its own events, and takes another machine's caches from --cache"},
}

// simulator returns nil without --simulate.
func (f *simulateFlags) simulator(cmd *cobra.Command, r run.Request, callers bool) (*simulate.Simulator, error) {
	if !f.on {
		if cmd.Flags().Changed("cache") {
			return nil, errors.New("--cache describes the simulator's caches; add --simulate, or leave it out")
		}
		if cmd.Flags().Changed("simulator") {
			return nil, errors.New("--simulator chooses the tool of --simulate; add that, or leave it out")
		}
		return nil, nil
	}
	for _, group := range notSimulated {
		for _, flag := range group.flags {
			if cmd.Flags().Changed(flag) {
				return nil, fmt.Errorf("--%s cannot be combined with --simulate: %s; leave one out", flag, group.reason)
			}
		}
	}
	return run.NewSimulator(r, f.cache, simulate.Tool(f.tool), callers)
}

// offerSimulation adds the user's own command with --simulate to a refusal for
// lack of counters, or the plainest one where the simulator would refuse theirs.
func offerSimulation(cmd *cobra.Command, events *requestFlags, program []string, err error) error {
	if !errors.Is(err, event.ErrNoCounters) || len(program) == 0 || cmd.Flags().Changed("topdown") {
		return err
	}
	words := slices.Insert(slices.Clone(os.Args), slices.Index(os.Args, cmd.Name())+1, "--simulate")
	request, refusal := events.resolve(cmd)
	if refusal == nil {
		_, refusal = (&simulateFlags{on: true}).simulator(cmd, request, false)
	}
	if refusal != nil {
		words = append([]string{os.Args[0], cmd.Name(), "--simulate"}, program...)
	}
	return fmt.Errorf("%w\nCache misses, branches and instructions can be simulated on any machine:\n  %s", err, text.Command(words...))
}
