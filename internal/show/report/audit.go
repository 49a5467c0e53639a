package report

import (
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/counts"
)

// auditAgain renews the findings that a sum of runs outdates, and finds the
// gaps of a tree that the recording did not have.
func (r *Report) auditAgain() {
	runs := r.profile.Runs
	var outdated []rule.Rule
	if len(runs) > 1 && finding.Stored(runs, rule.FewSamples) {
		outdated = append(outdated, rule.FewSamples)
	}
	if r.tree != nil && (len(runs) > 1 || len(runs) == 1 && !finding.Stored(runs, rule.TopdownGap)) {
		outdated = append(outdated, rule.TopdownGap)
	}
	if outdated == nil {
		return
	}
	isOutdated := finding.From(outdated...)
	r.findings = slices.DeleteFunc(r.findings, isOutdated)
	for _, f := range audit.Check(counts.FromRuns(runs, r.opts.Machine), r.opts.Machine) {
		if isOutdated(f) {
			r.findings = append(r.findings, f)
		}
	}
}
