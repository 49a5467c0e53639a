// Package finding says when two findings are the same, and gathers those of many runs.
package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// New returns a finding of a rule.
func New(r rule.Rule, severity profile.Severity, events []string, format string, args ...any) profile.Finding {
	return profile.Finding{Rule: r.ID(), Severity: severity, Events: events, Message: fmt.Sprintf(format, args...)}
}

// From returns a test for findings of any of the rules.
func From(rules ...rule.Rule) func(profile.Finding) bool {
	return func(f profile.Finding) bool { return slices.Contains(rules, rule.Rule(f.Rule)) }
}

// Stored reports whether any run has a finding of one of the rules.
func Stored(runs []profile.Run, rules ...rule.Rule) bool {
	return slices.ContainsFunc(runs, func(run profile.Run) bool { return slices.ContainsFunc(run.Findings, From(rules...)) })
}

// An identity is what a finding is about. Runs may word it differently, each with its own figures.
type identity struct {
	rule, events, subject string
	severity              profile.Severity
}

var (
	// The first release stored no subject for these, so there only the message tells the file or the cause.
	needsSubject   = From(rule.Symbols, rule.UnwindTable, rule.Setuid, rule.Truncated, rule.FramePointers)
	leadingFigures = regexp.MustCompile(`^(About )?[\d,]+( of [\d,]+)?`)
)

func identityOf(f profile.Finding) identity {
	id := identity{rule: f.Rule, events: strings.Join(f.Events, "\x00"), subject: f.Subject, severity: f.Severity}
	if f.Subject == "" && len(f.Events) == 0 && needsSubject(f) {
		id.subject = leadingFigures.ReplaceAllString(f.Message, "")
	}
	return id
}

// Same reports whether two findings say one thing, if perhaps with other figures.
func Same(a, b profile.Finding) bool {
	return identityOf(a) == identityOf(b) || wordingOf(a) == wordingOf(b)
}

// A wording is what a reader sees of a finding.
type wording struct{ rule, message string }

func wordingOf(f profile.Finding) wording { return wording{f.Rule, f.Message} }

// Ranked returns the findings without repeats, the gravest first. It is never nil.
// Before them all comes mostly-waiting, which says that the rest is about a small part of the time.
func Ranked(findings []profile.Finding) []profile.Finding {
	ranked, said := []profile.Finding{}, map[wording]bool{}
	for _, f := range findings {
		if !said[wordingOf(f)] {
			said[wordingOf(f)] = true
			ranked = append(ranked, f)
		}
	}
	gravity := map[profile.Severity]int{profile.Error: 2, profile.Warning: 1}
	slices.SortStableFunc(ranked, func(a, b profile.Finding) int { return cmp.Compare(gravity[b.Severity], gravity[a.Severity]) })
	i := slices.IndexFunc(ranked, From(rule.MostlyWaiting))
	if i > 0 {
		waiting := ranked[i]
		ranked = slices.Insert(slices.Delete(ranked, i, i+1), 0, waiting)
	}
	return ranked
}

// OfRuns returns the runs' findings, ranked. Where several runs have one in
// different words, the first run's stands for them all.
func OfRuns(runs []profile.Run) []profile.Finding {
	type occurrence struct {
		first, last, runs int
		wordings          map[string]bool // those of the first run
		reworded          bool
	}
	seen := map[identity]*occurrence{}
	for n, run := range runs {
		for _, f := range run.Findings {
			o := seen[identityOf(f)]
			if o == nil {
				o = &occurrence{first: n, last: n, runs: 1, wordings: map[string]bool{}}
				seen[identityOf(f)] = o
			}
			if n == o.first {
				o.wordings[f.Message] = true
			}
			if n != o.last {
				o.last = n
				o.runs++
			}
			o.reworded = o.reworded || !o.wordings[f.Message]
		}
	}
	var findings []profile.Finding
	for n, run := range runs {
		for _, f := range run.Findings {
			o := seen[identityOf(f)]
			if n != o.first {
				continue
			}
			if o.reworded {
				f.Message = fmt.Sprintf("In %s of %s, of which this is the first: %s",
					text.Count(o.runs), text.Plural(len(runs), "run"), f.Message)
			}
			findings = append(findings, f)
		}
	}
	return Ranked(findings)
}
