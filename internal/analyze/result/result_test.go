package result

import (
	"testing"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// Of two merged runs both have page faults, and only one has the two kinds of them.
func TestAMetricTakesItsEventsFromTheSameRuns(t *testing.T) {
	m, err := event.ForCPU("", false)
	if err != nil {
		t.Fatal(err)
	}
	counted := func(name string, n uint64) profile.Event {
		return profile.Event{Name: name, Unit: "count", Scope: "u", Counted: &n}
	}
	table := counts.FromRuns([]profile.Run{
		{Events: []profile.Event{counted("page-faults", 100)}},
		{Events: []profile.Event{counted("page-faults", 100), counted("minor-faults", 80), counted("major-faults", 20)}},
	}, m)
	var chosen []metric.Metric
	for _, definition := range []string{"ACROSS=minor-faults / page-faults", "WITHIN=minor-faults / major-faults"} {
		one, err := metric.Select(nil, metric.Choice{Definitions: []string{definition}})
		if err != nil {
			t.Fatal(err)
		}
		chosen = append(chosen, one...)
	}
	got := Of(table, m, chosen, nil).Metrics
	if got["ACROSS"] != nil || got["WITHIN"] == nil || *got["WITHIN"] != 4 {
		t.Errorf("got %v", got)
	}
}

func TestRepeatedRunsGiveEachNoteOnce(t *testing.T) {
	m, err := event.ForCPU("", false)
	if err != nil {
		t.Fatal(err)
	}
	var in Input
	for _, message := range []string{"9% of the samples: libz.so.1 is stripped", "10% of the samples: libz.so.1 is stripped", "9% of the samples: libz.so.2 is stripped"} {
		in.runs = append(in.runs, profile.Run{Findings: []profile.Finding{{Rule: "symbols", Severity: profile.Warning, Message: message}}})
	}
	if found := Of(in.Table(m), m, nil, in.Notes()).Findings; len(found) != 2 {
		t.Errorf("found %v, want one note for each library", found)
	}
}
