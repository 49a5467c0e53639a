package run

import (
	"slices"

	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// A Request says what to measure.
type Request struct {
	Machine  *event.Machine
	Events   []string        // lists of specs
	Metrics  []metric.Metric // their events are added
	Topdown  int             // the level whose events are added, or 0
	Passes   bool            // split the events over runs, so that none is multiplexed
	Counting bool            // count without sampling
}

// IsEmpty reports whether the request names no event.
func (r Request) IsEmpty() bool {
	needsEvents := func(m metric.Metric) bool { return len(m.Events()) > 0 }
	return len(r.Events) == 0 && r.Topdown == 0 && !slices.ContainsFunc(r.Metrics, needsEvents)
}

// Plans returns one plan for each run that the request needs.
func (r Request) Plans() ([]*event.Plan, error) {
	specs, err := r.Specs()
	if err != nil {
		return nil, err
	}
	plan := r.Machine.Plan
	if r.Counting {
		plan = r.Machine.PlanCounting
	}
	// Planning them together first reports all bad specs at once.
	whole, err := plan(specs)
	if err != nil || !r.Passes || len(specs) == 0 {
		return []*event.Plan{whole}, err
	}
	passes, err := r.Machine.Passes(specs)
	if err != nil {
		return nil, err
	}
	plans := make([]*event.Plan, len(passes))
	for i, pass := range passes {
		if plans[i], err = plan(pass); err != nil {
			return nil, err
		}
	}
	return plans, nil
}

// Specs returns the events that were named, then those that top-down and the metrics add.
func (r Request) Specs() ([]event.Spec, error) {
	specs, err := r.Machine.Parse(r.Events...)
	if err != nil {
		return nil, err
	}
	needed, err := r.topdownEvents()
	if err != nil {
		return nil, err
	}
	for _, m := range r.Metrics {
		needed = append(needed, m.Events()...)
	}
	var taken []string
	for _, spec := range specs {
		taken = append(taken, r.identity(spec))
		// A formula may use the name that the user gave to an event.
		needed = slices.DeleteFunc(needed, func(name string) bool { return name == spec.Label })
	}
	more, err := event.Parse(needed...)
	for _, spec := range more {
		id := r.identity(spec)
		if !slices.Contains(taken, id) {
			specs, taken = append(specs, spec), append(taken, id)
		}
	}
	return specs, err
}

func (r Request) topdownEvents() ([]string, error) {
	if r.Topdown == 0 {
		return nil, nil
	}
	model, err := topdown.For(r.Machine)
	switch {
	case err != nil:
		return nil, err
	case r.Counting:
		return model.CountingSpecs(r.Topdown)
	}
	return model.Specs(r.Topdown)
}

// identity is equal for two spellings of one event.
func (r Request) identity(spec event.Spec) string {
	spec.Label = ""
	id, err := r.Machine.Identify(spec.String())
	if err != nil {
		return spec.String()
	}
	return id.Event + " " + id.Scope + " " + id.CoreType
}
