// Package audit checks event counts against their samples, against each other
// and against the time that they took, and says in words what is wrong and
// what to run next. A rule fires only beyond sampling error.
package audit

import (
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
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

// Rules lists the rules that can be applied again to a profile.
var Rules = []rule.Rule{
	rule.ExactCount, rule.Scale, rule.Subset, rule.Identity, rule.Implausible, rule.FewSamples, rule.Resonance,
	rule.Multiplexed, rule.NeverRan, rule.AlwaysZero, rule.Lost, rule.Throttled, rule.Skid, rule.Overlap,
	rule.TopdownGap, rule.SummedRatio, rule.Unchecked, rule.MostlyWaiting, rule.SkippedTicks,
}

// Check applies every rule to a table whose events have been identified for
// machine m. The gravest findings come first.
func Check(t *counts.Table, m *event.Machine) []profile.Finding {
	a := &audit{table: t, machine: m, findings: slices.Clone(t.Findings)}
	a.mostlyWaiting()
	a.checkCounts()
	a.topdownGaps()
	return finding.Ranked(a.findings)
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

func (a *audit) add(r rule.Rule, severity profile.Severity, about []counts.Count, format string, args ...any) {
	a.findings = append(a.findings, finding.New(r, severity, names(about), format, args...))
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

// sampled reports whether the rules about sampling apply to a count. They do not to WAIT, which has no period to
// choose, and whose losses were reported when it was recorded.
func sampled(c counts.Count) bool {
	return c.Measured && c.Sampling != nil && c.Sampling.Mechanism != profile.BySwitch
}

func names(about []counts.Count) []string {
	list := make([]string, len(about))
	for i, c := range about {
		list[i] = c.Name
	}
	return list
}

// verb picks the form that agrees with the number of events.
func verb[T any](about []T, one, many string) string {
	if len(about) == 1 {
		return one
	}
	return many
}
