package report

import (
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// RecordedOn returns the CPU of the first run, as far as it is known.
func RecordedOn(p *profile.Profile) (cpu string, smt *bool) {
	if len(p.Runs) > 0 {
		cpu, smt = p.Runs[0].CPU, p.Runs[0].SMT
	}
	if smt == nil && slices.ContainsFunc(p.Pprof.SampleType, func(t *pprof.ValueType) bool { return counts.NeedsSMT(t.Type) }) {
		smt = new(true)
	}
	return cpu, smt
}

// checkOneModel refuses runs whose slots are worked out differently, since
// their samples cannot be told apart once they are summed.
func checkOneModel(p *profile.Profile) error {
	if len(p.Runs) < 2 {
		return nil
	}
	_, usualSMT := RecordedOn(p)
	var machines, models []string
	for _, run := range p.Runs {
		smt := run.SMT != nil && *run.SMT || run.SMT == nil && usualSMT != nil && *usualSMT
		name := run.CPU
		if smt {
			name += " with SMT"
		}
		if slices.Contains(machines, name) {
			continue
		}
		machines = append(machines, name)
		machine, err := event.ForCPU(run.CPU, smt)
		if err != nil {
			continue
		}
		if model, err := topdown.For(machine); err == nil {
			models = append(models, model.Title+model.Evaluate(nil).Formula)
		}
		if len(slices.Compact(slices.Clone(models))) > 1 {
			return fmt.Errorf("the runs are from %s, whose top-down formulas differ; report each machine's profiles apart", strings.Join(machines, " and "))
		}
	}
	return nil
}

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

// sameWork reports whether the events were measured in equally many runs.
func (r *Report) sameWork(events []int) bool {
	var runs []int
	for _, i := range events {
		n := 0
		for _, run := range r.profile.Runs {
			if slices.ContainsFunc(run.Events, func(e profile.Event) bool { return e.Name == r.events[i].Name && !e.NeverRan }) {
				n++
			}
		}
		if n > 0 { // a derived event is in no run's list
			runs = append(runs, n)
		}
	}
	return len(slices.Compact(runs)) <= 1
}
