package naming

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/symbolize"
)

// Rule is that of the findings that Warnings words.
const Rule = "symbols"

const (
	// HotShare of the samples makes missing lines worth a warning.
	HotShare = 0.02
	// Imports can name hundreds of absent files; the hottest tell the story.
	mostWarnings = 5
)

// Warnings say why hot files have no names or lines, the hottest first.
// samples counts the leaves in each file, of total.
func Warnings(samples map[*symbolize.File]uint64, total uint64) (messages []string) {
	type warning struct {
		share   float64
		problem string
	}
	var warnings []warning
	for file, n := range samples {
		share := float64(n) / float64(max(total, 1))
		if err := file.Problem(); err != nil && share >= HotShare {
			warnings = append(warnings, warning{share, err.Error()})
		}
	}
	slices.SortFunc(warnings, func(a, b warning) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.problem, b.problem))
	})
	for _, w := range warnings[:min(len(warnings), mostWarnings)] {
		messages = append(messages, fmt.Sprintf("%.0f%% of the samples: %s", 100*w.share, w.problem))
	}
	return messages
}
