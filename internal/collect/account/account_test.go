package account

import (
	"testing"
	"time"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestOf(t *testing.T) {
	plan := &event.Plan{Attrs: []event.Attr{{CPUs: []int{0}}, {CPUs: []int{1}}, {Scale: 0.5}}}
	one, both := &event.Event{Attrs: []int{0}}, &event.Event{Attrs: []int{0, 1}}
	lacking := &event.Event{Attrs: []int{0}, Lacking: []event.CoreType{{Name: "atom"}}}
	counter := func(value, running, wanted uint64) record.Count {
		return record.Count{Value: value, Running: running, Wanted: wanted}
	}
	attrs := func(counters ...record.Count) []record.Count { return counters }
	for _, test := range []struct {
		name                    string
		event                   *event.Event
		readings                Readings
		quality                 Quality
		value, share, elsewhere float64
	}{
		{"throughout", one, Readings{Attrs: attrs(counter(7, 100, 100))}, Exact, 7, 1, 0},
		{"skew between clocks", one, Readings{Attrs: attrs(counter(7, 100000, 100001))}, Exact, 7, 1, 0},
		{"idle target", one, Readings{Attrs: attrs(counter(0, 0, 0))}, Exact, 0, 1, 0},
		{"multiplexed", one, Readings{Attrs: attrs(counter(7, 25, 100))}, Scaled, 28, 0.25, 0},
		{"no counter", one, Readings{Attrs: attrs(counter(0, 0, 100))}, NotMeasured, 0, 0, 0},
		{"each core type has its scale", both, Readings{Attrs: attrs(counter(7, 25, 75), counter(1, 25, 25))}, Scaled, 22, 0.5, 0},
		{"no counter on one core type", both, Readings{Attrs: attrs(counter(7, 25, 25), counter(0, 0, 75))}, LowerBound, 7, 0.25, 0},
		{"one CPU", both, Readings{Attrs: attrs(counter(7, 25, 25), counter(0, 0, 25)), CPU: new(0)}, Exact, 7, 1, 0},
		{"a CPU without it", one, Readings{Attrs: attrs(counter(0, 0, 0)), CPU: new(1)}, NotMeasured, 0, 1, 0},
		{"time elsewhere", lacking, Readings{Attrs: attrs(counter(7, 25, 25)), CPUTime: 100}, LowerBound, 7, 1, 0.75},
		{"all time elsewhere", lacking, Readings{Attrs: attrs(counter(0, 0, 0)), CPUTime: 100}, NotMeasured, 0, 1, 1},
		{"no time elsewhere", lacking, Readings{Attrs: attrs(counter(7, 100000, 100000)), CPUTime: 100001}, Exact, 7, 1, 0},
		{"timed core types", lacking, Readings{Attrs: attrs(counter(7, 25, 25)), CoreTypeTime: map[string]time.Duration{"atom": 25}},
			LowerBound, 7, 1, 0.5},
		{"unit from sysfs", &event.Event{Attrs: []int{2}}, Readings{Attrs: []record.Count{2: counter(7, 1, 1)}}, Exact, 3.5, 1, 0},
	} {
		got := Of(plan, test.event, test.readings)
		if got.Quality != test.quality || got.Value != test.value || got.Share != test.share || got.Elsewhere != test.elsewhere {
			t.Errorf("%s: got %+v, want quality %d, value %v, share %v, elsewhere %v",
				test.name, got, test.quality, test.value, test.share, test.elsewhere)
		}
	}
}
