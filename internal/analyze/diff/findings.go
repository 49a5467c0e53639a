package diff

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

const (
	// notableSlack is the unattributed share of an event from which it blunts the test.
	notableSlack = 0.05
	// fewRuns, on both sides together, leave the t-test at most four degrees of freedom.
	fewRuns = 6
)

func (c *Comparison) addFindings(lonely [2][]string) {
	c.compareSettings()
	c.findings = append(c.findings, merge.DifferentEvents(slices.Concat(c.sides[0].ledger.Runs, c.sides[1].ledger.Runs))...)
	c.compareLengths()
	c.judgeEvents()
	for n, names := range lonely {
		if len(names) > 0 {
			c.say(profile.Note, "one-sided-event", names, "Only the %s profile measured %s, so there is nothing to compare that with.", c.sides[n].title, strings.Join(names, ", "))
		}
	}
	if last := c.tables[len(c.tables)-1]; last.by == tally.ByLine && slices.ContainsFunc(last.rows[:last.significant], func(r *row) bool { return r.place.Guessed }) {
		c.say(profile.Note, "lines-by-position", nil,
			"Some source was not at hand when these profiles were made, so its lines are paired by their place in the function. If you edited it, trust its function's row first.")
	}
}

func (c *Comparison) say(severity profile.Severity, rule string, events []string, format string, args ...any) {
	c.findings = append(c.findings, profile.Finding{Rule: rule, Severity: severity, Events: events, Message: fmt.Sprintf(format, args...)})
}

// compareSettings warns of what differs between the sides, other than the build.
func (c *Comparison) compareSettings() {
	for _, setting := range []struct {
		rule, noun, effect string
		of                 func(profile.Run) string
	}{
		{"different-cpu", "CPU", "Changes may come from the machine.", func(r profile.Run) string { return r.CPU }},
		{"different-command", "command", "Changes may come from doing other work.", commandOf},
		{"different-source", "kind of source", "Changes may come from how they were measured.", func(r profile.Run) string { return string(r.Source) }},
		{"different-caches", "simulated cache", "Give both the same --cache.", func(r profile.Run) string { return r.Caches }},
	} {
		var values [2][]string
		for n, s := range c.sides {
			for _, run := range s.ledger.Runs {
				values[n] = append(values[n], setting.of(run))
			}
			if len(s.ledger.Runs) == 0 && setting.rule == "different-source" {
				values[n] = []string{"another tool"}
			}
			slices.Sort(values[n])
			values[n] = slices.DeleteFunc(slices.Compact(values[n]), func(value string) bool { return value == "" })
		}
		if len(values[0]) > 0 && len(values[1]) > 0 && !slices.Equal(values[0], values[1]) {
			c.say(profile.Warning, setting.rule, nil, "The %s differs: %s in the base, %s in the new profile. %s",
				setting.noun, firstFew(values[0]), firstFew(values[1]), setting.effect)
		}
	}
}

// commandOf leaves out the program's folder, which two builds seldom share.
func commandOf(run profile.Run) string {
	if len(run.Command) == 0 {
		return ""
	}
	return text.Command(append([]string{path.Base(run.Command[0])}, run.Command[1:]...)...)
}

func firstFew(values []string) string {
	const few = 3
	if len(values) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(values[:few], ", "), len(values)-few)
	}
	return strings.Join(values, ", ")
}

// compareLengths warns where the sides cover different amounts of work by their very making.
func (c *Comparison) compareLengths() {
	base, next := c.sides[0], c.sides[1]
	if a, b := len(base.repeats[0].runs), len(next.repeats[0].runs); a > 0 && b > 0 && a != b {
		c.say(profile.Warning, "different-runs", nil,
			"The base is the sum of %s and the new profile of %s. To compare the means of repeats, use record -r, or give each with --base and --new.",
			text.Plural(a, "run"), text.Plural(b, "run"))
	}
	launched := func(s *side) bool {
		return slices.ContainsFunc(s.ledger.Runs, func(r profile.Run) bool { return len(r.Command) > 0 })
	}
	shorter, longer := min(base.duration, next.duration), max(base.duration, next.duration)
	if !launched(base) && !launched(next) && shorter > 0 && longer > shorter+shorter/5 {
		c.say(profile.Note, "different-duration", nil, "The base covers %s and the new profile %s. Their figures are compared as they are, not per second.",
			base.duration.Round(time.Millisecond), next.duration.Round(time.Millisecond))
	}
}

func (c *Comparison) judgeEvents() {
	runs := slices.Concat(c.sides[0].ledger.Runs, c.sides[1].ledger.Runs)
	for _, check := range []struct {
		severity      profile.Severity
		rule, message string
		applies       func(*event) bool
	}{
		{profile.Warning, "throttled", "The kernel throttled %s, so its count is too low by an unknown amount. Record both again with a larger sa=.",
			func(e *event) bool {
				return slices.ContainsFunc(accounts(runs, e.name), func(a profile.Event) bool { return a.Throttled > 0 })
			}},
		{profile.Warning, "unattributed", "Much of %s is unattributed (lost, or below the SAV). Any line may own that part, so only a larger change than it is marked. Record with a smaller sa= or a larger --ring-size.",
			func(e *event) bool {
				return !e.base.derived && slices.ContainsFunc([]*series{e.base, e.next}, func(s *series) bool { return s.blank.slack > notableSlack*s.total.sum.Value })
			}},
		{profile.Note, "one-run", "With one run a side, the spread between runs is unknown for %s: only sampling noise is allowed for. Record both with -r 5 to measure it.",
			func(e *event) bool {
				return e.total.base.runs == 1 && e.total.next.runs == 1 && e.noise.sampled() && varies(e, accounts(runs, e.name))
			}},
		{profile.Note, "few-runs", "So few runs say little of their spread, so only very large changes in %s are marked. Record five or more a side.",
			func(e *event) bool {
				runs := e.total.base.runs + e.total.next.runs
				return runs > 2 && runs <= fewRuns && e.noise != noNoise
			}},
		{profile.Note, "unknown-noise", "There are no sample counts behind %s, so noise is unknown and no row is marked. Give several profiles a side with --base and --new.",
			func(e *event) bool { return !e.total.known() }},
	} {
		var names []string
		for _, e := range c.events {
			gated := slices.ContainsFunc(c.verdicts, func(v verdict) bool { return v.of == e })
			if (gated || slices.Contains(c.shown, e)) && check.applies(e) {
				names = append(names, e.name)
			}
		}
		if len(names) > 0 {
			c.say(check.severity, check.rule, names, check.message, firstFew(names))
		}
	}
}

// varies reports whether an event is a clock or a hardware event, or may
// be one: metadata without a unit comes from a writer that does not say.
func varies(e *event, accounts []profile.Event) bool {
	return e.unit == nanoseconds || len(accounts) == 0 || slices.ContainsFunc(accounts, func(a profile.Event) bool { return a.Hardware || a.Unit == "" })
}
