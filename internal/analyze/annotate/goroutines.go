package annotate

import (
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// goSleepers are the functions below which a thread of Go's runtime sleeps without a goroutine to run.
var goSleepers = []string{"runtime.findRunnable", "runtime.stopm", "runtime.stoplockedm", "runtime.sysmon", "runtime.templateThread"}

// GoroutineWaits is the pass that says when the longest waits are those of Go's scheduler.
// Their rows lead the summary, and tell nothing of what a goroutine waits for.
func GoroutineWaits(p *profile.Profile, _ Binaries) []profile.Finding {
	if !slices.ContainsFunc(p.Runs[0].Events, func(e profile.Event) bool { return e.Mechanism == profile.BySwitch }) {
		return nil
	}
	var findings []profile.Finding
	for _, e := range tally.Events(p) {
		if e.Recorded.Mechanism != profile.BySwitch {
			continue
		}
		var asleep stats.Estimate
		for _, s := range p.Pprof.Sample {
			if !pprofio.IsUnattributed(s) && slices.ContainsFunc(s.Location, isGoSleeper) {
				e.AddTo(&asleep, s)
			}
		}
		if asleep.Value > e.Attributed.Value/2 {
			findings = append(findings, finding.New(rule.GoroutineWaits, profile.Note, []string{e.Name},
				"%s of %s is in threads of Go's runtime that had no goroutine to run. A goroutine that waits on a channel, a lock, a timer or "+
					"a socket has no thread, and so no row: use Go's block and mutex profiles, or runtime/trace.",
				text.PercentInProse(asleep.Value/e.Total()), e.Name))
		}
	}
	return findings
}

func isGoSleeper(location *pprof.Location) bool {
	return slices.ContainsFunc(location.Line, func(l pprof.Line) bool { return l.Function != nil && slices.Contains(goSleepers, l.Function.Name) })
}
