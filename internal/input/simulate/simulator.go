package simulate

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
)

// Options say what to simulate.
type Options struct {
	Specs []event.Spec // none for every event
	// Metrics add their events to Specs, where the simulator has them all.
	Metrics []Metric
	// Cache is the value of --cache. Root holds the sysfs that tells the rest.
	Cache string
	Root  fs.FS
	// Callers asks for call chains, where callgrind's are right.
	Callers bool
	Tool    Tool // empty for AnyTool
}

// A Metric is the events that a metric's formula needs.
type Metric struct {
	Name   string
	Events []string
}

// A Simulator runs programs with one choice of events and caches.
type Simulator struct {
	plan    *event.Plan
	counted []quantity // by attr
	caches  geometry
	callers bool
	tool    Tool
}

// New checks the options. It does not need valgrind yet.
func New(o Options) (*Simulator, error) {
	specs, metricErr := withMetrics(o.Specs, o.Metrics)
	plan, counted, eventErr := planEvents(specs)
	caches, remarks, cacheErr := chooseCaches(o.Root, o.Cache)
	tool := cmp.Or(o.Tool, AnyTool)
	if err := errors.Join(eventErr, metricErr, cacheErr, tool.validate()); err != nil {
		return nil, err
	}
	s := &Simulator{plan, counted, caches, o.Callers, tool}
	notes := []event.Note{{Rule: rule.Simulated.ID(), Message: s.omissions()}}
	if s.uses(cacheModel) {
		for _, remark := range remarks {
			notes = append(notes, event.Note{Rule: rule.CacheGeometry.ID(), Message: remark})
		}
	}
	plan.Notes = append(notes, plan.Notes...)
	return s, nil
}

// Plan returns the plan for a profile builder, with notes on the model.
func (s *Simulator) Plan() *event.Plan { return s.plan }

// Caches returns the geometry as --cache takes it, or "" if no event needs one.
func (s *Simulator) Caches() string {
	if !s.uses(cacheModel) {
		return ""
	}
	return s.caches.String()
}

func (s *Simulator) uses(model string) bool {
	return slices.ContainsFunc(s.counted, func(q quantity) bool { return quantities[q].model == model })
}

func (s *Simulator) omissions() string {
	text := "These counts come from valgrind's model, not from this CPU, and leave out the kernel and speculation."
	if s.uses(cacheModel) {
		text += " The model has no prefetchers, no middle cache level and no TLB, and threads take turns on one core."
	}
	if s.uses(branchModel) {
		text += " It counts conditional and indirect branches only, and predicts them worse than a recent CPU."
	}
	return text
}
