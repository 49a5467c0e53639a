package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// A Ledger collects the runs of several profiles.
type Ledger struct {
	Runs   []profile.Run
	holder map[string]string // run id → the profile that brought it
}

// Add adds the runs of the named profile. It refuses a run that it already has.
func (l *Ledger) Add(name string, runs []profile.Run) error {
	if l.holder == nil {
		l.holder = map[string]string{}
	}
	for _, run := range runs {
		if other, ok := l.holder[run.ID]; ok && run.ID != "" {
			return fmt.Errorf("%s and %s both hold run %s, which would count it twice; leave one of them out", other, name, run.ID)
		}
		l.holder[run.ID] = name
		l.Runs = append(l.Runs, run)
	}
	return nil
}

// Findings returns the findings that the merge added to p.
func Findings(p *profile.Profile) []profile.Finding {
	if len(p.Runs) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Runs[0].Findings), func(f profile.Finding) bool { return !ours(f) })
}

// ours reports whether a finding is one that a merge adds.
var ours = finding.From(rule.PartialEvent, rule.DifferentEvent, rule.DifferentBlame)

// standIn makes up a run for another tool's profile, which has none. Without it, the counts of the other runs
// would pass for those of the whole sum.
func standIn(p *profile.Profile) profile.Run {
	run := profile.Run{Source: profile.Imported}
	for _, e := range tally.Events(p) {
		run.Events = append(run.Events, profile.Event{
			Name: e.Name, Unit: e.Unit, Scale: 1, Samples: e.Attributed.Samples, Attributed: uint64(max(e.Attributed.Value, 0)),
		})
	}
	return run
}

// addRuns adds the stand-ins that share an event with a real run. It replaces
// the findings of earlier merges with those of this one, which go to the first run.
func addRuns(p *profile.Profile, standIns []profile.Run) {
	runs := slices.Concat(p.Runs, standIns)
	var measured [][]string
	for i, run := range runs {
		runs[i].Findings = slices.DeleteFunc(slices.Clone(run.Findings), ours)
		var names []string
		for _, event := range run.Events {
			if !event.NeverRan {
				names = append(names, event.Name)
			}
		}
		measured = append(measured, names)
	}
	findings := slices.Concat(DifferentEvents(runs), mixedBlame(runs), partialEvents(measured))
	if len(p.Runs) > 0 {
		runs[0].Findings = append(runs[0].Findings, findings...)
		recorded := slices.Concat(measured[:len(p.Runs)]...)
		p.Runs = runs[:len(p.Runs)]
		for _, run := range standIns {
			if slices.ContainsFunc(run.Events, func(e profile.Event) bool { return slices.Contains(recorded, e.Name) }) {
				p.Runs = append(p.Runs, run)
			}
		}
		return
	}
	for _, f := range findings {
		p.Pprof.Comments = append(p.Pprof.Comments, text.Safe(f.Message))
	}
}

// partialEvents takes the names of the events that each run measured.
func partialEvents(measured [][]string) []profile.Finding {
	var names []string
	runsWith := map[string]int{}
	for _, name := range slices.Concat(measured...) {
		runsWith[name]++
		if runsWith[name] == 1 {
			names = append(names, name)
		}
	}
	var partial, parts []string
	even := true
	for _, name := range names {
		even = even && runsWith[name] == runsWith[names[0]]
		if runsWith[name] < len(measured) {
			partial = append(partial, name)
			parts = append(parts, fmt.Sprintf("%s in %s", name, text.Count(runsWith[name])))
		}
	}
	if len(partial) == 0 {
		return nil
	}
	severity, effect := profile.Warning, "The sums cover different amounts of work, so do not divide one by another."
	if even { // as after passes
		severity, effect = profile.Note, "A ratio of two events holds only if the runs did the same work."
	}
	return []profile.Finding{{
		Rule: rule.PartialEvent.ID(), Severity: severity, Events: partial,
		Message: fmt.Sprintf("Of %s, not all measured every event: %s. %s", text.Plural(len(measured), "run"), strings.Join(parts, ", "), effect),
	}}
}

// DifferentEvents returns a warning for each name that stands for different
// events in different runs.
func DifferentEvents(runs []profile.Run) []profile.Finding {
	var findings []profile.Finding
	first, warned := map[string]profile.Event{}, map[string]bool{}
	for _, run := range runs {
		for _, event := range run.Events {
			other, ok := first[event.Name]
			if !ok {
				first[event.Name] = event
			} else if !sameEvent(event, other) && !warned[event.Name] {
				warned[event.Name] = true
				findings = append(findings, profile.Finding{
					Rule: rule.DifferentEvent.ID(), Severity: profile.Warning, Events: []string{event.Name},
					Message: fmt.Sprintf("%s stands for %s in one run and for %s in another, so its figures mix two things. Record both with the same event, or name them apart with :name=TEXT.",
						event.Name, meaning(other), meaning(event)),
				})
			}
		}
	}
	return findings
}

// sameEvent reports whether two runs measured the same thing. A field that either run leaves empty is not
// compared.
func sameEvent(a, b profile.Event) bool {
	agree := func(x, y string) bool { return x == "" || y == "" || strings.EqualFold(x, y) }
	// A tracepoint's id changes with the kernel, and a watched variable's address with the build.
	namedOnly := a.Mechanism == b.Mechanism && (a.Mechanism == profile.ByTracepoint || a.Mechanism == profile.ByWatchpoint)
	sameEncoding := namedOnly || agree(a.Config, b.Config) && agree(a.Config1, b.Config1)
	return agree(a.Event, b.Event) && sameEncoding && agree(a.Scope, b.Scope)
}

func meaning(e profile.Event) string {
	details := slices.DeleteFunc([]string{e.Config, e.Config1, e.Scope}, func(s string) bool { return s == "" })
	if len(details) == 0 {
		return e.Event
	}
	return fmt.Sprintf("%s (%s)", e.Event, strings.Join(details, ", "))
}
