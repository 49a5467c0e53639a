package merge

import (
	"cmp"
	"fmt"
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
			if fitsAnyBlame(e) {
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

// fitsAnyBlame is true where the blame is unknown, and of a run that had no code to move samples in.
func fitsAnyBlame(e profile.Event) bool {
	return e.Blame == "" || e.Blame == profile.BlameSampled && e.Unmoved != nil
}

// blameHolders has, for each event and kind of blame, the first profile with such samples.
type blameHolders map[eventBlame]string

type eventBlame struct {
	event string
	blame profile.Blame
}

// add refuses the runs of the named profile if their samples were moved to the instruction
// that waited and those of an earlier one were not, or the other way round.
func (h blameHolders) add(name string, runs []profile.Run) error {
	for _, run := range runs {
		for _, e := range run.Events {
			if fitsAnyBlame(e) || e.Samples == 0 {
				continue
			}
			key := eventBlame{e.Name, e.Blame}
			h[key] = cmp.Or(h[key], name)
			stalled, sampled := h[eventBlame{e.Name, profile.BlameStalled}], h[eventBlame{e.Name, profile.BlameSampled}]
			if stalled != "" && sampled != "" && stalled != sampled {
				return fmt.Errorf("%s has the samples of %s at the instruction that waited, and %s at the one after it, "+
					"so their sum would split a line's share with the next line; record %[1]s again with --blame sampled, "+
					"or read each by itself", stalled, e.Name, sampled)
			}
		}
	}
	return nil
}

// mixedBlame warns where only some runs' hardware told the exact instruction. No flag would make those alike.
func mixedBlame(runs []profile.Run) []profile.Finding {
	names := slices.DeleteFunc(DifferentBlame(runs), func(name string) bool { // exact and stalled mean the same instruction
		isSampled := func(e profile.Event) bool {
			return e.Name == name && e.Blame == profile.BlameSampled && !fitsAnyBlame(e)
		}
		return !slices.ContainsFunc(runs, func(run profile.Run) bool { return slices.ContainsFunc(run.Events, isSampled) })
	})
	if len(names) == 0 {
		return nil
	}
	return []profile.Finding{finding.New(rule.DifferentBlame, profile.Warning, names,
		"The runs charge %s to different instructions, so one line's share may be split with the line after it. "+
			"Functions that are not inlined are right. For lines, sum only the runs of one kind of machine.", text.FirstFew(names))}
}
