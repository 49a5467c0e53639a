package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// notableLoss is the share of lost samples from which an estimate without a count is too low to judge.
const notableLoss = 0.01

// refusal says why a gate cannot be judged and what would help, or returns "".
func (c *Comparison) refusal(v Verdict) string {
	return cmp.Or(c.unlikeWork(), c.uncounted(v.of), c.unlikeMeasures(v.of), c.unlikeFocus(v.of), c.unknownSpread(v.of), tooUnsure(v))
}

// unlikeWork finds sides that hold different amounts of work whatever the builds do.
func (c *Comparison) unlikeWork() string {
	ends := c.unlikeEnds()
	if ends != "" {
		return ends + "; record runs that do all their work and end alike"
	}
	parts := c.unlikeParts()
	if parts != "" {
		return parts + "; record all with the same flags"
	}
	base, next := c.sides[0].repeats[0].runs, c.sides[1].repeats[0].runs
	if len(base) == 0 || len(next) == 0 {
		return ""
	}
	shareOneJob := base[0].Rank != nil && next[0].Rank != nil
	if len(base) != len(next) && !shareOneJob {
		return fmt.Sprintf("the base is the sum of %s and the new profile of %s; give each run with --base or --new",
			text.Plural(len(base), "run"), text.Plural(len(next), "run"))
	}
	return unlikeExcerpts(base[0], next[0])
}

func (c *Comparison) uncounted(e *event) string {
	lostMany := func(s *series) bool {
		return s.Recorded.Counted == nil && float64(s.Recorded.Lost) > notableLoss*float64(s.Recorded.Samples)
	}
	if e.lowerBound() || lostMany(e.base) || lostMany(e.next) || finding.Stored(c.runs(), rule.Survivors, rule.DamagedInput, rule.PartialInput) {
		return "its count is a lower bound, since part of the work went uncounted; hwprof report gives the cause"
	}
	return ""
}

// unlikeMeasures finds sides whose figures for an event would differ with one and the same build.
func (c *Comparison) unlikeMeasures(e *event) string {
	isAbout := func(f profile.Finding) bool { return slices.Contains(f.Events, e.next.Recorded.Name) }
	switch {
	case slices.ContainsFunc(merge.DifferentEvents(c.runs()), isAbout):
		return "that name stands for different events; record both with the same -e"
	case e.next.simulated() && differ(c.settings(cachesOf)):
		return "the simulated caches differ; record both with the same --cache"
	case !e.next.simulated() && e.next.blank.varies && differ(c.settings(cpuOf)):
		return "the CPUs differ; record both on one machine, or with --simulate and the same --cache"
	}
	return ""
}

func (c *Comparison) unknownSpread(e *event) string {
	if e.total.known() {
		return ""
	}
	const problem = "one run on a side cannot tell a change from noise; "
	runs := c.sides[1].ledger.Runs
	if len(runs) == 0 || !canRepeat(runs[0]) {
		return problem + "give several profiles each with --base and --new"
	}
	return problem + "record each build with: " + repeatCommand(e, runs[0])
}

// canRepeat reports whether record -r can make a run again.
func canRepeat(run profile.Run) bool {
	return run.Source != profile.Imported && len(run.Command) > 0 && !hasOtherTarget(run) && run.Every == 0
}

// repeatCommand returns the command that records an event five times.
func repeatCommand(e *event, run profile.Run) string {
	words := []string{"hwprof", "record", "-r", "5"}
	switch {
	case e.next.Derived:
		words = append(words, "--topdown")
	case e.next.simulated():
		words = append(words, "--simulate", "-e", strings.TrimSuffix(e.name, schema.SimulatedSuffix))
	default:
		words = append(words, "-e", cmp.Or(e.next.Recorded.Name, e.name))
	}
	if run.Delay > 0 {
		words = append(words, "--delay", time.Duration(run.Delay).String())
	}
	if run.Controlled {
		words = append(words, "--control", "FIFO")
	}
	if run.Paused {
		words = append(words, "--paused")
	}
	words = append(words, run.Target...)
	program := "COMMAND" // its arguments may hold secrets
	if len(run.Command) == 1 {
		program = run.Command[0]
	}
	return text.Command(append(words, program)...)
}

// tooUnsure keeps a gate from passing only because it cannot see: the change is
// above the threshold, and its interval allows for a doubling on top of that.
func tooUnsure(v Verdict) string {
	if v.Change.Relative > v.Threshold && !v.surelyAbove() && v.Change.High > v.Threshold+1 {
		return "it seems to have grown, but its interval is too wide to tell; record more runs with -r, or more samples with a smaller sa="
	}
	return ""
}
