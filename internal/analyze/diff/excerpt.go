package diff

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

// otherTargets returns the flags by which a run measured running processes, CPUs or a control group.
func otherTargets(run profile.Run) []string {
	return slices.DeleteFunc([]string{"-p", "-C", "-a", "--cgroup"}, func(flag string) bool { return !slices.Contains(run.Target, flag) })
}

func hasOtherTarget(run profile.Run) bool { return len(otherTargets(run)) > 0 }

func timeWasUp(run profile.Run) bool {
	return run.End != nil && run.End.Cause == profile.EndedByDuration || finding.Stored([]profile.Run{run}, rule.Duration)
}

// isExcerpt reports whether the user, not the program, decided how long a run was.
func isExcerpt(run profile.Run) bool {
	return timeWasUp(run) || run.Every > 0 || hasOtherTarget(run) && run.End == nil && !ranProgram(run)
}

// ranProgram tells an import of perf record -a ./app from those of perf record -a sleep 5 and of one that Ctrl-C ended.
func ranProgram(run profile.Run) bool {
	if run.Source != profile.Imported || len(run.Command) == 0 || slices.Contains(run.Target, "-p") {
		return false
	}
	name := path.Base(run.Command[0])
	return name != "sleep" && !strings.HasPrefix(name, "perf")
}

// holdsVaryingWork reports whether the work in a run depends on the machine's speed or on what
// else ran, so that even its page faults differ from those of the next run.
func holdsVaryingWork(run profile.Run) bool {
	return isExcerpt(run) || run.Delay > 0 || run.Controlled || hasOtherTarget(run)
}

// partFlags returns the flags that chose which part of the work a run holds, without the values that may well differ.
func partFlags(run profile.Run) []string {
	flags := otherTargets(run)
	if run.Delay > 0 {
		flags = append(flags, "--delay "+time.Duration(run.Delay).String())
	}
	if run.Every > 0 {
		flags = append(flags, "--every "+time.Duration(run.Every).String())
	}
	if timeWasUp(run) && run.Every == 0 { // of the periods of one recording, only the last says so
		flags = append(flags, "--duration")
	}
	if run.Controlled {
		flags = append(flags, "--control")
	}
	if run.Paused {
		flags = append(flags, "--paused")
	}
	return flags
}

// unlikeParts says how some runs were made to cover another part of the work than the first, or returns "".
func (c *Comparison) unlikeParts() string {
	describe := func(run profile.Run) string {
		flags := partFlags(run)
		if len(flags) == 0 {
			return "covers the whole program"
		}
		return "was recorded with " + strings.Join(flags, " ")
	}
	var first, firstSide string
	for _, s := range c.sides {
		for _, run := range s.ledger.Runs {
			switch {
			case first == "":
				first, firstSide = describe(run), s.title
			case describe(run) != first:
				return fmt.Sprintf("a run of the %s profile %s, and one of the %s profile %s", firstSide, first, s.title, describe(run))
			}
		}
	}
	return ""
}

// unlikeExcerpts says how two runs were cut to different lengths, or returns "".
func unlikeExcerpts(base, next profile.Run) string {
	baseTime, nextTime := time.Duration(base.Elapsed), time.Duration(next.Elapsed)
	if (isExcerpt(base) || isExcerpt(next)) && differInLength(baseTime, nextTime) {
		return fmt.Sprintf("the base was recorded for %s and the new profile for %s; give both the same --duration",
			baseTime.Round(time.Millisecond), nextTime.Round(time.Millisecond))
	}
	return ""
}

func differInLength(a, b time.Duration) bool {
	shorter, longer := min(a, b), max(a, b)
	return shorter > 0 && longer > shorter+shorter/5
}
