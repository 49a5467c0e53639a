package finding

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// WithoutArguments returns findings that are fit to publish. Their advice may
// repeat a run's command line, whose arguments may hold secrets.
func WithoutArguments(findings []profile.Finding, runs []profile.Run) []profile.Finding {
	var commands []string
	for _, run := range runs {
		if len(run.Command) > 1 {
			commands = append(commands, text.Command(run.Command...))
		}
	}
	// One command may be the start of another, so the longest goes first.
	slices.SortFunc(commands, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, command := range commands {
		pairs = append(pairs, command, "COMMAND")
	}
	replacer := strings.NewReplacer(pairs...)
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Message = replacer.Replace(findings[i].Message)
	}
	return findings
}
