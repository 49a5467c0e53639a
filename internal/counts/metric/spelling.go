package metric

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/profile"
)

// mostNamed limits the events that a message names, since the search for their spellings is slow.
const mostNamed = 10

// A strayEvent stands in a metric, and neither the table nor its machine has it.
type strayEvent struct {
	metric, name string
	cause        error
}

// CheckEvents looks for events in metrics that neither t nor their machine has.
//
// One in a metric that the user named or defined is an error. A metric that came
// with its group or file may be a vendor's, with events that are newer than our
// catalog. It gets a warning, and does not keep the others from being shown.
func CheckEvents(metrics []Metric, t *counts.Table) ([]profile.Finding, error) {
	var inNamed, inOthers []strayEvent
	sound := 0
	for _, m := range metrics {
		strays := m.strayEvents(t)
		switch {
		case len(strays) == 0:
			sound++
		case m.named:
			inNamed = append(inNamed, strays...)
		default:
			inOthers = append(inOthers, strays...)
		}
	}
	switch {
	case len(inNamed) > 0:
		return nil, refuse(inNamed, t)
	case len(inOthers) == 0:
		return nil, nil
	case sound == 0:
		return nil, refuse(inOthers, t)
	}
	return []profile.Finding{warn(inOthers, t)}, nil
}

func (m Metric) strayEvents(t *counts.Table) (strays []strayEvent) {
	if m.machine == nil {
		return nil
	}
	for _, name := range m.Eval(t).Missing {
		event := eventname.Parse(name)
		inTable := func(c counts.Count) bool { return strings.EqualFold(eventname.Parse(c.Name).Base(), event.Base()) }
		if !isEvent(name) || isBeyondCatalog(event) || slices.ContainsFunc(t.Counts, inTable) {
			continue
		}
		if _, err := m.machine.Identify(name); err != nil {
			strays = append(strays, strayEvent{m.Name, name, err})
		}
	}
	return strays
}

// isBeyondCatalog reports whether a name is of no event of the cores, which alone
// the catalog has. A table does not say what other PMUs its machine had.
func isBeyondCatalog(event eventname.Name) bool {
	lower := strings.ToLower(event.Event)
	otherPMU := event.PMU != "" && !eventname.IsCorePMU(event.PMU)
	return otherPMU || strings.HasPrefix(lower, "unc_") || lower == "tsc" || event.RetireLatency
}

// nearest returns the names that may have been meant: those of the table, or else the machine's.
func (s strayEvent) nearest(t *counts.Table) (names []string, inTable bool) {
	for _, c := range t.Counts {
		names = append(names, c.Name)
	}
	names = text.Nearest(s.name, names)
	if len(names) > 0 {
		return names, true
	}
	if unknown, ok := errors.AsType[*eventname.UnknownError](s.cause); ok {
		return unknown.Nearest, false
	}
	return nil, false
}

func didYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " (did you mean " + text.Safe(strings.Join(names, " or ")) + "?)"
}

func refuse(strays []strayEvent, t *counts.Table) error {
	var errs []error
	for _, s := range strays[:min(len(strays), mostNamed)] {
		cause := s.cause
		if names, inTable := s.nearest(t); inTable {
			cause = fmt.Errorf("%s: unknown event%s", text.Safe(s.name), didYouMean(names))
		}
		errs = append(errs, fmt.Errorf("metric %s: %w", text.Safe(s.metric), cause))
	}
	return errors.Join(errs...)
}

func warn(strays []strayEvent, t *counts.Table) profile.Finding {
	var items []string
	seen := map[string]bool{}
	for _, s := range strays {
		if !seen[s.name] && len(items) < mostNamed {
			names, _ := s.nearest(t)
			items = append(items, text.Safe(s.name+" in "+s.metric)+didYouMean(names))
		}
		seen[s.name] = true
	}
	list := text.AndMore(items, len(seen))
	return profile.Finding{
		Rule: rule.MetricEvent.ID(), Severity: profile.Warning, Events: []string{},
		Message: "Some metrics are not measured, since they name events that neither the counts nor the CPU have: " + list +
			". Correct the names, or pick other metrics with -M.",
	}
}
