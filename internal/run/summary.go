package run

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/topdown"
)

const hotLines = 5

// Summarize says what the profile saved at path holds, and what to type next.
// It ignores write errors: the profile is safe by now, and there is nowhere
// else to report them.
func Summarize(w io.Writer, p *profile.Profile, path string) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	findings := append(merge.Findings(p), finding.OfRuns(p.Runs)...)
	// The hot lines come first, unless they are of a small part of the time.
	isWaiting := finding.From(rule.MostlyWaiting)
	waiting := slices.DeleteFunc(slices.Clone(findings), func(f profile.Finding) bool { return !isWaiting(f) })
	findings = slices.DeleteFunc(findings, isWaiting)
	fmt.Fprintf(out, "hwprof: wrote %s\n\n", text.Safe(path))
	for _, write := range []func(io.Writer) error{
		func(w io.Writer) error { return report.WriteFindings(w, waiting) },
		func(w io.Writer) error { return report.WriteHotLines(w, p, hotLines) },
		func(w io.Writer) error { return report.WriteBudget(w, p) },
		func(w io.Writer) error { return report.WriteEvents(w, p) },
		func(w io.Writer) error { return report.WriteSummaryFindings(w, findings) },
	} {
		var section strings.Builder
		_ = write(&section)
		if section.Len() > 0 {
			fmt.Fprintln(out, section.String())
		}
	}
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	view := "--source"
	if slices.ContainsFunc(p.Pprof.SampleType, func(t *pprof.ValueType) bool { return topdown.IsDerived(t.Type) }) {
		view = "--topdown"
	} else if finding.Stored(p.Runs, rule.FalseSharing) {
		view = "--sharing"
	}
	fmt.Fprintf(out, "Next: %s\n  or: %s\n",
		text.Command("hwprof", "report", view, path), text.Command("go", "tool", "pprof", "-lines", "-top", path))
}

// announce is the summary in one line.
func announce(w io.Writer, p *profile.Profile, path string) {
	var samples, grave uint64
	for _, run := range p.Runs {
		for _, e := range run.Events {
			samples += e.Samples
		}
		for _, f := range run.Findings {
			if f.Severity != profile.Note {
				grave++
			}
		}
	}
	line := fmt.Sprintf("hwprof: wrote %s: %s", text.Safe(path), text.Plural(samples, "sample"))
	if grave > 0 {
		line += fmt.Sprintf(", %s that hwprof check shows", text.Plural(grave, "finding"))
	}
	fmt.Fprintln(w, line)
}
