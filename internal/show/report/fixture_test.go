package report

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// A fixture is a profile made by hand, whose accounts follow its samples.
type fixture struct {
	*profile.Profile
	file string
}

// sampled describes an event that has an exact count.
func sampled(name string, sav uint64) profile.Event {
	return profile.Event{Name: name, Event: name, Unit: "count", SAV: &sav, Scale: 1, Counted: new(uint64), CountKind: profile.Exact}
}

func newFixture(events ...profile.Event) *fixture {
	p := &pprof.Profile{PeriodType: &pprof.ValueType{Type: "events", Unit: "count"}, Period: 1}
	for _, e := range events {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: e.Name, Unit: e.Unit})
		if e.Name == "LOAD_LATENCY" {
			p.SampleType = append(p.SampleType, &pprof.ValueType{Type: schema.LatencyOf(e.Name), Unit: "cycles"})
		}
	}
	p.SampleType = append(p.SampleType, &pprof.ValueType{Type: schema.Samples, Unit: "count"})
	run := profile.Run{ID: fmt.Sprintf("%p", p), Source: profile.Live, Command: []string{"./app"}, Events: events}
	return &fixture{&profile.Profile{Pprof: p, Runs: []profile.Run{run}}, "/src/app.c"}
}

func (f *fixture) run() *profile.Run { return &f.Runs[0] }

func (f *fixture) event(name string) *profile.Event {
	return &f.run().Events[slices.IndexFunc(f.run().Events, func(e profile.Event) bool { return e.Name == name })]
}

// withSource puts the code that is added later in a file with these lines.
func (f *fixture) withSource(t *testing.T, lines ...string) *fixture {
	t.Helper()
	f.file = filepath.Join(t.TempDir(), "app.c")
	t.Chdir(filepath.Dir(f.file)) // it has no fingerprint
	if err := os.WriteFile(f.file, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return f
}

// at returns the location of a line, or with line 0 of a frame that is no code.
func (f *fixture) at(function string, line int64) *pprof.Location {
	p := f.Pprof
	i := slices.IndexFunc(p.Function, func(other *pprof.Function) bool { return other.Name == function })
	if i < 0 {
		i = len(p.Function)
		p.Function = append(p.Function, &pprof.Function{ID: uint64(i + 1), Name: function})
		if line > 0 {
			p.Function[i].Filename = f.file
		}
	}
	lines := []pprof.Line{{Function: p.Function[i], Line: line}}
	if n := slices.IndexFunc(p.Location, func(other *pprof.Location) bool { return slices.Equal(other.Line, lines) }); n >= 0 {
		return p.Location[n]
	}
	p.Location = append(p.Location, &pprof.Location{ID: uint64(len(p.Location) + 1), Line: lines})
	return p.Location[len(p.Location)-1]
}

func (f *fixture) add(name string, samples int64, stack ...*pprof.Location) *pprof.Sample {
	e := f.event(name)
	value := uint64(float64(samples) * float64(*e.SAV) * e.Scale)
	e.Samples += uint64(samples)
	e.Attributed += value
	s := f.put(e, value, stack)
	s.Value[len(s.Value)-1] = samples
	s.NumLabel[schema.LabelPeriod] = []int64{int64(*e.SAV)}
	return s
}

// load adds samples of LOAD_LATENCY.
func (f *fixture) load(samples, latency int64, source, data string, stack ...*pprof.Location) *pprof.Sample {
	s := f.add("LOAD_LATENCY", samples, stack...)
	s.Value[1] = s.Value[0] * latency
	s.Label[schema.LabelSource], s.Label[schema.LabelData] = []string{source}, []string{data}
	s.NumLabel[schema.LabelLatency] = []int64{latency}
	return s
}

func (f *fixture) leaveOver(name string, count uint64) {
	f.event(name).Unattributed.BelowSAV += count
	f.put(f.event(name), count, []*pprof.Location{f.at(schema.BelowSAV, 0), f.at(schema.Unattributed, 0)})
}

func (f *fixture) put(e *profile.Event, value uint64, stack []*pprof.Location) *pprof.Sample {
	s := &pprof.Sample{
		Location: stack, Value: make([]int64, len(f.Pprof.SampleType)),
		Label: map[string][]string{schema.LabelEvent: {e.Name}}, NumLabel: map[string][]int64{},
	}
	s.Value[slices.IndexFunc(f.Pprof.SampleType, func(t *pprof.ValueType) bool { return t.Type == e.Name })] = int64(value)
	*e.Counted += value
	f.Pprof.Sample = append(f.Pprof.Sample, s)
	return s
}

func labelled(s *pprof.Sample, key string, value int64) { s.NumLabel[key] = []int64{value} }

// faults has 60,000, 30,000 and 1,000 page faults on three lines, and 57 left over.
func faults() *fixture {
	f := newFixture(sampled("page-faults", 100))
	f.add("page-faults", 600, f.at("touch", 3), f.at("main", 9))
	f.add("page-faults", 300, f.at("touch", 4), f.at("main", 9))
	f.add("page-faults", 10, f.at("main", 8))
	f.leaveOver("page-faults", 57)
	return f
}

func tryReport(p *profile.Profile, opts Options) (*Report, error) {
	cpu, smt := tally.RecordedOn(p)
	machine, err := event.ForCPU(cpu, smt != nil && *smt)
	if err != nil {
		return nil, err
	}
	opts.Machine, opts.By = machine, cmp.Or(opts.By, tally.ByLine)
	return New(p, opts)
}

// oneMetric spares a test that makes many reports the set-up of the built-in ones.
func oneMetric(t testing.TB) []metric.Metric {
	t.Helper()
	m, err := metric.Select(nil, metric.Choice{Definitions: []string{"TWICE=2 * cycles"}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newReport(t *testing.T, p *profile.Profile, opts Options) *Report {
	t.Helper()
	if err := p.Pprof.CheckValid(); err != nil {
		t.Fatal(err)
	}
	r, err := tryReport(p, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func asText(t *testing.T, p *profile.Profile, opts Options) string {
	t.Helper()
	var out strings.Builder
	if err := newReport(t, p, opts).WriteText(&out); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + out.String())
	return out.String()
}

// says checks for runs of words, however they are aligned or wrapped.
func says(t *testing.T, out string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, out)
		}
	}
}

func lacks(t *testing.T, out string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(out, phrase) {
			t.Errorf("%q in:\n%s", phrase, out)
		}
	}
}
