package audit

import (
	"math"
	"time"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// In a shorter run, what looks like waiting is mostly the start of the program.
const shortestWaitingRun = 100 * time.Millisecond

// blockedShare returns a lower bound for the share of the elapsed time in which
// every thread was blocked. Idle threads add nothing to it: it goes by how
// little the others ran or wanted to.
func (a *audit) blockedShare() float64 {
	b := a.table.Budget
	if b == nil || b.Elapsed < int64(b.Runs)*int64(shortestWaitingRun) {
		return 0
	}
	maybeBusy := b.OnCPU + b.CPUWait + b.Unknown
	return float64(min(b.Elapsed-maybeBusy, b.Blocked)) / float64(b.Elapsed)
}

func (a *audit) mostlyWaits() bool { return a.blockedShare() > 0.5 }

// starvedByWaiting reports whether an event measures CPU time in a program that
// mostly waits. More samples of it would not show where the time goes.
func (a *audit) starvedByWaiting(c counts.Count) bool {
	return a.mostlyWaits() && (c.Sampling.Mechanism == profile.ByClock || c.Name == "cycles")
}

func (a *audit) mostlyWaiting() {
	isWait := func(c counts.Count) bool { return c.Sampling != nil && c.Sampling.Mechanism == profile.BySwitch }
	if !a.mostlyWaits() || a.where(isWait) != nil {
		return
	}
	brief := func(ns int64) string { return text.Brief(float64(ns), schema.Nanoseconds, math.Round) }
	a.add(rule.MostlyWaiting, profile.Warning, nil,
		"The program mostly waits: all its threads were blocked for at least %s of its %s. This profile shows only the %s on a CPU. To see where it waits: %s",
		text.PercentInProse(math.Floor(100*a.blockedShare())/100), brief(a.table.Budget.Elapsed), brief(a.table.Budget.OnCPU), a.next("record", "-e", "WAIT"))
}
