// Package run wires a source of records, the profile builder, top-down
// and the audit into one run, and saves and sums up its profile.
package run

import (
	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// ruleTopdown is the finding that a tree could not be derived.
const ruleTopdown = "topdown"

// FinishOptions say how to complete a profile.
type FinishOptions struct {
	Machine *event.Machine // the one that it was recorded on
	Topdown bool
}

// Finish adds what a builder leaves out: the top-down tree, the audit's
// findings and the fingerprints of the source. A tree that cannot be derived
// is a finding, since the samples are worth keeping without it.
func Finish(p *profile.Profile, o FinishOptions) {
	run := &p.Runs[0]
	if o.Topdown {
		model, err := topdown.For(o.Machine)
		if err == nil {
			_, err = model.Derive(p)
		}
		if err != nil {
			run.Findings = append(run.Findings, profile.Finding{Rule: ruleTopdown, Severity: profile.Warning, Message: "Top-down is not measured: " + err.Error()})
		}
	}
	run.Findings = append(run.Findings, audit.Check(counts.FromRuns(p.Runs, o.Machine), o.Machine)...)
	run.Findings = finding.Ranked(run.Findings)
	source.AttachFingerprints(p)
}
