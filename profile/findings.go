package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/text"
	"github.com/hwprof/hwprof/symbolize"
)

func (a *assembly) planFindings() (findings []Finding) {
	for _, note := range a.plan.Notes {
		findings = append(findings, Finding{Rule: note.Rule, Severity: Note, Events: note.Events, Message: note.Message})
	}
	return findings
}

func warning(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// trackingFindings tell of code that we could not follow.
func (a *assembly) trackingFindings() (findings []Finding) {
	if a.lostRecords > 0 {
		advice := "Record again with a larger ring."
		if a.run.Source == Live {
			advice = "Processes that still ran were read from /proc instead. Record again with a larger --ring-size."
		}
		findings = append(findings, warning("lost-mappings",
			"The kernel dropped %s that may have announced mappings or threads, so some code may be unnamed or misnamed. %s",
			text.Plural(a.lostRecords, "record"), advice))
	}
	if len(a.dropped) > 0 && !a.opts.CPUWide && a.lostRecords == 0 && a.run.Source == Live {
		findings = append(findings, warning("setuid",
			"%s was not measured: the kernel drops the events of a program that is setuid or unreadable. To include it, use sudo and -a.",
			strings.Join(a.dropped, ", ")))
	}
	return findings
}

const (
	// hotShare of the samples makes a file's missing lines worth a warning.
	hotShare = 0.02
	// Imports can name hundreds of absent files; the hottest tell the story.
	mostFileWarnings = 5
)

// symbolFindings say why hot code has no names or lines.
func (a *assembly) symbolFindings(byRegion []uint64) (findings []Finding) {
	byFile := map[*symbolize.File]uint64{}
	var files []*symbolize.File
	var total uint64
	for i, samples := range byRegion {
		total += samples
		if i < len(a.stacks.mappings) {
			file := a.stacks.mappings[i].File
			if _, seen := byFile[file]; !seen {
				files = append(files, file)
			}
			byFile[file] += samples
		}
	}
	slices.SortStableFunc(files, func(x, y *symbolize.File) int { return cmp.Compare(byFile[y], byFile[x]) })
	share := func(samples uint64) float64 { return float64(samples) / float64(max(total, 1)) }
	for _, file := range files {
		if err := file.Problem(); err != nil && share(byFile[file]) >= hotShare && len(findings) < mostFileWarnings {
			findings = append(findings, warning("symbols", "%.0f%% of the samples: %v", 100*share(byFile[file]), err))
		}
	}
	if unmapped := byRegion[len(byRegion)-1]; share(unmapped) >= hotShare {
		findings = append(findings, warning("unmapped", "%.0f%% of the samples lie in no known mapping, and stay bare addresses.", 100*share(unmapped)))
	}
	return findings
}
