package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/hwprof/hwprof/profile"
)

// WriteFindings writes findings wrapped for a terminal, the gravest first, and
// each only once.
func WriteFindings(w io.Writer, findings []profile.Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range ranked(findings) {
		paragraph(out, fmt.Sprintf("%s (%s): ", f.Severity, f.Rule), f.Message)
	}
	return out.Flush()
}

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
