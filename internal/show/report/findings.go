package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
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
	return f.Severity == profile.Note && finding.From(rule.DefaultEvent, rule.Skid, rule.SkippedTicks, rule.Symbols)(f)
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
