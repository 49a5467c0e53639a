package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/show/report"
)

type reportFlags struct {
	opts          report.Options
	input         profileFlags
	machine       machineFlags
	metrics       metricFlags
	layout        layoutFlag
	html          string
	force         bool
	asJSON, asCSV bool
}

func newReportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report [flags] [PROFILE…]",
		Short: "Show the lines and functions behind a profile's events",
		Long: `Report shows where a profile's events happened. Every estimate stands beside
its number of samples and its 95% interval; * marks one that rests on few.
Time in the language's library and runtime is charged to the line that called it.
Several profiles are summed; the default is ` + defaultProfile + `. Profiles
from Go's runtime/pprof work too.`,
		Example: `  hwprof report
  hwprof report --by function --cum
  hwprof report --focus '^parse' --charge leaf
  hwprof report --by field
  hwprof report --layout Order
  hwprof report --source -e L1_MISS
  hwprof report --topdown --time 3.3s:3.35s
  hwprof report --html report.html run.*.pb.gz`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.opts.By), "by", string(tally.ByLine), "one row for each `"+strings.Join(report.GrainNames(), "|")+"`")
	flags.BoolVar(&f.opts.Cumulative, "cum", false, "include in each row all that it calls")
	addChargeFlag(cmd, &f.opts.Charge)
	flags.Func("focus", focusUsage, pattern(&f.opts.Focus))
	flags.Func("hide", "charge the functions, files and libraries that match `REGEX` to their callers", pattern(&f.opts.Hide))
	flags.FuncP("event", "e", "show these `EVENT`s, ordered by the first", eventList(&f.opts.Events))
	flags.FuncP("rows", "n", "show `N` rows, or all (default: 20; 5 functions with --source; all in JSON and CSV)", rowLimit(&f.opts.Limit))
	flags.Func("time", "only the span `FROM:TO` of a --timeline recording, such as 1s:2.5s", func(span string) error {
		window, err := report.ParseWindow(span)
		f.opts.Window = &window
		return err
	})
	flags.BoolVar(&f.opts.Source, "source", false, "show the hot functions' source, with all events beside each line")
	flags.BoolVar(&f.opts.Topdown, "topdown", false, "show the top-down tree of a --topdown recording")
	flags.BoolVar(&f.opts.Sharing, "sharing", false, "show the cache lines that threads contend for, and whether they share them falsely")
	flags.BoolVar(&f.asJSON, "json", false, "write JSON")
	flags.BoolVar(&f.asCSV, "csv", false, "write the rows as CSV")
	flags.StringVar(&f.html, "html", "", "write a web page that needs no network to `FILE`")
	addForceFlag(cmd, &f.force)
	addSymbolsFlag(cmd, &f.opts.SymbolDirs)
	f.layout.register(cmd)
	f.input.register(cmd)
	f.metrics.register(cmd)
	f.machine.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "html")
	cmd.MarkFlagsMutuallyExclusive("csv", "source")
	cmd.MarkFlagsMutuallyExclusive("csv", "sharing")
	cmd.MarkFlagsMutuallyExclusive("cum", "sharing")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(report.GrainNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, paths []string) error {
	f.opts.Layout, paths = f.layout.split(paths)
	target := pageTarget(f.html, f.force, "one of the profiles to show", paths)
	if cmd.Flags().Changed("html") {
		if err := target.Check(); err != nil {
			return err
		}
	}
	p, sourceMap, err := f.input.read(paths, merge.Files)
	if err != nil {
		return err
	}
	f.opts.SourceMap = sourceMap
	if f.opts.Machine, err = f.machine.machineFor(tally.RecordedOn(p)); err != nil {
		return err
	}
	for _, sampleType := range p.Pprof.SampleType {
		f.metrics.choice.Counted = append(f.metrics.choice.Counted, sampleType.Type)
	}
	if f.opts.Metrics, err = f.metrics.metrics(f.opts.Machine); err != nil {
		return err
	}
	r, err := report.New(p, f.opts)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	switch {
	case f.asJSON && r.OfFields():
		return writeJSON(out, r.FieldData())
	case f.asJSON:
		return writeJSON(out, r.Data())
	case f.asCSV:
		return r.WriteCSV(out)
	case !cmd.Flags().Changed("html"):
		return r.WriteText(out)
	}
	page, err := r.Page(paths)
	if err != nil {
		return err
	}
	return writePage(cmd, page, target)
}
