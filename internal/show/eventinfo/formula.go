package eventinfo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// A Formula is a metric or a top-down category.
type Formula struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"` // "metric" or "topdown"
	About   string   `json:"about"`
	Formula string   `json:"formula"`
	Unit    string   `json:"unit"`
	Events  []string `json:"events"`
	Parts   []string `json:"parts,omitempty"`
	Advice  string   `json:"advice,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Command string   `json:"command"` // one that measures it
}

// findFormulas returns nil, nil for a name that may be an event's.
func findFormulas(m *event.Machine, metrics []metric.Metric, name string) ([]Formula, error) {
	for _, each := range metrics {
		if strings.EqualFold(each.Name, name) {
			return []Formula{metricFormula(each)}, nil
		}
	}
	// TOPDOWN.SLOTS is an event, and topdown.slots a category.
	if _, err := m.Identify(name); err == nil && !topdown.IsDerived(name) {
		return nil, nil
	}
	lower := strings.ToLower(name)
	explicit := lower == "topdown" || topdown.IsDerived(lower)
	model, err := topdown.For(m)
	if err != nil {
		if explicit {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return nil, nil
	}
	root := model.Evaluate(nil)
	node := root.Find(name)
	if lower == "topdown" {
		node = root
	}
	if node == nil && explicit {
		var names []string
		for node := range root.All() {
			names = append(names, node.Name)
		}
		return nil, fmt.Errorf("the %s has no category %s; it has %s", model.Title, name, strings.Join(names, ", "))
	}
	if node == nil {
		return nil, nil
	}
	f := Formula{
		Name: node.Name, Kind: "topdown", About: node.About, Formula: node.Formula, Unit: model.Unit, Events: append([]string{}, node.Events...),
		Advice: node.Advice, Notes: model.Notes, Command: fmt.Sprintf("hwprof record --topdown=%d ./app", max(node.Level, 1)),
	}
	for _, child := range node.Children {
		f.Parts = append(f.Parts, child.Name)
	}
	return []Formula{f}, nil
}

func metricFormula(m metric.Metric) Formula {
	events := append([]string{}, m.Events()...)
	return Formula{Name: m.Name, Kind: "metric", About: m.About, Formula: m.Formula, Unit: m.Unit, Events: events,
		Command: text.Command("hwprof", "stat", "-e", cmp.Or(strings.Join(events, ","), "task-clock"), "./app")}
}

// formulaNames returns the names of the metrics and of m's top-down categories.
func formulaNames(m *event.Machine, metrics []metric.Metric) []string {
	var names []string
	for _, entry := range formulaEntries(m, metrics) {
		names = append(names, entry.Name)
	}
	return names
}

func formulaEntries(m *event.Machine, metrics []metric.Metric) []Entry {
	var entries []Entry
	for _, each := range metrics {
		specs, err := event.Parse(each.Events()...)
		if err == nil {
			_, err = m.PlanCounting(specs)
		}
		entries = append(entries, Entry{Name: each.Name, Kind: "metric", About: each.About, Available: err == nil})
	}
	if model, err := topdown.For(m); err == nil {
		for node := range model.Evaluate(nil).All() {
			entries = append(entries, Entry{Name: node.Name, Kind: "topdown", About: node.Title, Available: m.HasCounters()})
		}
	}
	return entries
}

func (f Formula) write(s *sheet) {
	s.printf("\n%s\n", text.Safe(strings.TrimSuffix(f.Name+": "+f.About, ": ")))
	label := "formula"
	for line := range strings.SplitSeq(f.Formula, "\n") {
		s.row(label, strings.TrimSpace(line))
		label = ""
	}
	s.row("unit", f.Unit)
	s.row("events", strings.Join(f.Events, ", "))
	s.row("parts", strings.Join(f.Parts, ", "))
	s.row("advice", f.Advice)
	for _, note := range f.Notes {
		s.row("note", note)
	}
	s.row("measure", f.Command)
}
