package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run"
)

func newImportCommand() *cobra.Command {
	var (
		machine       machineFlags
		o             run.ImportOptions
		quiet, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "import [PERF_DATA]",
		Short: "Convert a recording of perf's to a profile",
		Long: `Import converts what perf record or perf mem record wrote to a profile, and sums
it up as record does. PERF_DATA is a file (perf.data by default), the folder of
perf record --threads, or - for standard input.

Programs are matched by build id: at their recorded paths, under --symbols, and
in perf's cache, ~/.debug. Code whose file is not found keeps its addresses, and
hwprof symbolize can name it later.`,
		Example: `  hwprof import perf.data -o app.pb.gz
  hwprof import --symbols build/ perf.data
  perf record -g -o - ./app | hwprof import -`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Input, o.Machine = append(args, "perf.data")[0], machine.machineFor
			if !quiet {
				o.Log = cmd.ErrOrStderr()
			}
			p, err := run.Import(cmd.Context(), o)
			switch {
			case p == nil:
			case asJSON:
				err = errors.Join(err, writeJSON(cmd.OutOrStdout(), p.Runs[0]))
			case !quiet:
				run.Summarize(cmd.ErrOrStderr(), p, o.Output.Path)
			}
			return err
		},
	}
	machine.register(cmd)
	flags := cmd.Flags()
	addOutputFlags(cmd, &o.Output, defaultProfile, "write to `FILE`")
	flags.StringArrayVar(&o.SymbolDirs, "symbols", nil, "also look for programs and debug files in `DIR`")
	flags.BoolVar(&o.Topdown, "topdown", false, "derive the top-down tree from the recorded events")
	addBlameFlag(cmd, &o.Blame)
	flags.Func("labels", "label samples with any of `pid,tid,cpu`", labelSetter(&o.Labels))
	flags.Func("timeline", "label samples with their time, in steps of `STEP`, such as 10ms", timeSetter(&o.Timeline))
	flags.BoolVarP(&quiet, "quiet", "q", false, "print no summary")
	flags.BoolVar(&asJSON, "json", false, "print the events and findings as JSON, in place of the summary")
	return cmd
}
