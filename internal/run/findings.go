package run

import (
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

func storedFinding(f rule.Finding) profile.Finding {
	return profile.Finding{Rule: f.Rule.ID(), Severity: profile.Severity(f.Severity), Message: f.Message, Subject: f.Subject}
}

func findingsOf(notes []event.Note, severity profile.Severity) (findings []profile.Finding) {
	for _, note := range notes {
		findings = append(findings, profile.Finding{Rule: note.Rule, Severity: severity, Events: note.Events, Message: note.Message})
	}
	return findings
}
