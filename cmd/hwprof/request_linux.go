package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/eventinfo"
	"github.com/hwprof/hwprof/sampler/event"
)

// requestFlags choose the events of record and stat.
type requestFlags struct {
	request        run.Request
	machine        machineFlags
	metrics        metricFlags
	dryRun, asJSON bool
}

func (f *requestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.request.Events, "event", "e", nil, "events as `NAME[:MOD]`, separated by commas; hwprof list shows them")
	flags.IntVar(&f.request.Topdown, "topdown", 0, "add the events of top-down analysis, down to `LEVEL`")
	flags.Lookup("topdown").NoOptDefVal = "1"
	flags.BoolVar(&f.request.Passes, "passes", false, "rerun the program until each event has had a counter throughout")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print what would be opened, and run nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	f.machine.register(cmd)
	f.metrics.register(cmd)
	_ = cmd.RegisterFlagCompletionFunc("event", f.machine.completeEvents)
}

func (f *requestFlags) resolve(cmd *cobra.Command) (r run.Request, err error) {
	r = f.request
	switch {
	case f.machine.cpu != "" && !f.dryRun:
		return r, errors.New("--cpu plans for another machine, whose events cannot be measured here; add --dry-run, or leave it out")
	case cmd.Flags().Changed("topdown") && r.Topdown < 1:
		return r, fmt.Errorf("top-down has no level %d; use --topdown=1", r.Topdown)
	}
	if r.Machine, err = f.machine.machine(); err != nil {
		return r, err
	}
	r.Metrics, err = f.metrics.metrics(r.Machine)
	return r, err
}

// printPlans shows the plan of each pass, for --dry-run.
func (f *requestFlags) printPlans(cmd *cobra.Command, m *event.Machine, plans []*event.Plan, callGraph string) error {
	for i, plan := range plans {
		if err := eventinfo.CheckCallGraph(m, plan, callGraph); err != nil {
			return err
		}
		if len(plans) > 1 && !f.asJSON {
			fmt.Fprintf(cmd.OutOrStdout(), "Pass %d of %d\n", i+1, len(plans))
		}
		if err := writeResult(cmd.OutOrStdout(), eventinfo.DescribePlan(m, plan, callGraph), f.asJSON); err != nil {
			return err
		}
	}
	return nil
}
