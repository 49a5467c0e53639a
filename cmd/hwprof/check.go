package main

import (
	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/internal/show/countview"
)

func newCheckCommand() *cobra.Command {
	var (
		machine machineFlags
		metrics metricFlags
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Audit a profile, or counts from perf stat, VTune or likwid",
		Long: `Check tests counts against their samples, against each other and against the
time that they took, and works out their metrics and top-down shares.

FILE is a profile (` + defaultProfile + ` by default) or a table: the output of perf stat
(text, -x or -j), VTune's hardware events (pasted or CSV), likwid's tables, or
lines of NAME COUNT [SAMPLES SAV]. The file - is standard input.

A table does not say which CPU it is from. Give --cpu to resolve raw codes and
to use that CPU's errata and top-down model.

The exit status is 1 when a finding is an error.`,
		Example: `  hwprof check
  hwprof check --cpu haswellx vtune-events.txt
  perf stat -e cycles,instructions ./app 2>&1 | hwprof check -`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			input, err := result.ReadFile(append(args, defaultProfile)[0])
			if err != nil {
				return err
			}
			m, err := machine.machineFor(input.CPU, input.SMT)
			if err != nil {
				return err
			}
			table := input.Table(m)
			metrics.choice.Counted = table.Supported()
			chosen, err := metrics.metrics(m)
			if err != nil {
				return err
			}
			view := countview.View{Result: result.Of(table, m, chosen, input.Notes())}
			ofMetrics, err := metric.CheckEvents(chosen, view.Table)
			if err != nil {
				return err
			}
			view.Findings = finding.Ranked(append(view.Findings, ofMetrics...))
			err = writeResult(cmd.OutOrStdout(), view, asJSON)
			if err != nil || !view.Failed() {
				return err
			}
			return checkFailed
		},
	}
	machine.register(cmd)
	metrics.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
