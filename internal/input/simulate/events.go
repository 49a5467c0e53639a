// Package simulate runs a program under valgrind, and turns the
// counts of its cache and branch models into records for the profile builder.
package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// A quantity is something that the simulator counts.
type quantity int

const (
	l1Miss quantity = iota
	llcMiss
	l1StoreMiss
	llcStoreMiss
	icacheMiss
	loads
	stores
	branches
	branchMiss
	instructions
	quantityCount
)

// costs holds a count of each quantity.
type costs [quantityCount]uint64

func (c *costs) add(other *costs) {
	for q, n := range other {
		c[q] += n
	}
}

// The models, named as callgrind's options for them.
const (
	cacheModel  = "cache-sim"
	branchModel = "branch-sim"
)

var quantities = [quantityCount]struct {
	name    string
	columns []string // callgrind's events that add up to it
	model   string
}{
	l1Miss:       {"L1_MISS", []string{"D1mr"}, cacheModel},
	llcMiss:      {"LLC_MISS", []string{"DLmr"}, cacheModel},
	l1StoreMiss:  {"L1_STORE_MISS", []string{"D1mw"}, cacheModel},
	llcStoreMiss: {"LLC_STORE_MISS", []string{"DLmw"}, cacheModel},
	icacheMiss:   {"ICACHE_MISS", []string{"I1mr"}, cacheModel},
	loads:        {"LOADS", []string{"Dr"}, cacheModel},
	stores:       {"STORES", []string{"Dw"}, cacheModel},
	branches:     {"BRANCHES", []string{"Bc", "Bi"}, branchModel},
	branchMiss:   {"BRANCH_MISS", []string{"Bcm", "Bim"}, branchModel},
	instructions: {"INSTRUCTIONS", []string{"Ir"}, ""},
}

// Events lists the events that can be simulated.
func Events() (names []string) {
	for _, q := range quantities {
		names = append(names, q.name)
	}
	return names
}

func findQuantity(name string) (quantity, error) {
	own := eventname.SimulatedAs(name)
	for i, q := range quantities {
		if q.name == own {
			return quantity(i), nil
		}
	}
	hint := ""
	nearest := text.Nearest(name, Events())
	if nearest != nil {
		hint = " (did you mean " + strings.Join(nearest, " or ") + "?)"
	}
	return 0, fmt.Errorf("%s cannot be simulated%s; use %s, or leave out --simulate", name, hint, strings.Join(Events(), ", "))
}

// withMetrics adds the events of the metrics that can be simulated. The others
// will read "not measured", but one at least has to be possible.
func withMetrics(specs []event.Spec, metrics []Metric) ([]event.Spec, error) {
	specs = slices.Clone(specs)
	var refusals []error
	for _, m := range metrics {
		more, err := addEvents(specs, m.Events)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("the metric %s: %w", m.Name, err))
		} else {
			specs = more
		}
	}
	if len(refusals) > 0 && len(refusals) == len(metrics) {
		return specs, refusals[0]
	}
	return specs, nil
}

func addEvents(specs []event.Spec, names []string) ([]event.Spec, error) {
	for _, name := range names {
		q, err := findQuantity(name)
		given := func(s event.Spec) bool {
			other, otherErr := findQuantity(s.Name)
			return s.Label == name || s.Label == "" && err == nil && otherErr == nil && other == q
		}
		switch {
		case slices.ContainsFunc(specs, given):
		case err != nil:
			return nil, err
		default:
			specs = append(specs, event.Spec{Name: name})
		}
	}
	return specs, nil
}

// planEvents makes one attr for each spec, and returns the quantity of each. No specs means every event.
func planEvents(specs []event.Spec) (*event.Plan, []quantity, error) {
	if len(specs) == 0 {
		for _, name := range Events() {
			specs = append(specs, event.Spec{Name: name})
		}
	}
	var (
		plan    event.Plan
		counted []quantity
		steered []string
		errs    []error
	)
	for _, spec := range specs {
		q, err := findQuantity(spec.Name)
		name := cmp.Or(strings.TrimSuffix(spec.Label, schema.SimulatedSuffix), quantities[q].name) + schema.SimulatedSuffix
		switch {
		case err != nil:
			errs = append(errs, err)
		case spec.Kernel:
			errs = append(errs, fmt.Errorf("%s: the simulator does not see the kernel; leave out :k", spec))
		case spec.Threshold != 0 || spec.CounterMask != 0 || spec.Invert || spec.Edge:
			errs = append(errs, fmt.Errorf("%s: ldlat=, cmask=, inv and edge need a hardware counter; leave them out", spec))
		case slices.ContainsFunc(plan.Events, func(e event.Event) bool { return strings.EqualFold(e.Name, name) }):
			errs = append(errs, fmt.Errorf("%s is given twice; keep one", name))
		case spec.Period != 0 || spec.Freq != 0 || spec.Ops != 0 || spec.Precise != 0:
			steered = append(steered, name)
		}
		columns := strings.Join(quantities[q].columns, "+")
		plan.Events = append(plan.Events, event.Event{Name: name, Event: columns, Unit: "count", Attrs: []int{len(plan.Attrs)}})
		plan.Attrs = append(plan.Attrs, event.Attr{Name: name, Event: columns, PMU: "callgrind", Period: 1, User: true})
		counted = append(counted, q)
	}
	if steered != nil {
		plan.Notes = append(plan.Notes, event.Note{Rule: rule.NotSampled.ID(), Events: steered,
			Message: "The simulator counts every event and takes no samples, so sa= has no effect, nor have freq=, ops= and :p."})
	}
	return &plan, counted, errors.Join(errs...)
}
