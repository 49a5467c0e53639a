// Package result turns a table of counts into the result of stat and check:
// the counts, their metrics, the top-down tree and the audit's findings.
package result

import (
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// Figures maps names to values, where nil is "not measured".
type Figures map[string]*float64

// A Result is all that a table of counts says.
type Result struct {
	Counts   Figures           `json:"counts"`
	Metrics  Figures           `json:"metrics"`
	Topdown  Figures           `json:"topdown"`
	Findings []profile.Finding `json:"findings"`

	Events  []Event `json:"events"`
	CPU     string  `json:"cpu,omitempty"`
	Runs    int     `json:"runs,omitempty"`
	Passes  int     `json:"passes,omitempty"`
	Elapsed float64 `json:"elapsed_seconds,omitempty"`
	CPUTime float64 `json:"cpu_seconds,omitempty"`

	Intervals []Part `json:"intervals,omitempty"`
	PerCPU    []Part `json:"per_cpu,omitempty"`

	// The rest is what the figures above were made from.
	Table     *counts.Table  `json:"-"`
	Machine   *event.Machine `json:"-"`
	Evaluated []Evaluated    `json:"-"`
	Tree      *topdown.Node  `json:"-"` // nil without top-down events
	Model     *topdown.Model `json:"-"`
}

// An Event tells how good one count is.
type Event struct {
	Name  string   `json:"name"`
	Event string   `json:"event"`
	Unit  string   `json:"unit"`
	Count *float64 `json:"count"`
	// LowerBound is set when a part of the work went uncounted.
	LowerBound bool `json:"lower_bound,omitempty"`
	// Elsewhere is the share of the CPU time that passed on a type of core that lacks the event.
	Elsewhere float64 `json:"on_other_cores,omitempty"`
	// Scope is "u", "k" or "uk", where the privilege levels are known.
	Scope string `json:"scope,omitempty"`
	// OnCounter is the share of the time that it was counted, where that is known.
	OnCounter *float64 `json:"on_counter,omitempty"`
	// Spread is the standard error of a mean of runs.
	Spread  *float64 `json:"spread,omitempty"`
	Samples *uint64  `json:"samples,omitempty"`
	SAV     uint64   `json:"sav,omitempty"`
	Scale   float64  `json:"scale,omitempty"`
	// Low and High are the 95% interval of a count that was made from samples.
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

// Evaluated is a metric with its value.
type Evaluated struct {
	metric.Metric
	Value metric.Value
}

// Of analyses a table whose events have been identified for m. Without chosen
// metrics it shows the built-in ones that the counts allow. notes are findings
// that were made when the events were opened.
func Of(t *counts.Table, m *event.Machine, chosen []metric.Metric, notes []profile.Finding) *Result {
	r := &Result{
		Counts: countsOf(t), Topdown: Figures{}, Events: []Event{},
		Findings: finding.Ranked(append(audit.Check(t, m), notes...)),
		CPU:      m.CPU, Runs: t.Runs, Passes: t.Passes, Elapsed: t.Elapsed, CPUTime: t.CPUTime,
		Table: t, Machine: m,
	}
	for _, c := range t.Counts {
		r.Events = append(r.Events, describe(c, t))
	}
	r.Evaluated = evaluate(t, chosen)
	if chosen == nil {
		r.Evaluated = builtin(t, m)
	}
	r.Metrics = figuresOf(r.Evaluated)
	r.Tree, r.Model = audit.Topdown(t, m)
	for _, n := range r.Nodes() {
		r.Topdown[n.Key()] = optional(n.Share, n.Measured)
	}
	return r
}

// Failed reports whether some finding is an error.
func (r *Result) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f profile.Finding) bool { return f.Severity == profile.Error })
}

func optional(value float64, measured bool) *float64 {
	if !measured {
		return nil
	}
	return &value
}

// rounded gives a count in whole events, and keeps the decimals of joules and the like.
func rounded(c counts.Count) *float64 {
	if c.Unit == "" || c.Unit == counts.Nanoseconds {
		c.Value = math.Round(c.Value)
	}
	return optional(c.Value, c.Measured)
}

func countsOf(t *counts.Table) Figures {
	figures := Figures{}
	for _, c := range t.Counts {
		figures[c.Name] = rounded(c)
	}
	return figures
}

func describe(c counts.Count, t *counts.Table) Event {
	e := Event{Name: c.Name, Event: c.Event, Unit: c.Unit, Count: rounded(c), LowerBound: c.LowerBound, Elsewhere: c.Elsewhere}
	e.Spread = optional(c.Spread, c.Measured && (t.Runs > 1 || c.Spread > 0))
	if e.Unit == "" {
		e.Unit = "count"
	}
	switch {
	case c.Unit != "" && c.Unit != counts.Nanoseconds: // energy and the like belong to no level
	case c.Unit == "" && c.Scope.Levels != "":
		e.Scope = c.Scope.Levels
	case t.Origin == counts.Stat || t.Origin == counts.Recorded: // a clock counts both, whatever it samples
		e.Scope = "uk"
	}
	switch {
	case c.Share > 0:
		e.OnCounter = &c.Share
	case c.Measured && t.Origin != counts.Plain && t.Origin != counts.VTune && t.Origin != counts.Likwid:
		e.OnCounter = new(1.0)
	}
	s := c.Sampling
	if s != nil && c.Measured && s.Kind != profile.KindSimulated {
		e.Samples, e.SAV, e.Scale = &s.Estimate.Samples, s.SAV, s.Scale
		if !s.Counted && s.Weight() > 0 && s.Kind != profile.KindComplete && !c.LowerBound {
			low, high := s.Estimate.Bounds(s.Weight())
			e.Low, e.High = new(math.Round(low)), new(math.Round(high))
		}
	}
	return e
}

// evaluate lets a chosen metric mix privilege levels, but not counts of different runs.
func evaluate(t *counts.Table, metrics []metric.Metric) (values []Evaluated) {
	parts := t.ByRuns()
	for _, m := range metrics {
		value := m.Eval(t)
		if value.Measured && len(parts) > 1 {
			value = firstMeasured(m, parts)
			if !value.Measured {
				value.Missing = []string{"its events from the same runs"}
			}
		}
		values = append(values, Evaluated{m, value})
	}
	return values
}

func firstMeasured(m metric.Metric, tables []*counts.Table) metric.Value {
	for _, t := range tables {
		value := m.Eval(t)
		if value.Measured {
			return value
		}
	}
	return metric.Value{}
}

// builtin returns the built-in metrics that counts of one scope allow, each for the largest such scope.
func builtin(t *counts.Table, m *event.Machine) (values []Evaluated) {
	scopes := t.Scopes()
	for _, candidate := range metric.Builtin(m) {
		value := firstMeasured(candidate, scopes)
		if value.Measured {
			values = append(values, Evaluated{candidate, value})
		}
	}
	return values
}

func figuresOf(values []Evaluated) Figures {
	figures := Figures{}
	for _, v := range values {
		figures[v.Name] = optional(v.Value.Value, v.Value.Measured)
	}
	return figures
}

// Nodes returns the top-down nodes that are worth showing, parents first: the measured ones and their children.
func (r *Result) Nodes() []*topdown.Node {
	if r.Tree == nil {
		return nil
	}
	return nodesBelow(r.Tree)
}

func nodesBelow(n *topdown.Node) (nodes []*topdown.Node) {
	for _, child := range n.Children {
		if child.Unattributed && (child.Share < 0.0005 || !audit.IsSplit(n)) {
			continue
		}
		nodes = append(nodes, child)
		if child.Measured {
			nodes = append(nodes, nodesBelow(child)...)
		}
	}
	return nodes
}
