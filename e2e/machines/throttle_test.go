//go:build linux

package machines

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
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
	e := hot.Event(t, "cycles")
	hidden := float64(*e.Counted - e.Attributed)
	if hidden < 0.2*float64(*e.Counted) || e.CountKind != profile.Exact || !hot.Found("throttled") {
		t.Errorf("throttling hides little, is not reported, or spoils the count:\n%s", hot.Summary)
	}
	// The emulator runs one cycle in a nanosecond. A stop also spans some of the kernel's work.
	e2e.Near(t, "nanoseconds stopped", float64(e.Throttling.Stopped), hidden, 0.15*hidden)
	total := float64(calm.Sum(t, "cycles", e2e.Everywhere))
	e2e.Near(t, "throttled cycles", float64(hot.Sum(t, "cycles", e2e.Everywhere)), total, 0.02*total)
	for _, function := range []string{"heavy", "light"} {
		want := float64(calm.Sum(t, "cycles", e2e.In(function)))
		e2e.Near(t, function+"'s throttled cycles", float64(hot.Sum(t, "cycles", e2e.In(function))), want, 0.05*want)
	}
	holdsTruth(t, functionValues(t, hot, "cycles"), map[string]float64{"heavy": 75e6, "light": 25e6}) // a turn is two cycles
}

func (g guestResults) testThrottling(t *testing.T) {
	// With phases shorter than a stop the estimates are off, and the intervals must allow for that.
	short := g.recording(t, "hotshort")
	if short.Event(t, "cycles").Throttling.Restored == 0 {
		t.Errorf("nothing was given back:\n%s", short.Summary)
	}
	e2e.Near(t, "throttled cycles", float64(short.Sum(t, "cycles", e2e.Everywhere)), 20e6, 0.02*20e6)
	holdsTruth(t, functionValues(t, short, "cycles"), map[string]float64{"heavy": 15e6, "light": 5e6})

	before, after := g.recording(t, "throttled"), g.recording(t, "advised")
	if before.Event(t, "cycles").Throttled == 0 || after.Event(t, "cycles").Throttled > 0 {
		t.Errorf("the advice under a low cap does not end the throttling:\n%s\n%s", before.Summary, after.Summary)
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

func reportedRows(t *testing.T, r e2e.Recording, by string) []reportedRow {
	t.Helper()
	var report struct{ Rows []reportedRow }
	if err := json.Unmarshal([]byte(testenv.Run(t, e2e.Command(t, t.TempDir(), "report", "--json", "--by", by, r.Path))), &report); err != nil {
		t.Fatal(err)
	}
	return report.Rows
}

func functionValues(t *testing.T, r e2e.Recording, event string) map[string]lineValue {
	t.Helper()
	values := map[string]lineValue{}
	for _, row := range reportedRows(t, r, "function") {
		values[row.Function] = row.Values[event]
	}
	return values
}

// lineValues returns an event's figures by the marks of chase.c's lines.
func lineValues(t *testing.T, r e2e.Recording, event string) map[string]lineValue {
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
	program := e2e.ChaseScript(t)
	chase, visit, call := program.Steps[1].IP, program.Steps[2].IP, program.Steps[3].IP
	program.Steps = []fakekernel.Step{
		{IP: chase, Times: 400e6, Served: fakekernel.L2, Latency: 1},
		{IP: visit, Times: 10e6, Served: fakekernel.DRAM, Latency: 99},
	}
	capped := func() e2e.ScriptedMachine {
		m := e2e.Scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
		m.MaxSampleRate, m.SampleCost, m.CallGraph = 10_000, 20*time.Microsecond, sampler.NoCallGraph
		fakemachine.Set(m.Tree, "proc/sys/kernel/", "perf_event_max_sample_rate", "10000")
		return m
	}
	adviceEndsIt := func(t *testing.T, r e2e.Recording, m e2e.ScriptedMachine, name string) {
		t.Helper()
		advice := regexp.MustCompile(`Use a larger SAV: hwprof record -e (\S+)`).FindStringSubmatch(r.Summary)
		if advice == nil || m.Record(t, advice[1]).Event(t, name).Throttled > 0 {
			t.Errorf("the advice %q does not end the throttling", advice)
		}
	}

	t.Run("a twin gives the hidden misses back", func(t *testing.T) {
		r := capped().Record(t, "L1_MISS:sa=2000")
		if e := r.Event(t, "L1_MISS"); *e.Counted != 410e6 || e.CountKind != profile.Exact || e.Attributed > 40e6 {
			t.Errorf("got %+v", e)
		}
		e2e.Near(t, "the total", r.Sum(t, "L1_MISS", e2e.Everywhere), 410e6, 0)
		values := lineValues(t, r, "L1_MISS")
		e2e.Near(t, "the hot line's share", values["chase"].Estimate/410e6, 400.0/410, 0.03)
		e2e.Near(t, "the slow line's share", values["visit"].Estimate/410e6, 10.0/410, 0.03)
		holdsTruth(t, values, map[string]float64{"chase": 400e6, "visit": 10e6})
		if values["chase"].Restored < 350e6 {
			t.Errorf("the hot line is not marked: %+v", values["chase"])
		}
		e2e.Contains(t, r.Summary, "+ throttled ~", "marked ~")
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
			values := lineValues(t, m.Record(t, "L1_MISS:sa=2000"), "L1_MISS")
			e2e.Near(t, "the faster line's share", values["chase"].Estimate/125e6, 0.8, 0.03)
			holdsTruth(t, values, map[string]float64{"chase": 100e6, "call": 25e6})
		}
	})

	t.Run("only the leader logs, and there is no twin", func(t *testing.T) {
		groups := func() e2e.ScriptedMachine {
			m := capped()
			m.ThrottlesGroups = true
			m.Program.Steps = []fakekernel.Step{{IP: chase, Times: 5e6, Served: fakekernel.L3, Latency: 39}}
			return m
		}
		r := groups().Record(t, "LOAD_LATENCY:sa=101")
		e := r.Event(t, "LOAD_LATENCY")
		// Ten samples take 10 × (101 × 40 ns + 20 µs) of each millisecond.
		e2e.Near(t, "the share of time stopped", e.Throttling.Share, 0.76, 0.03)
		if v := lineValues(t, r, "LOAD_LATENCY")["chase"]; e.CountKind != profile.LowerBound || v.High != nil || v.Low > 5e6 {
			t.Errorf("the count is %s, and the line %+v", e.CountKind, v)
		}
		e2e.Contains(t, r.Summary, "of the time", "or more")
		adviceEndsIt(t, r, groups(), "LOAD_LATENCY")
	})

	t.Run("a twin never causes multiplexing", func(t *testing.T) {
		m := e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), e2e.ChaseScript(t))
		for _, e := range m.Record(t, "L1_MISS,L3_MISS").Runs[0].Events {
			e2e.Near(t, e.Name+"'s scale", e.Scale, 1, 0)
		}
	})
}

func TestScriptedFloodOfStackCopiesIsForetold(t *testing.T) {
	program := e2e.ChaseScript(t)
	program.Steps = []fakekernel.Step{{IP: program.Steps[1].IP, Times: 10_000, Served: fakekernel.L2, Latency: 14}}
	for _, c := range []struct {
		callGraph sampler.CallGraph
		events    string
		warns     bool
	}{{sampler.DWARF, "L1_MISS:sa=2000", true}, {sampler.DWARF, "L1_MISS", false}, {sampler.Auto, "L1_MISS:sa=2000", false}} {
		m := e2e.Scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
		m.CallGraph = c.callGraph
		summary := m.Record(t, c.events).Summary
		if strings.HasPrefix(summary, "hwprof: in a hot loop, the stack copies of L1_MISS") != c.warns {
			t.Errorf("%+v gave:\n%s", c, summary)
		}
	}
}

func TestScriptedLatencyIsTheOneThatTheThresholdAppliesTo(t *testing.T) {
	program := e2e.ChaseScript(t)
	program.Steps = []fakekernel.Step{{IP: program.Steps[1].IP, Times: 10_000, Served: fakekernel.L2, Latency: 14, InstructionLatency: 70}}
	m := e2e.Scripted(fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), program)
	r := m.Record(t, "LOAD_LATENCY_GT_64,LOAD_LATENCY_GT_32:sa=100")
	e2e.Near(t, "loads over 64 cycles", r.Sum(t, "LOAD_LATENCY_GT_64", e2e.Everywhere), 10_000, 0)
	e2e.Near(t, "their cycles", r.Sum(t, "LOAD_LATENCY_GT_64.cycles", e2e.Everywhere), 70*10_000, 0)
	e2e.Contains(t, r.Summary, "whole instruction")
	if attrs := m.Accepted(0); attrs[len(attrs)-1].Sample_type&unix.PERF_SAMPLE_WEIGHT_STRUCT == 0 {
		t.Errorf("opened %+v", attrs)
	}
}
