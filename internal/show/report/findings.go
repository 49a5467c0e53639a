package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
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

// breakCommand puts the command that ends a message on a line of its own.
func breakCommand(message string) string {
	if i := strings.LastIndex(message, ": hwprof "); i >= 0 && !strings.Contains(message, "\n") {
		return message[:i] + ":\n" + message[i+2:]
	}
	return message
}
