package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// WriteFindings writes findings wrapped for a terminal, the gravest first, and
// each only once.
func WriteFindings(w io.Writer, findings []profile.Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range ranked(findings) {
		text.Paragraph(out, fmt.Sprintf("%s (%s): ", f.Severity, f.Rule), breakCommand(f.Message))
	}
	return out.Flush()
}

// breakCommand puts the command that ends a message on a line of its own.
func breakCommand(message string) string {
	if i := strings.LastIndex(message, ": hwprof "); i >= 0 && !strings.Contains(message, "\n") {
		return message[:i] + ":\n" + message[i+2:]
	}
	return message
}

// ranked returns the distinct findings, the gravest first.
func ranked(findings []profile.Finding) []profile.Finding {
	distinct := []profile.Finding{}
	said := map[[2]string]bool{}
	for _, f := range findings {
		if key := [2]string{f.Rule, f.Message}; !said[key] {
			said[key] = true
			f.Events = append([]string{}, f.Events...)
			distinct = append(distinct, f)
		}
	}
	gravity := map[profile.Severity]int{profile.Error: 2, profile.Warning: 1}
	slices.SortStableFunc(distinct, func(a, b profile.Finding) int { return cmp.Compare(gravity[b.Severity], gravity[a.Severity]) })
	return distinct
}
