package report

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

func TestAnotherToolsProfileIsAccountedFromItsSamples(t *testing.T) {
	f := newFixture(sampled("cycles", 1000), sampled("instructions", 1000), sampled("L3_MISS", 2000))
	f.event("cycles").Scale = 2
	f.add("cycles", 40, f.at("f", 1))
	f.add("instructions", 40, f.at("f", 1))
	f.leaveOver("L3_MISS", 700)
	f.Runs = nil
	says(t, eventsText(t, f.Profile), "cycles 40 1,000 2 80,000 no count", "never sampled 700 100.0%: 700 below SAV")
	row := newReport(t, f.Profile, Options{}).Data().Rows[0]
	if misses := row.Values["L3_MISS"]; misses.High == nil || *misses.High != 701 || row.Metrics["L3_MPKI"] != nil {
		t.Errorf("an event that was counted and never sampled gives %+v, and the metrics %v", misses, row.Metrics)
	}
}

func TestOptionalMetadataComesFromTheSamples(t *testing.T) {
	f := faults()
	f.event("page-faults").Unit, f.event("page-faults").Unattributed = "", profile.Unattributed{}
	if e := newReport(t, f.Profile, Options{}).Data().Events[0]; e.Unit != "count" || e.Unattributed.BelowSAV != 57 {
		t.Errorf("account = %+v", e)
	}
	foreign := faults()
	foreign.Runs = nil
	says(t, eventsText(t, merged(t, f, foreign)), "page-faults 1,820 182,000 no count", "of which 910 100 1 91,000")
}

func TestTimeLabelsAloneMakeATimeline(t *testing.T) {
	bare, foreign := phases(), phases()
	bare.run().Timeline, foreign.Runs = 0, nil
	for _, f := range []*fixture{bare, foreign} {
		// The samples at 100, 110 and 120 ms.
		r := newReport(t, f.Profile, Options{Window: &Window{95 * time.Millisecond, 130 * time.Millisecond}})
		if rows := r.Data().Rows; len(rows) != 1 || rows[0].Values["cycles"].Estimate != 3*40*100 {
			t.Errorf("rows = %+v", rows)
		}
		if spans, _ := r.timeline(); len(spans) != 3 {
			t.Errorf("the chart has the bars %v", spans)
		}
	}
	untimed := newFixture(sampled("cycles", 100))
	untimed.add("cycles", 1, untimed.at("f", 1))
	if _, err := tryReport(merged(t, phases(), untimed), Options{Window: &Window{0, openEnd}}); err == nil {
		t.Error("a span left out a run without times")
	}
}

func TestFindingsAreOfTheSum(t *testing.T) {
	var runs []*fixture
	for n := range 4 {
		f := faults()
		f.run().Findings = []profile.Finding{
			{Rule: rule.FewSamples.ID(), Severity: profile.Warning, Events: []string{"page-faults"}, Message: "stale"},
			{Rule: "lost", Severity: profile.Warning, Events: []string{"page-faults"}, Message: fmt.Sprint("lost ", n+1)},
			{Rule: "stacks", Severity: profile.Note, Message: fmt.Sprintf("9%d%% end early", n)},
			{Rule: "symbols", Severity: profile.Note, Message: fmt.Sprintf("lib%c.so is stripped", 'a'+n)},
			{Rule: "skid", Severity: profile.Note, Events: []string{"page-faults"}, Message: "the same"},
		}
		runs = append(runs, f)
	}
	out := asText(t, merged(t, append(runs, faults())...), Options{})
	says(t, out, "In 4 of 5 runs, of which this is the first: lost 1", "(skid): the same", "the first: 90% end early", "libd.so")
	lacks(t, out, "stale", "lost 2", "91%")
}

func TestNoRatioOfDifferentWork(t *testing.T) {
	run := func(names ...string) *fixture {
		var events []profile.Event
		for _, name := range names {
			events = append(events, sampled(name, 100))
		}
		f := newFixture(events...)
		for _, name := range names {
			f.add(name, 50, f.at("f", 1))
		}
		return f
	}
	if metrics := newReport(t, merged(t, run("cycles", "instructions"), run("cycles")), Options{}).Data().Metrics; metrics["CPI"] != nil {
		t.Errorf("two runs' cycles over one run's instructions gave a CPI of %v", *metrics["CPI"])
	}
	if passes := newReport(t, merged(t, run("instructions"), run("cycles")), Options{}).Data().Metrics; passes["CPI"] == nil || *passes["CPI"] != 1 {
		t.Errorf("two passes gave %v", passes)
	}
}

// inputsAlone is a Sandy Bridge run without a stored tree or a word on SMT.
func inputsAlone(samples map[string]int64) *fixture {
	var events []profile.Event
	for name := range samples {
		events = append(events, sampled(name, 100003))
	}
	f := newFixture(events...)
	f.run().CPU = "GenuineIntel-6-2A"
	for name, n := range samples {
		f.add(name, n, f.at("f", 1))
	}
	return f
}

func TestTreeFromInputsAlone(t *testing.T) {
	// Alone for half of the time, the thread has 3 slots a cycle.
	f := inputsAlone(map[string]int64{
		"CPU_CLK_UNHALTED.THREAD": 1000, "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE": 50, "CPU_CLK_UNHALTED.REF_XCLK": 100,
		"UOPS_RETIRED.RETIRE_SLOTS": 600, "UOPS_ISSUED.ANY": 700, "INT_MISC.RECOVERY_CYCLES": 50, "IDQ_UOPS_NOT_DELIVERED.CORE": 300,
	})
	data := newReport(t, f.Profile, Options{Events: []string{"topdown.backend_bound"}}).Data()
	if backend := *data.Topdown["backend_bound"]; math.Abs(backend-0.6) > 1e-6 {
		t.Errorf("back-end = %v, want 0.6", backend)
	}
	if !slices.ContainsFunc(data.Findings, func(f profile.Finding) bool { return f.Rule == rule.TopdownGap.ID() }) {
		t.Errorf("nothing tells of the gap below it: %v", data.Findings)
	}
}

func TestTreeOfUnlikeRuns(t *testing.T) {
	for _, change := range []func(*profile.Run){
		func(run *profile.Run) { run.SMT = new(true) },
		func(run *profile.Run) { run.CPU = "AuthenticAMD-25-11" },
	} {
		other := pipelined(t)
		change(other.run())
		p := merged(t, pipelined(t), other)
		if _, err := tryReport(p, Options{Topdown: true}); err == nil {
			t.Error("one machine's formulas were applied to another's counts")
		}
		says(t, asText(t, p, Options{}), "top-down formulas differ")
	}

	// A run of one input alone would push that category up.
	extra := inputsAlone(map[string]int64{"IDQ_UOPS_NOT_DELIVERED.CORE": 300})
	if shares := newReport(t, merged(t, pipelined(t), extra), Options{Topdown: true}).Data().Topdown; shares["frontend_bound"] != nil {
		t.Errorf("front-end = %v", *shares["frontend_bound"])
	}
}

func TestAddressesHaveNoSourceOrPage(t *testing.T) {
	if _, err := tryReport(faults().Profile, Options{By: tally.ByAddress, Source: true}); err == nil {
		t.Error("--source ignored --by address")
	}
	if _, err := newReport(t, faults().Profile, Options{By: tally.ByAddress}).Page(nil); err == nil {
		t.Error("--html ignored --by address")
	}
}

func TestAFailedProgramIsTold(t *testing.T) {
	ended := func(end profile.End) *fixture {
		f := faults()
		f.run().End = &end
		return f
	}
	well, crash := profile.End{Cause: profile.EndedByExit}, profile.End{Cause: profile.EndedBySignal, Status: 139, Signal: 11}
	for want, p := range map[string]*profile.Profile{
		"warning (interrupted): The program was killed by signal 11": ended(crash).Profile,
		"note (interrupted): The program was killed by signal 2,":    ended(profile.End{Cause: profile.EndedBySignal, Status: 130, Signal: 2}).Profile,
		"note (exit-status): The program exited with status 3":       ended(profile.End{Cause: profile.EndedByExit, Status: 3}).Profile,
		"In 1 of 2 runs the program was killed":                      merged(t, ended(well), ended(crash)),
	} {
		says(t, asText(t, p, Options{}), want)
	}
	lacks(t, asText(t, ended(well).Profile, Options{}), "The program")
	lacks(t, asText(t, ended(profile.End{Cause: profile.EndedByDuration}).Profile, Options{}), "The program")
}

func TestANameAloneMakesNoLatency(t *testing.T) {
	f := newFixture(sampled("loop", 100), sampled("loop.cycles", 100))
	f.add("loop", 40, f.at("f", 1))
	f.add("loop.cycles", 40, f.at("f", 1))
	lacks(t, asText(t, f.Profile, Options{}), "latency", "loop.mean")
}
