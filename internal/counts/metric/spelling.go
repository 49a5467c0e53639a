package metric

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// mostChecked limits the search for spellings, which is slow.
const mostChecked = 20

// mostInOwnFile tells a user's own metric file from a vendor's.
// A vendor's has hundreds, some for events that the catalog lacks, and those are just not measured.
const mostInOwnFile = 30

// CheckEvents refuses metrics that cannot be worked out from t because they
// name an event that neither t nor their machine has.
func CheckEvents(metrics []Metric, t *counts.Table) error {
	var errs []error
	for _, m := range metrics {
		if m.ofManyInFile {
			continue
		}
		for _, name := range m.Eval(t).Missing {
			if len(errs) == mostChecked {
				return errors.Join(errs...)
			}
			if err := m.checkEvent(name, t); err != nil {
				errs = append(errs, fmt.Errorf("metric %s: %w", m.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

func (m Metric) checkEvent(name string, t *counts.Table) error {
	event := eventname.Parse(name)
	inTable := func(c counts.Count) bool { return strings.EqualFold(eventname.Parse(c.Name).Base(), event.Base()) }
	// The catalog has only the events of cores, and a table does not say what other PMUs its machine had.
	uncore := event.PMU != "" && !eventname.IsCorePMU(event.PMU) || strings.HasPrefix(strings.ToLower(event.Event), "unc_")
	if m.machine == nil || !isEvent(name) || uncore || event.RetireLatency || slices.ContainsFunc(t.Counts, inTable) {
		return nil
	}
	_, err := m.machine.Identify(name)
	if err == nil {
		return nil
	}
	var names []string
	for _, c := range t.Counts {
		names = append(names, c.Name)
	}
	if nearest := text.Nearest(name, names); len(nearest) > 0 {
		return fmt.Errorf("%s: unknown event (did you mean %s?)", text.Safe(name), text.Safe(strings.Join(nearest, " or ")))
	}
	return err
}
