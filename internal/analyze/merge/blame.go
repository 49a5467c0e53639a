package merge

import (
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// DifferentBlame returns the events that some runs charge to other instructions
// than the rest do. Their lines differ between those runs, though the program may not.
func DifferentBlame(runs []profile.Run) (names []string) {
	first := map[string]profile.Blame{}
	for _, run := range runs {
		for _, e := range run.Events {
			// A run that had no code to move samples in fits either kind.
			nothingToMove := e.Blame == profile.BlameSampled && e.Unmoved != nil
			if e.Blame == "" || nothingToMove {
				continue
			}
			if first[e.Name] == "" {
				first[e.Name] = e.Blame
			}
			if first[e.Name] != e.Blame && !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
		}
	}
	return names
}

func mixedBlame(runs []profile.Run) []profile.Finding {
	names := DifferentBlame(runs)
	if len(names) == 0 {
		return nil
	}
	return []profile.Finding{finding.New(rule.DifferentBlame, profile.Warning, names,
		"The runs charge %s to different instructions, so one line's share may be split with the line after it. "+
			"Functions that are not inlined are right. Record all with the same hwprof and the same --blame.", text.FirstFew(names))}
}
