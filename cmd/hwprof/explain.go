package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/internal/show/eventinfo"
)

func newExplainCommand() *cobra.Command {
	var machine machineFlags
	var own metricFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain SPEC|METRIC...",
		Short: "Say what an event, a metric or a top-down category means here",
		Long: `Say what an event spec means on this machine, or on the CPU given with --cpu: the
event behind it, its errata, the exact attr, the event-select register and the
equal perf command. For a metric or a top-down category, give its formula and
the events that it needs.`,
		Example: `  hwprof explain page-faults:sa=100
  hwprof explain --cpu haswellx L1_MISS:sa=2000
  hwprof explain CPI
  hwprof explain --cpu amdzen4 topdown.backend_bound`,
		ValidArgsFunction: machine.completeEvents,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return errors.New("name an event or a metric, such as L1_MISS or CPI; hwprof list shows them")
			}
			m, err := machine.machine()
			if err != nil {
				return err
			}
			defined, err := own.metrics(m)
			if err != nil {
				return err
			}
			if _, err := metric.CheckEvents(defined, &counts.Table{}); err != nil {
				return err
			}
			explanation, err := eventinfo.Explain(m, append(defined, metric.Builtin(m)...), names)
			if err != nil {
				return err
			}
			return writeResult(cmd.OutOrStdout(), explanation, asJSON)
		},
	}
	machine.register(cmd)
	own.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
