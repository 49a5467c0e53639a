package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/diffview"
)

type diffFlags struct {
	opts               diff.Options
	base, next, gates  []string
	html               string
	output             run.Output
	asJSON, asMarkdown bool
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff [flags] [BASE NEW]",
		Short: "Show what changed between two builds, and whether it is beyond noise",
		Long: `Diff compares two profiles: the totals, then functions and lines. Code that only
moved, or was built in another folder, is lined up first. Without arguments it
compares ` + previousProfile + ` with ` + defaultProfile + `.

With several runs a side (record -r, or repeated --base and --new), figures are
means and the spread between the runs counts as noise.

The exit status is 1 when a --fail-if gate fails, and 2 when it cannot be judged:
a run was killed, the runs ended or were measured differently, a count is a
lower bound, or the runs are too few to tell a change from noise.`,
		Example: `  hwprof diff
  hwprof diff --by function before.pb.gz after.pb.gz
  hwprof diff --base a1.pb.gz --base a2.pb.gz --new b1.pb.gz --new b2.pb.gz
  hwprof diff --fail-if 'L1_MISS>5%' --focus '^parse' --markdown main.pb.gz branch.pb.gz`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.base, "base", nil, "a `PROFILE` of the base build; may be repeated")
	flags.StringArrayVar(&f.next, "new", nil, "a `PROFILE` of the new build; may be repeated")
	flags.StringVar((*string)(&f.opts.By), "by", "", "one row for each `line|function|field` (default: lines and functions; lines in JSON)")
	flags.FuncP("event", "e", "show only these `EVENT`s", eventList(&f.opts.Events))
	flags.FuncP("rows", "n", "show `N` rows of each table, or all (default: up to 20; all in JSON)", rowLimit(&f.opts.Limit))
	flags.BoolVar(&f.opts.Cumulative, "cum", false, "include in each row all that it calls")
	addChargeFlag(cmd, &f.opts.Charge)
	flags.Func("focus", focusUsage, pattern(&f.opts.Focus))
	flags.StringArrayVar(&f.gates, "fail-if", nil, "exit 1 if a total surely grew by more than this, as in `'EVENT>5%'`; may be repeated")
	flags.BoolVar(&f.asJSON, "json", false, "write JSON")
	flags.BoolVar(&f.asMarkdown, "markdown", false, "write Markdown")
	flags.StringVar(&f.html, "html", "", "also write a web page that needs no network to `FILE`")
	addOutputFlags(cmd, &f.output, "", "also write the difference to `FILE`, for go tool pprof")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions([]string{"line", "function", "field"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// chooseProfiles fills in the two sides from the arguments or the defaults.
func (f *diffFlags) chooseProfiles(args []string) error {
	flagged := len(f.base) + len(f.next)
	switch {
	case len(args) == 2 && flagged == 0:
		f.base, f.next = args[:1], args[1:]
	case len(args) == 0 && flagged == 0:
		f.base, f.next = []string{previousProfile}, []string{defaultProfile}
		if _, err := os.Stat(previousProfile); errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("there is no %s to compare with; run hwprof record before and after a change, or name two profiles", previousProfile)
		}
	case len(args) > 0 || len(f.base) == 0 || len(f.next) == 0:
		return errors.New("name two profiles, as in hwprof diff BASE NEW, or put --base or --new before each one")
	}
	return nil
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) error {
	for _, written := range f.gates {
		gate, err := diff.ParseGate(written)
		if err != nil {
			return err
		}
		f.opts.Gates = append(f.opts.Gates, gate)
	}
	if err := f.chooseProfiles(args); err != nil {
		return err
	}
	if f.html != "" && filepath.Clean(f.html) == filepath.Clean(f.output.Path) {
		return errors.New("--html and -o name the same file; give each its own")
	}
	f.opts.KeepStacks = f.output.Path != ""
	for _, target := range []outfile.Target{f.pageTarget(), f.profileTarget()} {
		if target.Path == "" {
			continue
		}
		if err := target.Check(); err != nil {
			return err
		}
	}
	c, err := diff.Files(f.base, f.next, f.opts)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	switch {
	case f.asJSON:
		err = writeJSON(out, c.Data())
	case f.asMarkdown:
		err = diffview.WriteMarkdown(out, c)
	default:
		err = diffview.WriteText(out, c)
	}
	if err == nil {
		err = f.writeFiles(cmd, c)
	}
	if err != nil {
		return err
	}
	if err := c.Refused(); err != nil {
		return err
	}
	failures, doubt := diffview.Failures(c), c.SharedFailure()
	if f.asJSON || f.asMarkdown { // which seldom go to the log that someone reads first
		if doubt != "" && len(c.Verdicts) > 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", doubt)
		}
		for _, failure := range failures {
			fmt.Fprintln(cmd.ErrOrStderr(), "FAIL:", text.Safe(failure))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return checkFailed
}

const diffInput = "one of the profiles to compare"

func (f *diffFlags) pageTarget() outfile.Target {
	return pageTarget(f.html, f.output.Force, diffInput, slices.Concat(f.base, f.next))
}

func (f *diffFlags) profileTarget() outfile.Target {
	return f.output.ForDifference(diffInput, slices.Concat(f.base, f.next)...)
}

func (f *diffFlags) writeFiles(cmd *cobra.Command, c *diff.Comparison) error {
	if f.html != "" {
		page, err := diffview.Page(c)
		if err != nil {
			return err
		}
		if err := writePage(cmd, page, f.pageTarget()); err != nil {
			return err
		}
	}
	if f.output.Path != "" {
		if err := run.Save(cmd.Context(), c.Difference(), f.profileTarget()); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s; see it with: %s\n", text.Safe(f.output.Path), text.Command("go", "tool", "pprof", "-http=localhost:0", f.output.Path))
	}
	return nil
}
