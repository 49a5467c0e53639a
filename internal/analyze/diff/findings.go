package diff

import (
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

const (
	// notableUnplaced is the unattributed share of an event from which real changes may fail to be significant.
	notableUnplaced = 0.05
	// fewRuns counts the runs of both sides. With no more than this, the t-test has at most four degrees of
	// freedom.
	fewRuns = 6
)

func (c *Comparison) addFindings(lonely [2][]string) {
	c.compareEnds()
	c.compareSettings()
	c.Findings = append(c.Findings, merge.DifferentEvents(c.runs())...)
	c.compareLengths()
	c.carryWarnings()
	c.judgeEvents()
	for n, names := range lonely {
		if len(names) > 0 {
			c.say(profile.Note, rule.OneSidedEvent, names,
				"Only the %s profile measured %s, so there is nothing to compare that with.", c.sides[n].title, strings.Join(names, ", "))
		}
	}
	last := c.Tables[len(c.Tables)-1]
	if last.By == tally.ByLine && slices.ContainsFunc(last.rows[:last.Significant], func(r *row) bool { return r.place.Guessed }) {
		c.say(profile.Note, rule.LinesByPosition, nil,
			"Some source was not at hand when these profiles were made, so its lines are paired by their place in the function. If you edited it, trust its function's row first.")
	}
}

func (c *Comparison) say(severity profile.Severity, r rule.Rule, events []string, format string, args ...any) {
	c.Findings = append(c.Findings, finding.New(r, severity, events, format, args...))
}

// runs returns those of both sides.
func (c *Comparison) runs() []profile.Run {
	return slices.Concat(c.sides[0].ledger.Runs, c.sides[1].ledger.Runs)
}

// carryWarnings repeats the warnings and errors that the profiles hold.
func (c *Comparison) carryWarnings() {
	var stored [2][]profile.Finding
	for n, s := range c.sides {
		stored[n] = slices.DeleteFunc(finding.OfRuns(s.ledger.Runs), func(f profile.Finding) bool { return f.Severity == profile.Note })
	}
	for n, s := range c.sides {
		for _, f := range stored[n] {
			others := stored[1-n]
			switch {
			case !slices.ContainsFunc(others, func(other profile.Finding) bool { return finding.Same(f, other) }):
				f.Message = "In the " + s.title + " profile: " + f.Message
			case n == 0:
				continue // the new profile's stands for both
			case slices.ContainsFunc(others, func(other profile.Finding) bool { return other.Message == f.Message }):
				f.Message = "In both profiles: " + f.Message
			default:
				f.Message = "In both profiles, here with the new one's figures: " + f.Message
			}
			c.Findings = append(c.Findings, f)
		}
	}
}

// compareLengths warns where the sides cover different amounts of work by their very making.
func (c *Comparison) compareLengths() {
	parts := c.unlikeParts()
	if parts != "" && c.unlikeEnds() == "" {
		c.say(profile.Warning, rule.DifferentDuration, nil, "The runs cover different parts of the work: %s.", parts)
	}
	base, next := c.sides[0], c.sides[1]
	a, b := len(base.repeats[0].runs), len(next.repeats[0].runs)
	if a > 0 && b > 0 && a != b {
		c.say(profile.Warning, rule.DifferentRuns, nil,
			"The base is the sum of %s and the new profile of %s. To compare the means of repeats, use record -r, or give each with --base and --new.",
			text.Plural(a, "run"), text.Plural(b, "run"))
	}
	launched := func(s *side) bool {
		return slices.ContainsFunc(s.ledger.Runs, func(r profile.Run) bool { return len(r.Command) > 0 })
	}
	if !launched(base) && !launched(next) && differInLength(base.duration, next.duration) {
		c.say(profile.Note, rule.DifferentDuration, nil, "The base covers %s and the new profile %s. Their figures are compared as they are, not per second.",
			base.duration.Round(time.Millisecond), next.duration.Round(time.Millisecond))
	}
}

// hasUnplaced reports whether either side has more than notableUnplaced of the event in no row.
func (e *event) hasUnplaced() bool {
	return slices.ContainsFunc([]*series{e.base, e.next}, func(s *series) bool { return s.blank.unplaced > notableUnplaced*s.total.sum.Value })
}

func (c *Comparison) judgeEvents() {
	for _, check := range []struct {
		severity profile.Severity
		rule     rule.Rule
		message  string
		applies  func(*event) bool
	}{
		{profile.Warning, rule.Throttled, "The kernel throttled %s, so its count is too low by an unknown amount. Record both again with a larger sa=.",
			func(e *event) bool { return e.throttled() && e.lowerBound() }},
		{profile.Warning, rule.Throttled, "The kernel throttled %s. Its count is whole, but its lines are less sure. Record both again with a larger sa=.",
			func(e *event) bool { return e.throttled() && !e.lowerBound() }},
		{profile.Warning, rule.LowerBound, "Part of the work went uncounted in %s, so its figures are too low by an unknown amount.",
			func(e *event) bool { return e.lowerBound() && !e.throttled() }},
		{profile.Warning, rule.Unattributed, "Much of %s is unattributed (lost, or below the SAV). Any line may own that part, so only a larger change than it is marked. Record with a smaller sa= or a larger --ring-size.",
			func(e *event) bool {
				return !e.base.Derived && !e.throttled() && !e.base.IsWait() && e.hasUnplaced()
			}},
		{profile.Warning, rule.Unattributed, "Much of %s has no stack, and any line may own that part. Record both with sudo, which gives every wait its line.",
			func(e *event) bool { return e.base.IsWait() && e.hasUnplaced() }},
		{profile.Note, rule.OneRun, "With one run on a side, the spread between runs is unknown for %s, so no change is marked. To measure it, record both with -r 5, or give several profiles each with --base and --new.",
			func(e *event) bool { return !e.total.known() && e.noise != unknownNoise }},
		{profile.Note, rule.FewRuns, "So few runs say little of their spread, so only very large changes in %s are marked. Record five or more a side.",
			func(e *event) bool {
				runs := e.total.base.runs + e.total.next.runs
				return e.total.known() && runs > 2 && runs <= fewRuns && e.noise != noNoise
			}},
		{profile.Note, rule.UnknownNoise, "There are no sample counts behind %s, so noise is unknown and no row is marked. Give several profiles a side with --base and --new.",
			func(e *event) bool { return !e.total.known() && e.noise == unknownNoise }},
	} {
		var names []string
		for _, e := range c.events {
			gated := slices.ContainsFunc(c.Verdicts, func(v Verdict) bool { return v.of == e })
			if (gated || slices.Contains(c.shown, e)) && check.applies(e) {
				names = append(names, e.name)
			}
		}
		if len(names) > 0 {
			c.say(check.severity, check.rule, names, check.message, text.FirstFew(names))
		}
	}
}
