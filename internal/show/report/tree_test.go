package report

import (
	"math"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// pipelined is a Sandy Bridge run of 4 slots a cycle, with its tree stored. In
// its first 100 ms chase waits (10% retiring, 90% back-end). In the next, sum
// retires 80% and guess loses 50% to bad speculation, for as long as chase each.
func pipelined(t *testing.T) *fixture {
	t.Helper()
	names := []string{"CPU_CLK_UNHALTED.THREAD", "UOPS_RETIRED.RETIRE_SLOTS", "UOPS_ISSUED.ANY", "IDQ_UOPS_NOT_DELIVERED.CORE", "INT_MISC.RECOVERY_CYCLES"}
	var events []profile.Event
	for _, name := range names {
		events = append(events, sampled(name, 100003))
	}
	f := newFixture(events...).withSource(t, "p = p->next;", "sum += a[i];", "if (a[i] < b[i]) n++;", "setup();")
	f.run().CPU, f.run().SMT, f.run().Timeline = "GenuineIntel-6-2A", new(false), 100
	for line, part := range []struct {
		function string
		at       int64
		samples  [5]int64
	}{
		{"chase", 0, [5]int64{250, 100, 100, 0, 0}},
		{"sum", 100, [5]int64{250, 800, 800, 100, 0}},
		{"guess", 100, [5]int64{250, 300, 700, 200, 25}},
		{"setup", 200, [5]int64{5, 5, 5, 5, 0}},
	} {
		for i, samples := range part.samples {
			if samples > 0 {
				labelled(f.add(names[i], samples, f.at(part.function, int64(line+1))), schema.LabelTime, part.at)
			}
		}
	}
	machine, err := event.ForCPU(f.run().CPU, false)
	if err != nil {
		t.Fatal(err)
	}
	model, err := topdown.For(machine)
	if err == nil {
		_, err = model.Derive(f.Profile)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestTree(t *testing.T) {
	out := asText(t, pipelined(t).Profile, Options{Topdown: true, Window: &Window{0, 200 * time.Millisecond}})
	says(t, out, "Retiring 40.0%", "Bad speculation 16.7%", "Front-end bound 10.0%", "Back-end bound 33.3%", "Memory bound not measured",
		"improve locality first", "30.0% 90.0% 250 app.c:1 chase", "16.7% 50.0% 250 app.c:3 guess", "26.7% 80.0% 250 app.c:2 sum")
	says(t, asText(t, pipelined(t).Profile, Options{Topdown: true, Window: &Window{200 * time.Millisecond, openEnd}}), "too few to trust", "5* app.c:4 setup")
	says(t, asText(t, pipelined(t).Profile, Options{}), "--topdown shows it", "4 events not shown",
		"250 10.0% 0.0% 0.0% 90.0% app.c:1 chase", "250 30.0% 50.0% 20.0% 0.0% app.c:3 guess")
	says(t, asText(t, pipelined(t).Profile, Options{Events: []string{"topdown.backend_bound"}}), "90,002,700 33.1%", "50.0%* app.c:4 setup")
}

func TestTreeIsRecomputed(t *testing.T) {
	// The stored values are spoilt, so the shares can only come from the inputs.
	spoilt := func() *fixture {
		f := pipelined(t)
		for _, s := range f.Pprof.Sample {
			if s.Label[schema.LabelEvent][0] == schema.Topdown {
				clear(s.Value)
			}
		}
		return f
	}
	data := newReport(t, merged(t, spoilt(), spoilt()), Options{Topdown: true, Window: &Window{0, 100 * time.Millisecond}}).Data()
	if backend := *data.Topdown["backend_bound"]; math.Abs(backend-0.9) > 1e-6 || data.Topdown["backend_bound.memory_bound"] != nil {
		t.Errorf("back-end = %v, and its child %v", backend, data.Topdown["backend_bound.memory_bound"])
	}
	if slots := data.Totals["topdown.slots"].Estimate; slots != 2*4*250*100003 {
		t.Errorf("the span has %v slots", slots)
	}
}

func TestTreeNeedsItsEvents(t *testing.T) {
	f := faults()
	f.run().CPU = "GenuineIntel-6-2A"
	_, err := tryReport(f.Profile, Options{Topdown: true})
	says(t, err.Error(), "record it with --topdown")
}
