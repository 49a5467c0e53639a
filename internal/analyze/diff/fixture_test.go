package diff_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/show/diffview"
	"github.com/hwprof/hwprof/profile"
)

// A fixture is one made-up run whose events share a SAV and are counted exactly.
// Like a watchpoint's, they differ between runs by sampling alone, so one run a side is enough.
type fixture struct {
	*profile.Profile
	sav       int64
	functions map[string]*pprof.Function
}

var lastRun atomic.Int64

func newRun(sav int64, events ...string) fixture {
	p := &pprof.Profile{Mapping: []*pprof.Mapping{{ID: 1, File: "app", BuildID: "b1d"}}}
	run := profile.Run{ID: fmt.Sprint(lastRun.Add(1)), Source: profile.Live, Command: []string{"./app"}, CPU: "GenuineIntel-6-2A"}
	for _, name := range events {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name, Unit: "count"})
		run.Events = append(run.Events, profile.Event{
			Name: name, Event: name, Unit: "count", SAV: new(uint64(sav)), Scale: 1, CountKind: profile.Exact,
			Mechanism: profile.ByWatchpoint,
		})
	}
	p.SampleType = append(p.SampleType, &pprof.ValueType{Type: schema.Samples, Unit: "count"})
	return fixture{&profile.Profile{Pprof: p, Runs: []profile.Run{run}}, sav, map[string]*pprof.Function{}}
}

// misses is a run of L1_MISS with that many samples on lines 1, 2, … of one function.
func misses(sav int64, samples ...int64) fixture {
	f := newRun(sav, "L1_MISS")
	for i, n := range samples {
		f.add(0, n, int64(i+1), "walk")
	}
	return f
}

func (f fixture) run() *profile.Run { return &f.Runs[0] }

// add adds samples of the event'th event at a line of the first function in the stack.
func (f fixture) add(event int, samples, line int64, stack ...string) fixture {
	if samples == 0 {
		return f
	}
	p := f.Pprof
	s := &pprof.Sample{Value: make([]int64, len(p.SampleType)), Label: map[string][]string{schema.LabelRun: {f.run().ID}}}
	s.Value[event], s.Value[len(s.Value)-1] = samples*f.sav, samples
	for _, name := range stack {
		if f.functions[name] == nil {
			f.functions[name] = &pprof.Function{ID: uint64(len(p.Function) + 1), Name: name, Filename: "/src/app.c"}
			p.Function = append(p.Function, f.functions[name])
		}
		location := &pprof.Location{ID: uint64(len(p.Location) + 1), Mapping: p.Mapping[0], Line: []pprof.Line{{Function: f.functions[name], Line: line}}}
		p.Location, s.Location = append(p.Location, location), append(s.Location, location)
	}
	p.Sample = append(p.Sample, s)
	return f
}

// unattributed adds to the first event's count what that many samples would have stood for.
func (f fixture) unattributed(cause string, samples int64) fixture {
	f.add(0, samples, 0, cause, schema.Unattributed)
	values := f.Pprof.Sample[len(f.Pprof.Sample)-1].Value
	values[len(values)-1] = 0
	return f
}

func (f fixture) with(change func(fixture)) fixture {
	change(f)
	return f
}

// repeats merges runs as record -r does.
func repeats(t *testing.T, runs ...fixture) fixture {
	t.Helper()
	var all []*profile.Profile
	for _, run := range runs {
		all = append(all, run.Profile)
	}
	merged, err := merge.Profiles(all...)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{Profile: merged}
}

func tryCompare(base, next fixture, opts diff.Options) (*diff.Comparison, error) {
	return diff.Profiles(base.Profile, next.Profile, opts)
}

func compare(t *testing.T, base, next fixture, opts diff.Options) *diff.Comparison {
	t.Helper()
	c, err := tryCompare(base, next, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func save(t *testing.T, runs ...fixture) (paths []string) {
	t.Helper()
	for _, run := range runs {
		paths = append(paths, filepath.Join(t.TempDir(), "run.pb.gz"))
		if err := run.WriteFile(paths[len(paths)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func marked(c *diff.Comparison) []diff.RowData {
	return slices.DeleteFunc(c.Data().Rows, func(r diff.RowData) bool { return !r.Significant })
}

func gates(t *testing.T, texts ...string) (opts diff.Options) {
	t.Helper()
	for _, text := range texts {
		g, err := diff.ParseGate(text)
		if err != nil {
			t.Fatal(err)
		}
		opts.Gates = append(opts.Gates, g)
	}
	return opts
}

func asText(t *testing.T, c *diff.Comparison) string {
	t.Helper()
	var out strings.Builder
	if err := diffview.WriteText(&out, c); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// says looks for each part in a text, whatever its spacing.
func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
