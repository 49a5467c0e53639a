package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/sums"
)

func (r *recording) planFindings() (findings []Finding) {
	for _, note := range r.plan.Notes {
		findings = append(findings, Finding{Rule: note.Rule, Severity: Note, Events: note.Events, Message: note.Message})
	}
	return findings
}

// trackingFindings tell of code that we could not follow.
func (r *recording) trackingFindings() []Finding {
	var findings []rule.Finding
	if r.LostRecords > 0 {
		advice := "Record again with a larger ring."
		if r.run.Source == Live {
			advice = "Processes that still ran were read from /proc instead. Record again with a larger --ring-size."
		}
		findings = append(findings, rule.LostMappings.Finding(rule.Warning,
			"The kernel dropped %s that may have announced mappings or threads, so some code may be unnamed or misnamed. %s",
			text.Plural(r.LostRecords, "record"), advice))
	}
	dropped := r.droppedPrograms()
	if len(dropped) > 0 {
		findings = append(findings, sums.SetuidFinding(dropped))
	}
	return findingsOf(findings)
}

// droppedPrograms names those that the kernel stopped measuring at exec.
func (r *recording) droppedPrograms() []string {
	if r.cpuWide || r.LostRecords > 0 || r.run.Source != Live {
		return nil
	}
	return r.Census.Dropped
}

// latencyFindings say which latency is shown, where an Intel core gives two.
func (r *recording) latencyFindings() []Finding {
	message := "%s: each latency is that of the whole instruction, which the threshold applies to. " +
		"That includes waiting for earlier stores, and compares with the one latency of older cores."
	if r.run.Source == Imported {
		message = "%s: each latency is that of the cache access, as perf's weight is. " +
			"The threshold applies to the longer instruction latency, so a load may show less than that."
	}
	var names []string
	for i, e := range r.plan.Events {
		twoLatencies := slices.ContainsFunc(e.Attrs, func(attr int) bool { return r.Attrs[attr].TwoLatencies })
		if e.Latency && twoLatencies && r.run.Events[i].Mechanism == ByPEBS {
			names = append(names, e.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []Finding{{
		Rule: rule.LoadLatency.ID(), Severity: Note, Events: names, Subject: "kind",
		Message: fmt.Sprintf(message, strings.Join(names, ", ")),
	}}
}

func (r *recording) stackFindings() []Finding {
	if r.run.Source == Simulated { // the simulator reports on its own call stacks
		return nil
	}
	return findingsOf(r.StackFindings(r.run.CallGraph, r.run.Source == Imported))
}

func findingsOf(made []rule.Finding) (findings []Finding) {
	for _, f := range made {
		findings = append(findings, Finding{Rule: f.Rule.ID(), Severity: Severity(f.Severity), Message: f.Message, Subject: f.Subject})
	}
	return findings
}
