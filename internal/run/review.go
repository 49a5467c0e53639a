package run

import (
	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// review completes a builder's profile with the top-down tree if it is wanted, the audit's findings and the
// fingerprints of the source. If the tree cannot be derived it returns why, and the profile has a finding and is
// complete without it.
func review(p *profile.Profile, m *event.Machine, wantTree bool) (treeErr error) {
	if wantTree {
		treeErr = deriveTree(p, m)
	}
	run := &p.Runs[0]
	if treeErr != nil {
		message := "Top-down is not measured: " + treeErr.Error()
		run.Findings = append(run.Findings, profile.Finding{Rule: rule.Topdown.ID(), Severity: profile.Warning, Message: message})
	}
	run.Findings = append(run.Findings, audit.Check(counts.FromRuns(p.Runs, m), m)...)
	run.Findings = finding.Ranked(run.Findings)
	source.AttachFingerprints(p)
	return treeErr
}

func deriveTree(p *profile.Profile, m *event.Machine) error {
	model, err := topdown.For(m)
	if err == nil {
		_, err = model.Derive(p)
	}
	return err
}
