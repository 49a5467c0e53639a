// Package audit checks event counts against their samples, against each other
// and against the time that they took, and says in words what is wrong and
// what to run next. A rule fires only beyond sampling error.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// An audit gathers the findings on one table.
type audit struct {
	table    *counts.Table
	machine  *event.Machine
	findings []profile.Finding
	// used holds the types of core on which something was counted.
	used map[string]bool
}

// Rules lists the ids of the rules that can be applied again to a profile.
var Rules = []string{
	"exact-count", "scale", "subset", "identity", "implausible", "few-samples", "resonance", "multiplexed", "never-ran",
	"always-zero", "lost", "throttled", "skid", "overlap", "topdown-gap", "summed-ratio", "unchecked",
}

// Check applies every rule to a table whose events have been identified for
// machine m. The gravest findings come first.
func Check(t *counts.Table, m *event.Machine) []profile.Finding {
	a := &audit{table: t, machine: m, findings: []profile.Finding{}}
	a.checkCounts()
	a.topdownGaps()
	Sort(a.findings)
	return a.findings
}

func (a *audit) checkCounts() {
	a.used = map[string]bool{}
	for _, c := range a.where(func(c counts.Count) bool { return c.Value > 0 }) {
		a.used[c.Scope.CoreType] = true
	}
	for _, part := range a.table.Scopes() {
		s := newScope(a, part)
		s.implausible()
		s.subsets()
		s.identities()
		s.overlaps()
		s.summedRatios()
	}
	a.wrapped()
	a.neverRan()
	a.otherCores()
	a.alwaysZero()
	for _, c := range a.where(sampled) {
		a.throttled(c)
		a.lost(c)
		a.exactCount(c)
	}
	a.fewSamples()
	a.hiddenScale()
	a.multiplexed()
	a.resonance()
	a.skid()
	a.unchecked()
}

// Sort puts the gravest findings first.
func Sort(findings []profile.Finding) {
	order := []profile.Severity{profile.Error, profile.Warning, profile.Note}
	slices.SortStableFunc(findings, func(x, y profile.Finding) int {
		return cmp.Compare(slices.Index(order, x.Severity), slices.Index(order, y.Severity))
	})
}

func (a *audit) add(rule string, severity profile.Severity, about []counts.Count, format string, args ...any) {
	a.findings = append(a.findings, profile.Finding{Rule: rule, Severity: severity, Events: names(about), Message: fmt.Sprintf(format, args...)})
}

// where returns the table's counts that match.
func (a *audit) where(match func(counts.Count) bool) (found []counts.Count) {
	for _, c := range a.table.Counts {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

func sampled(c counts.Count) bool { return c.Measured && c.Sampling != nil }

// next returns the hwprof command that repeats the table's work with other flags.
func (a *audit) next(words ...string) string {
	command := text.Command(slices.Concat([]string{"hwprof"}, words, a.table.TargetFlags)...)
	program := text.Command(a.table.Command...)
	const longest = 100
	switch {
	case program == "" && a.table.TargetFlags != nil:
		return command
	case program == "" || len(program) > longest:
		program = "COMMAND"
	}
	return command + " " + program
}

// recount returns the command that counts these events again, exactly.
func (a *audit) recount(about []counts.Count) string {
	return a.next("stat", "--passes", "-e", specs(about))
}

func specs(about []counts.Count) string {
	var list []string
	seen := map[string]bool{}
	for _, c := range about {
		if !seen[spec(c)] {
			seen[spec(c)], list = true, append(list, spec(c))
		}
	}
	return strings.Join(list, ",")
}

// spec returns a name that hwprof takes for the event.
func spec(c counts.Count) string {
	if c.Spec != "" {
		return c.Spec
	}
	return c.Name
}

func names(about []counts.Count) []string {
	list := make([]string, len(about))
	for i, c := range about {
		list[i] = c.Name
	}
	return list
}

// list joins words as prose, and cuts a long list short.
func list(words []string) string {
	const longest = 6
	switch n := len(words); {
	case n == 1:
		return words[0]
	case n > longest:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:longest-1], ", "), n-longest+1)
	default:
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
}

// verb picks the form that agrees with the number of events.
func verb[T any](about []T, one, many string) string {
	if len(about) == 1 {
		return one
	}
	return many
}

// amount rounds a figure for prose: 24,036, 199.5 M, 52.7 G.
func amount(v float64) string {
	switch {
	case v >= 1e12:
		return fmt.Sprintf("%.2f T", v/1e12)
	case v >= 1e9:
		return fmt.Sprintf("%.1f G", v/1e9)
	case v >= 1e6:
		return fmt.Sprintf("%.1f M", v/1e6)
	}
	return text.Count(v)
}

// percent never rounds a part to nothing or to all.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "under 0.1%"
	case share >= 0.9995 && share < 1:
		return "over 99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}
