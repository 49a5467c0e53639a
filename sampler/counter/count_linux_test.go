package counter

import (
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestKinds(t *testing.T) {
	for _, test := range []struct {
		attrs  []record.Count // one for each type of core
		onAtom time.Duration  // where the event does not exist
		want   string
	}{
		{[]record.Count{{Value: 0, Running: 100, Wanted: 100}}, 0, "E: 0"},
		{[]record.Count{{Value: 70, Running: 25, Wanted: 100}}, 0, "E: 280 (scaled, counted 25.0% of the time)"},
		{[]record.Count{{Wanted: 100}}, 0, "E: not measured"},
		{[]record.Count{{Value: 70, Running: 50, Wanted: 100}, {Value: 9, Running: 100, Wanted: 100}}, 0, "E: 149 (scaled, counted 75.0% of the time)"},
		{[]record.Count{{Value: 70, Running: 100, Wanted: 100}, {}}, 0, "E: 70"},
		{[]record.Count{{Value: 70, Running: 100, Wanted: 100}, {Wanted: 100}}, 0, "E: 70 (lower bound, counted 50.0% of the time)"},
		{[]record.Count{{Value: 70, Running: 100, Wanted: 100}}, 300, "E: 70 (lower bound, counted 25.0% of the time)"},
		{[]record.Count{{}}, 300, "E: not measured"},
	} {
		e := event.Event{Name: "E", Unit: "count", Attrs: []int{0, 1}[:len(test.attrs)], Lacking: []event.CoreType{{Name: "atom"}}}
		plan := &event.Plan{Events: []event.Event{e}, Attrs: make([]event.Attr, len(test.attrs))}
		r := account.Readings{Attrs: test.attrs, CoreTypeTime: map[string]time.Duration{"atom": test.onAtom}}
		if got := countsOf(plan, r)[0].String(); got != test.want {
			t.Errorf("%+v and %v on other cores: got %q, want %q", test.attrs, test.onAtom, got, test.want)
		}
	}
}
