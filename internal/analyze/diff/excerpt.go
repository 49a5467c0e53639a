package diff

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

// hasOtherTarget reports whether a run measured running processes, CPUs or a control group.
func hasOtherTarget(run profile.Run) bool {
	return slices.ContainsFunc(run.Target, func(flag string) bool {
		return slices.Contains([]string{"-p", "-C", "-a", "--cgroup"}, flag)
	})
}

// isExcerpt reports whether the user, not the program, decided how long a run was.
func isExcerpt(run profile.Run) bool {
	timeWasUp := run.End != nil && run.End.Cause == profile.EndedByDuration || finding.Stored([]profile.Run{run}, rule.Duration)
	return timeWasUp || run.Every > 0 || hasOtherTarget(run) && run.End == nil
}

// holdsVaryingWork reports whether the work in a run depends on the machine's speed or on what
// else ran, so that even its page faults differ from those of the next run.
func holdsVaryingWork(run profile.Run) bool {
	return isExcerpt(run) || run.Delay > 0 || hasOtherTarget(run)
}

// unlikeExcerpts says how two runs cover different spans of time, or returns "".
func unlikeExcerpts(base, next profile.Run) string {
	if base.Delay != next.Delay {
		return fmt.Sprintf("the base was recorded from %s on and the new profile from %s on; give both the same --delay",
			time.Duration(base.Delay), time.Duration(next.Delay))
	}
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
