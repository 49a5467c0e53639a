package sums

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
)

// SetuidFinding tells of the programs whose events the kernel dropped at exec, as in Census.Dropped.
func SetuidFinding(programs []string) rule.Finding {
	names := strings.Join(slices.Sorted(slices.Values(programs)), ", ")
	return rule.Setuid.Finding(rule.Warning,
		"%s was not measured: the kernel drops the events of a program that is setuid or unreadable. To include it, use sudo and -a.",
		names).About(names)
}
