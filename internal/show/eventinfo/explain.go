package eventinfo

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/sampler/event"
)

// An Explanation says what some names mean on one machine.
type Explanation struct {
	CPU      string    `json:"cpu"`
	CPUName  string    `json:"cpu_name"`
	Events   []Event   `json:"events"`
	Formulas []Formula `json:"formulas"`
}

// An Event is the meaning of one spec.
type Event struct {
	Name    string   `json:"name"`
	Event   string   `json:"event"`
	About   string   `json:"about"`
	Aliases []string `json:"aliases"`
	Errata  []string `json:"errata"`
	// Unavailable says why it cannot be measured here. Attrs is then what the same CPU with counters would open.
	Unavailable string `json:"unavailable,omitempty"`
	CountOnly   bool   `json:"count_only,omitempty"`
	Attrs       []Attr `json:"attrs"`
	Notes       []Note `json:"notes"`
	Perf        string `json:"perf,omitempty"`
}

// Explain explains each of names: a list of event specs, a metric or a top-down category.
func Explain(m *event.Machine, metrics []metric.Metric, names []string) (Explanation, error) {
	x := Explanation{CPU: m.CPU, CPUName: m.Name, Events: []Event{}, Formulas: []Formula{}}
	var errs []error
	for _, name := range names {
		formulas, err := findFormulas(m, metrics, name)
		if err == nil && formulas == nil {
			err = x.addEvents(m, metrics, name)
		}
		x.Formulas, errs = append(x.Formulas, formulas...), append(errs, err)
	}
	return x, errors.Join(errs...)
}

func (x *Explanation) addEvents(m *event.Machine, metrics []metric.Metric, list string) error {
	specs, err := m.Parse(list)
	errs := []error{err}
	for _, spec := range specs {
		e, err := explainEvent(m, spec)
		if _, unknown := m.Identify(spec.Name); unknown != nil && !isListed(m, spec.Name) {
			nearest := text.Nearest(spec.Name, formulaNames(m, metrics))
			if len(nearest) > 0 {
				err = fmt.Errorf("%w; or did you mean the metric %s?", err, strings.Join(nearest, " or "))
			}
		}
		x.Events, errs = append(x.Events, e), append(errs, err)
	}
	return errors.Join(errs...)
}

// isListed is also true of an alias that this CPU lacks.
func isListed(m *event.Machine, name string) bool {
	return slices.ContainsFunc(m.List(), func(e event.Entry) bool { return strings.EqualFold(e.Name, name) })
}

func explainEvent(m *event.Machine, spec event.Spec) (Event, error) {
	id, err := m.Identify(spec.String())
	if err != nil {
		return Event{}, err
	}
	e := Event{Name: spec.Name, Event: id.Event, About: id.About, Aliases: []string{}, Errata: append([]string{}, id.Errata...), Attrs: []Attr{}, Notes: []Note{}}
	plan, err := e.plan(m, spec)
	if errors.Is(err, event.ErrNoCounters) {
		e.Unavailable = event.ErrNoCounters.Error()
		if m, err = event.ForCPU(m.CPU, m.SMT); err == nil {
			plan, _ = e.plan(m, spec) // nil for an event of the user's own
		}
		err = nil
	}
	if plan != nil {
		described := DescribePlan(m, plan, NoCallGraph)
		e.Name, e.Event = plan.Events[0].Name, plan.Events[0].Event
		e.Attrs, e.Notes, e.Perf = described.Events, described.Notes, described.Perf
	}
	// The other names are those of a counter's event, which IBS does not count.
	onIBS := len(e.Attrs) > 0 && e.Attrs[0].ibs
	for _, name := range append([]string{id.Event}, id.Aliases...) {
		if !onIBS && !slices.ContainsFunc(append([]string{e.Name, e.Event}, e.Aliases...), func(other string) bool { return strings.EqualFold(name, other) }) {
			e.Aliases = append(e.Aliases, name)
		}
	}
	return e, err
}

// plan samples the event, or counts it where that is all it allows.
func (e *Event) plan(m *event.Machine, spec event.Spec) (*event.Plan, error) {
	plan, err := m.Plan([]event.Spec{spec})
	if _, bare := m.Plan([]event.Spec{{Name: spec.Name}}); err != nil && bare != nil {
		if counted, countErr := m.PlanCounting([]event.Spec{spec}); countErr == nil {
			e.CountOnly = true
			return counted, nil
		}
	}
	return plan, err
}

// Write prints the explanation as text.
func (x Explanation) Write(w io.Writer) error {
	s := newSheet(w)
	s.printf("CPU: %s\n", cpuTitle(x.CPU, x.CPUName))
	for _, e := range x.Events {
		e.write(s)
	}
	for _, f := range x.Formulas {
		f.write(s)
	}
	return s.flush()
}

func (e Event) write(s *sheet) {
	s.printf("\n%s\n", text.Safe(strings.TrimSuffix(e.Name+": "+e.About, ": ")))
	if e.Event != e.Name {
		s.row("event", e.Event)
	}
	s.row("also", strings.Join(e.Aliases, ", "))
	s.row("errata", strings.Join(e.Errata, ", "))
	s.row("not here", e.Unavailable)
	if e.CountOnly {
		s.row("use", "hwprof stat; it cannot be sampled")
	}
	for _, a := range e.Attrs {
		if a.Auxiliary {
			s.row("leader", a.Event)
		}
		a.writeRows(s)
		if len(a.Feeds) > 1 {
			s.row("yields", strings.Join(a.Feeds[1:], ", "))
		}
	}
	for _, n := range e.Notes {
		s.row("note", n.Message)
	}
	s.row("with perf", e.Perf)
}
