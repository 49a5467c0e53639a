package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// WriteFindings writes findings wrapped for a terminal, the gravest first, and
// each only once.
func WriteFindings(w io.Writer, findings []profile.Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range finding.Ranked(findings) {
		text.Paragraph(out, fmt.Sprintf("%s (%s): ", f.Severity, f.Rule), breakCommand(f.Message))
	}
	return out.Flush()
}

// isRoutine tells the notes that every recording on some machines has.
func isRoutine(f profile.Finding) bool {
	return f.Severity == profile.Note && finding.From(rule.DefaultEvent, rule.Skid, rule.SkippedTicks)(f)
}

// WriteSummaryFindings is WriteFindings with one line for each routine note: its first sentence. They come last.
func WriteSummaryFindings(w io.Writer, findings []profile.Finding) error {
	if err := WriteFindings(w, slices.DeleteFunc(slices.Clone(findings), isRoutine)); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, f := range finding.Ranked(findings) {
		if isRoutine(f) {
			sentence, _, _ := strings.Cut(f.Message, ". ")
			fmt.Fprintf(out, "%s (%s): %s\n", f.Severity, f.Rule, text.Safe(strings.TrimSuffix(sentence, ".")))
		}
	}
	return out.Flush()
}

// breakCommand puts the command that ends a message on a line of its own.
func breakCommand(message string) string {
	i := strings.LastIndex(message, ": hwprof ")
	if i >= 0 && !strings.Contains(message, "\n") {
		return message[:i] + ":\n" + message[i+2:]
	}
	return message
}

// auditAgain renews the findings that a sum of runs outdates, and finds the
// gaps of a tree that the recording did not have.
func (r *Report) auditAgain() {
	runs := r.profile.Runs
	var outdated []rule.Rule
	if len(runs) > 1 && finding.Stored(runs, rule.FewSamples) {
		outdated = append(outdated, rule.FewSamples)
	}
	if r.tree != nil && (len(runs) > 1 || len(runs) == 1 && !finding.Stored(runs, rule.TopdownGap)) {
		outdated = append(outdated, rule.TopdownGap)
	}
	if outdated == nil {
		return
	}
	isOutdated := finding.From(outdated...)
	r.findings = slices.DeleteFunc(r.findings, isOutdated)
	for _, f := range audit.Check(counts.FromRuns(runs, r.opts.Machine), r.opts.Machine) {
		if isOutdated(f) {
			r.findings = append(r.findings, f)
		}
	}
}
