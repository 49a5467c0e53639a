//go:build linux

package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
)

// A stop hides up to two million cycles. The one in which heavy ends is halved between the
// two, so light must be over ten stops long for 5% to hold wherever that falls.
func (g guestResults) testLongThrottling(t *testing.T) {
	calm, hot := g.recording(t, "calm"), g.recording(t, "hot")
	e := hot.event(t, "cycles")
	hidden := float64(*e.Counted - e.Attributed)
	if hidden < 0.2*float64(*e.Counted) || e.CountKind != profile.Exact || !hot.found("throttled") {
		t.Errorf("throttling hides little, is not reported, or spoils the count:\n%s", hot.summary)
	}
	// The emulator runs one cycle in a nanosecond. A stop also spans some of the kernel's work.
	near(t, "nanoseconds stopped", float64(e.Throttling.Stopped), hidden, 0.15*hidden)
	total := float64(calm.sum(t, "cycles", everywhere))
	near(t, "throttled cycles", float64(hot.sum(t, "cycles", everywhere)), total, 0.02*total)
	for _, function := range []string{"heavy", "light"} {
		want := float64(calm.sum(t, "cycles", in(function)))
		near(t, function+"'s throttled cycles", float64(hot.sum(t, "cycles", in(function))), want, 0.05*want)
	}
	holdsTruth(t, functionValues(t, hot, "cycles"), map[string]float64{"heavy": 75e6, "light": 25e6}) // a turn is two cycles
}

func (g guestResults) testThrottling(t *testing.T) {
	// With phases shorter than a stop the estimates are off, and the intervals must allow for that.
	short := g.recording(t, "hotshort")
	if short.event(t, "cycles").Throttling.Restored == 0 {
		t.Errorf("nothing was given back:\n%s", short.summary)
	}
	near(t, "throttled cycles", float64(short.sum(t, "cycles", everywhere)), 20e6, 0.02*20e6)
	holdsTruth(t, functionValues(t, short, "cycles"), map[string]float64{"heavy": 15e6, "light": 5e6})

	before, after := g.recording(t, "throttled"), g.recording(t, "advised")
	if before.event(t, "cycles").Throttled == 0 || after.event(t, "cycles").Throttled > 0 {
		t.Errorf("the advice under a low cap does not end the throttling:\n%s\n%s", before.summary, after.summary)
	}
}

// A lineValue is one line's figure in report --json.
type lineValue struct {
	Estimate, Low, Restored float64
	High                    *float64
}

type reportedRow struct {
	Function string
	Line     int
	Values   map[string]lineValue
}

func reportedRows(t *testing.T, r recording, by string) []reportedRow {
	t.Helper()
	var report struct{ Rows []reportedRow }
	if err := json.Unmarshal([]byte(testenv.Run(t, command(t, t.TempDir(), "report", "--json", "--by", by, r.path))), &report); err != nil {
		t.Fatal(err)
	}
	return report.Rows
}

func functionValues(t *testing.T, r recording, event string) map[string]lineValue {
	t.Helper()
	values := map[string]lineValue{}
	for _, row := range reportedRows(t, r, "function") {
		values[row.Function] = row.Values[event]
	}
	return values
}

// lineValues returns an event's figures by the marks of chase.c's lines.
func lineValues(t *testing.T, r recording, event string) map[string]lineValue {
	t.Helper()
	values := map[string]lineValue{}
	for _, row := range reportedRows(t, r, "line") {
		for _, mark := range []string{"chase", "visit", "call"} {
			if row.Line == testenv.Line(t, "chase.c", mark) {
				values[mark] = row.Values[event]
			}
		}
	}
	return values
}

func holdsTruth(t *testing.T, values map[string]lineValue, truths map[string]float64) {
	t.Helper()
	for name, truth := range truths {
		if v := values[name]; v.High == nil || truth < v.Low || truth > *v.High {
			t.Errorf("%s is %+v, which leaves out %.0f", name, v, truth)
		}
	}
}

func TestScriptedThrottling(t *testing.T) {
	program := chaseScript(t)
	chase, visit, call := program.Steps[1].IP, program.Steps[2].IP, program.Steps[3].IP
	program.Steps = []fakekernel.Step{
		{IP: chase, Times: 400e6, Served: fakekernel.L2, Latency: 1},
		{IP: visit, Times: 10e6, Served: fakekernel.DRAM, Latency: 99},
	}
	capped := func() scriptedMachine {
		m := scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
		m.MaxSampleRate, m.SampleCost, m.callGraph = 10_000, 20*time.Microsecond, sampler.NoCallGraph
		fakemachine.Set(m.tree, "proc/sys/kernel/", "perf_event_max_sample_rate", "10000")
		return m
	}
	adviceEndsIt := func(t *testing.T, r recording, m scriptedMachine, name string) {
		t.Helper()
		advice := regexp.MustCompile(`Use a larger SAV: hwprof record -e (\S+)`).FindStringSubmatch(r.summary)
		if advice == nil || m.record(t, advice[1]).event(t, name).Throttled > 0 {
			t.Errorf("the advice %q does not end the throttling", advice)
		}
	}

	t.Run("a twin gives the hidden misses back", func(t *testing.T) {
		r := capped().record(t, "L1_MISS:sa=2000")
		if e := r.event(t, "L1_MISS"); *e.Counted != 410e6 || e.CountKind != profile.Exact || e.Attributed > 40e6 {
			t.Errorf("got %+v", e)
		}
		near(t, "the total", r.sum(t, "L1_MISS", everywhere), 410e6, 0)
		values := lineValues(t, r, "L1_MISS")
		near(t, "the hot line's share", values["chase"].Estimate/410e6, 400.0/410, 0.03)
		near(t, "the slow line's share", values["visit"].Estimate/410e6, 10.0/410, 0.03)
		holdsTruth(t, values, map[string]float64{"chase": 400e6, "visit": 10e6})
		if values["chase"].Restored < 350e6 {
			t.Errorf("the hot line is not marked: %+v", values["chase"])
		}
		contains(t, r.summary, "+ throttled ~", "marked ~")
		adviceEndsIt(t, r, capped(), "L1_MISS")
	})

	t.Run("two hot lines of unlike speed", func(t *testing.T) {
		for _, cost := range []time.Duration{0, 20 * time.Microsecond} {
			m := capped()
			m.SampleCost = cost
			m.Program.Steps = []fakekernel.Step{
				{IP: chase, Times: 100e6, Served: fakekernel.L2, Latency: 1},
				{IP: call, Times: 25e6, Served: fakekernel.L2, Latency: 9},
			}
			values := lineValues(t, m.record(t, "L1_MISS:sa=2000"), "L1_MISS")
			near(t, "the faster line's share", values["chase"].Estimate/125e6, 0.8, 0.03)
			holdsTruth(t, values, map[string]float64{"chase": 100e6, "call": 25e6})
		}
	})

	t.Run("only the leader logs, and there is no twin", func(t *testing.T) {
		groups := func() scriptedMachine {
			m := capped()
			m.ThrottlesGroups = true
			m.Program.Steps = []fakekernel.Step{{IP: chase, Times: 5e6, Served: fakekernel.L3, Latency: 39}}
			return m
		}
		r := groups().record(t, "LOAD_LATENCY:sa=101")
		e := r.event(t, "LOAD_LATENCY")
		// Ten samples take 10 × (101 × 40 ns + 20 µs) of each millisecond.
		near(t, "the share of time stopped", e.Throttling.Share, 0.76, 0.03)
		if v := lineValues(t, r, "LOAD_LATENCY")["chase"]; e.CountKind != profile.LowerBound || v.High != nil || v.Low > 5e6 {
			t.Errorf("the count is %s, and the line %+v", e.CountKind, v)
		}
		contains(t, r.summary, "of the time", "or more")
		adviceEndsIt(t, r, groups(), "LOAD_LATENCY")
	})

	t.Run("a twin never causes multiplexing", func(t *testing.T) {
		m := scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), chaseScript(t))
		for _, e := range m.record(t, "L1_MISS,L3_MISS").Runs[0].Events {
			near(t, e.Name+"'s scale", e.Scale, 1, 0)
		}
	})
}

func TestScriptedFloodOfStackCopiesIsForetold(t *testing.T) {
	program := chaseScript(t)
	program.Steps = []fakekernel.Step{{IP: program.Steps[1].IP, Times: 10_000, Served: fakekernel.L2, Latency: 14}}
	for _, c := range []struct {
		callGraph sampler.CallGraph
		events    string
		warns     bool
	}{{sampler.DWARF, "L1_MISS:sa=2000", true}, {sampler.DWARF, "L1_MISS", false}, {sampler.Auto, "L1_MISS:sa=2000", false}} {
		m := scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
		m.callGraph = c.callGraph
		summary := m.record(t, c.events).summary
		if strings.HasPrefix(summary, "hwprof: in a hot loop, the stack copies of L1_MISS") != c.warns {
			t.Errorf("%+v gave:\n%s", c, summary)
		}
	}
}

func TestScriptedLatencyIsTheOneThatTheThresholdAppliesTo(t *testing.T) {
	program := chaseScript(t)
	program.Steps = []fakekernel.Step{{IP: program.Steps[1].IP, Times: 10_000, Served: fakekernel.L2, Latency: 14, InstructionLatency: 70}}
	m := scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
	r := m.record(t, "LOAD_LATENCY_GT_64,LOAD_LATENCY_GT_32:sa=100")
	near(t, "loads over 64 cycles", r.sum(t, "LOAD_LATENCY_GT_64", everywhere), 10_000, 0)
	near(t, "their cycles", r.sum(t, "LOAD_LATENCY_GT_64.cycles", everywhere), 70*10_000, 0)
	contains(t, r.summary, "whole instruction")
	if attrs := m.Accepted(0); attrs[len(attrs)-1].Sample_type&unix.PERF_SAMPLE_WEIGHT_STRUCT == 0 {
		t.Errorf("opened %+v", attrs)
	}
}
