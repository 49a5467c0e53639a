package profile

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/naming"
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
	if dropped := a.droppedPrograms(); len(dropped) > 0 {
		findings = append(findings, warning("setuid",
			"%s was not measured: the kernel drops the events of a program that is setuid or unreadable. To include it, use sudo and -a.",
			strings.Join(dropped, ", ")))
	}
	return findings
}

// droppedPrograms names those that the kernel stopped measuring at exec.
func (a *assembly) droppedPrograms() []string {
	if a.opts.CPUWide || a.lostRecords > 0 || a.run.Source != Live {
		return nil
	}
	return a.dropped
}

// symbolFindings say why hot code has no names or lines.
func (a *assembly) symbolFindings(byPlace []uint64) (findings []Finding) {
	leaves := naming.Leaves{}
	var total, unmapped uint64
	for i, samples := range byPlace {
		total += samples
		if region := a.stacks.places.values[i].region; region == noRegion {
			unmapped += samples
		} else if samples > 0 {
			leaves.Add(a.stacks.mappings[region].File, a.code.locations[i], samples)
		}
	}
	for _, message := range leaves.Warnings(total) {
		findings = append(findings, warning(naming.Rule, "%s", message))
	}
	if share := float64(unmapped) / float64(max(total, 1)); share >= naming.HotShare {
		findings = append(findings, warning("unmapped", "%.0f%% of the samples lie in no known mapping, and stay bare addresses.", 100*share))
	}
	return findings
}
