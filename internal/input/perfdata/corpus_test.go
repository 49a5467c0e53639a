package perfdata

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A tally is what a recording's records add up to.
type tally struct {
	Header
	*Summary
	attrs    []attrTally
	lost     uint64
	backward int // samples older than the one before
	lastTime uint64
	mmaps    []record.Mmap
}

type attrTally struct {
	samples, period, latency uint64
	sources                  map[string]int
}

func (t *tally) receive(h Header) func(record.Record) {
	t.Header, t.attrs = h, make([]attrTally, len(h.Plan.Attrs))
	return t.add
}

func (t *tally) add(r record.Record) {
	switch r := r.(type) {
	case *record.Sample:
		a := &t.attrs[r.Attr]
		op, _ := r.Operation(t.Plan.Attrs[r.Attr].Ops)
		a.samples, a.period, a.latency = a.samples+1, a.period+r.Period, a.latency+op.Latency
		if op.Source != "" {
			if a.sources == nil {
				a.sources = map[string]int{}
			}
			a.sources[op.Source]++
		}
		if r.Time < t.lastTime {
			t.backward++
		}
		t.lastTime = r.Time
	case *record.Lost:
		t.lost += r.Records
	case *record.Mmap:
		t.mmaps = append(t.mmaps, *r)
	}
}

func (t *tally) names() string {
	var names []string
	for _, e := range t.Plan.Events {
		names = append(names, e.Name)
	}
	return strings.Join(names, " ")
}

func machineOf(cpu string, _ *bool) (*event.Machine, error) {
	if m, err := event.ForCPU(cpu, false); err == nil {
		return m, nil
	}
	return event.ForCPU("", false)
}

func readPath(t *testing.T, path string) *tally {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	got := &tally{}
	if got.Summary, err = Read(file, machineOf, got.receive); err != nil {
		t.Fatal(err)
	}
	return got
}

type corpusFile struct {
	File   string
	CPU    string
	Lost   uint64
	Events []struct {
		Name         string
		Samples      uint64
		PeriodSum    uint64 `json:"period_sum"`
		WeightSum    uint64 `json:"weight_sum"`
		Sources      map[string]int
		Dummy, Trace bool
	}
}

func readManifest(t *testing.T) []corpusFile {
	t.Helper()
	content, err := os.ReadFile(testenv.Shared(t, "corpus/manifest.json"))
	var manifest []corpusFile
	if err == nil {
		err = json.Unmarshal(content, &manifest)
	}
	if err != nil || len(manifest) == 0 {
		t.Fatalf("the manifest lists no files: %v", err)
	}
	return manifest
}

func TestCorpusMatchesItsManifest(t *testing.T) {
	for _, want := range readManifest(t) {
		t.Run(want.File, func(t *testing.T) {
			got := readPath(t, testenv.Shared(t, "corpus/"+want.File))
			if len(got.attrs) != len(want.Events) {
				t.Fatalf("%d attrs, want %d", len(got.attrs), len(want.Events))
			}
			for i, e := range want.Events {
				a := got.attrs[i]
				if a.samples != e.Samples || a.period != e.PeriodSum || a.latency != e.WeightSum || !maps.Equal(a.sources, e.Sources) {
					t.Errorf("got %+v, want %+v", a, e)
				}
				if got.Plan.Attrs[i].Auxiliary != (e.Dummy || e.Trace) {
					t.Errorf("%s: measured is %v", e.Name, !got.Plan.Attrs[i].Auxiliary)
				}
			}
			if got.lost != want.Lost || !strings.HasPrefix(got.CPU, want.CPU) || (got.CPU == "") != (want.CPU == "") {
				t.Errorf("lost %d on %q, want %d on %q", got.lost, got.CPU, want.Lost, want.CPU)
			}
			if got.backward > 0 || len(got.Warnings) > 0 {
				t.Errorf("%d samples out of order; warnings %v", got.backward, got.Warnings)
			}
		})
	}
}

// The expected values are those of perf report --header-only.
func TestCorpusDescriptions(t *testing.T) {
	for _, want := range []struct{ file, names, arch, callGraph, program string }{
		{"skylakex-load-latency", "LOAD_LATENCY", "amd64", "none", "sleep"},
		{"haswell-pebs-lost", "cycles instructions branch-instructions", "amd64", "none", "echo"},
		{"raptorlake-hybrid", "cycles", "amd64", "none", "sleep"},
		{"coffeelake-lbr-callstack", "cycles", "amd64", "lbr", ""},
		{"skylake-lbr", "cycles", "amd64", "none", "echo"},
		{"skylake-pt-and-cycles", "cycles", "amd64", "none", "echo"},
		{"sandybridge-callchains", "cycles", "amd64", "fp", "sleep"},
		{"zen2-zstd-dwarf-tracepoint", "cycles sched:sched_switch", "amd64", "dwarf", "./parallel_static_gcc"},
		{"zen4-branch-stack", "rc4", "amd64", "none", "/usr/bin/lsattr"},
		{"arm64-three-events", "cycles branch-misses cache-misses", "arm64", "none", "./fib"},
		{"pipe-old", "cycles", "", "none", ""},
		{"skylakex-pipe-group", "cycles:u instructions:u", "amd64", "none", "echo"},
	} {
		got := readPath(t, testenv.Shared(t, "corpus/"+want.file+".data"))
		if got.names() != want.names || got.Arch != want.arch || got.CallGraph != want.callGraph || want.program != "" && got.Command[0] != want.program {
			t.Errorf("got %q on %q with %s stacks, from %q; want %+v", got.names(), got.Arch, got.CallGraph, got.Command, want)
		}
	}
}

func TestCorpusKernelMappingStartsAtItsSymbol(t *testing.T) {
	got := readPath(t, testenv.Shared(t, "corpus/sandybridge-callchains.data"))
	i := slices.IndexFunc(got.mmaps, func(m record.Mmap) bool { return m.Path == "[kernel.kallsyms]_stext" })
	if m := got.mmaps[i]; m.Start != 0xffffffff96600198 || m.Start+m.Len != 0xffffffffbfffffff || len(m.BuildID) != 40 {
		t.Errorf("the kernel is %+v", m)
	}
}
