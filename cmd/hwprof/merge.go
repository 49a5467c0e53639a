package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/report"
)

func newMergeCommand() *cobra.Command {
	var output run.Output
	cmd := &cobra.Command{
		Use:   "merge -o OUT PROFILE…",
		Short: "Sum the profiles of ranks, hosts or repeats",
		Long: `Merge sums profiles into one. Their events and sample-after values may differ.
Each run keeps its exact counts and findings, and each sample its labels.`,
		Example: `  hwprof merge -o job.pb.gz run.*.pb.gz`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output.Path == "" || len(paths) == 0 {
				return errors.New("name the result and the profiles to sum: hwprof merge -o OUT PROFILE…")
			}
			sum, err := run.Merge(cmd.Context(), paths, output)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s, the sum of %s.\n", text.Safe(output.Path), text.Plural(len(paths), "profile"))
			return report.WriteFindings(cmd.ErrOrStderr(), merge.Findings(sum))
		},
	}
	addOutputFlags(cmd, &output, "", "write the sum to `FILE`")
	return cmd
}
