package finding

import (
	"slices"
	"syscall"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// OfProfile returns what the reader of a stored profile should know: the runs'
// findings, and that the program failed, which its exit status told only whoever recorded it.
func OfProfile(runs []profile.Run) []profile.Finding {
	return Ranked(append(ofEnds(runs), OfRuns(runs)...))
}

func ofEnds(runs []profile.Run) []profile.Finding {
	if Stored(runs, rule.Interrupted, rule.ExitStatus) {
		return nil
	}
	var ends []profile.End
	runsWith := map[profile.End]int{}
	for _, run := range runs {
		if run.End == nil || run.End.Status == 0 {
			continue
		}
		if !slices.Contains(ends, *run.End) {
			ends = append(ends, *run.End)
		}
		runsWith[*run.End]++
	}
	var findings []profile.Finding
	for _, end := range ends {
		subject := "The program"
		if len(runs) > 1 {
			subject = "In " + text.Count(runsWith[end]) + " of " + text.Plural(len(runs), "run") + " the program"
		}
		r, severity := rule.ExitStatus, profile.Note
		if end.Cause == profile.EndedBySignal {
			r = rule.Interrupted
		}
		if isCrash(end) {
			severity = profile.Warning
		}
		findings = append(findings, New(r, severity, nil, "%s %s, so the profile may hold only a part of its work.", subject, end))
	}
	return findings
}

// isCrash tells a signal that nobody asked for from the usual ways to end the recording of a server.
func isCrash(end profile.End) bool {
	signal := syscall.Signal(end.Signal)
	return end.Cause == profile.EndedBySignal && signal != syscall.SIGINT && signal != syscall.SIGTERM
}
