package diff

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

func (c *Comparison) compareEnds() {
	problem := c.unlikeEnds()
	if problem != "" {
		c.say(profile.Warning, rule.DifferentEnd, nil, "The runs may not have done the same work: %s.", problem)
		return
	}
	doubt := c.SharedFailure()
	if doubt != "" {
		c.say(profile.Warning, rule.ExitStatus, nil, "%s", doubt)
	}
}

// SharedFailure warns that the runs all exited with one status other than 0, or returns "".
// A gate still judges them, since such a status may be an answer, as that of grep or diff is.
func (c *Comparison) SharedFailure() string {
	failed := func(run profile.Run) bool { return run.End != nil && run.End.Status != 0 }
	runs := c.runs()
	i := slices.IndexFunc(runs, failed)
	if i < 0 || c.unlikeEnds() != "" {
		return ""
	}
	where := "both profiles"
	for _, s := range c.sides {
		if !slices.ContainsFunc(s.ledger.Runs, failed) { // it does not say how it ended
			where = "one profile"
		}
	}
	return fmt.Sprintf("In %s the program %s. If that means failure, these figures are not those of its work.", where, runs[i].End)
}

// unlikeEnds says how a run was killed or ended unlike the others, or returns "".
func (c *Comparison) unlikeEnds() string {
	var first *profile.End
	var firstSide string
	for _, s := range c.sides {
		for _, run := range s.ledger.Runs {
			switch {
			case run.End == nil:
			case run.End.Cause == profile.EndedBySignal:
				return fmt.Sprintf("in the %s profile the program %s", s.title, run.End)
			case wrapperMeaning(run) != "":
				return fmt.Sprintf("in the %s profile the program %s, which %s", s.title, run.End, wrapperMeaning(run))
			case first == nil:
				first, firstSide = run.End, s.title
			case *run.End != *first:
				return fmt.Sprintf("the program %s in a run of the %s profile, and %s in one of the %s profile", first, firstSide, run.End, s.title)
			}
		}
		if finding.Stored(s.ledger.Runs, rule.ExitStatus, rule.Interrupted) {
			return "the runs of the " + s.title + " profile ended differently"
		}
	}
	return ""
}

// wrapperMeaning explains a status by which a script or a launcher says that its program was killed or never ran.
func wrapperMeaning(run profile.Run) string {
	const timedOut, notRunnable, notFound, bySignal, lastSignal = 124, 126, 127, 128, 31
	status := run.End.Status
	switch {
	case status > bySignal && status <= bySignal+lastSignal:
		return fmt.Sprintf("a shell gives for a command that signal %d killed", status-bySignal)
	case status == notRunnable, status == notFound:
		return "a shell gives for a command that could not be run"
	case status == timedOut && len(run.Command) > 0 && filepath.Base(run.Command[0]) == "timeout":
		return "timeout gives for a command that it killed"
	}
	return ""
}
