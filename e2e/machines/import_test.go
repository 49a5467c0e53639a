//go:build linux

package machines

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func ofEvent(name string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool { return s.HasLabel("event", name) }
}

func TestImportCorpus(t *testing.T) {
	type manifestEvent struct {
		Samples      int64
		PeriodSum    int64 `json:"period_sum"`
		WeightSum    int64 `json:"weight_sum"`
		Sources      map[string]int64
		Dummy, Trace bool
	}
	type manifestFile struct {
		File   string
		Traits []string
		Lost   uint64
		Events []manifestEvent
	}
	for _, file := range e2e.Decode[[]manifestFile](t, string(e2e.FileBytes(t, testenv.Shared(t, "corpus/manifest.json")))) {
		t.Run(file.File, func(t *testing.T) {
			r := e2e.Imported(t, t.TempDir(), testenv.Shared(t, "corpus/"+file.File))
			want := slices.DeleteFunc(file.Events, func(e manifestEvent) bool { return e.Dummy || e.Trace })
			if slices.Contains(file.Traits, "hybrid") { // its two core types are summed under one name
				want = []manifestEvent{{Samples: want[0].Samples + want[1].Samples, PeriodSum: want[0].PeriodSum + want[1].PeriodSum}}
			}
			if len(r.Runs[0].Events) != len(want) {
				t.Fatalf("got %+v, want %+v", r.Runs[0].Events, want)
			}
			var lost uint64
			for i, e := range r.Runs[0].Events {
				e2e.Near(t, "samples of "+e.Name, r.Sum(t, "samples", ofEvent(e.Name)), want[i].Samples, 0)
				e2e.Near(t, e.Name, r.Sum(t, e.Name, e2e.Everywhere), want[i].PeriodSum, 0)
				if lost += e.Lost; int64(e.Samples) != want[i].Samples || int64(e.Attributed) != want[i].PeriodSum || e.Counted != nil {
					t.Errorf("got %+v, want %+v and no count", e, want[i])
				}
				if want[i].WeightSum != 0 {
					e2e.Near(t, "latency × period", r.Sum(t, e.Name+".cycles", e2e.Everywhere), want[i].WeightSum*int64(*e.SAV), 0)
					byTextLabel(t, r, "samples", "source", want[i].Sources)
				}
			}
			e2e.Near(t, "lost samples", lost, file.Lost, 0)
			if r.Found("damaged-input") || r.Runs[0].Source != profile.Imported {
				t.Errorf("got %+v", r.Runs[0])
			}
			e2e.Hwprof(t, "", "report", r.Path)
		})
	}
}

func TestImportAgreesWithPerfScript(t *testing.T) {
	exe := testenv.Build(t, "maze.c")
	for _, flags := range []string{
		"-e page-faults:u -c 7",
		"-e page-faults:u,cpu-clock:u -F 5000 -g",
		"-e page-faults:u -c 7 -g -z",
		"-e page-faults:u -c 50 --call-graph dwarf,2048",
		"-e {page-faults:u,cpu-clock:u}:S -c 100 --per-thread",
		"-e page-faults:u -c 7 --threads",
		"-e page-faults:u -c 7 -d -W --sample-cpu -k mono --buildid-mmap",
	} {
		t.Run(flags, func(t *testing.T) {
			dir := t.TempDir()
			e2e.PerfRecord(t, dir, "--no-buildid-cache "+flags, exe, "20000")
			sameAsPerfScript(t, dir, e2e.Imported(t, dir))
		})
	}
	for _, flags := range []string{"-o -", "-z -o -"} {
		t.Run(flags, func(t *testing.T) {
			dir := t.TempDir()
			stream := e2e.PerfRecord(t, dir, "-e page-faults:u -c 7 -g "+flags, exe, "20000")
			e2e.PutFile(t, filepath.Join(dir, "perf.data"), []byte(stream))
			cmd := e2e.Command(t, dir, "import", "-")
			cmd.Stdin = strings.NewReader(stream)
			sameAsPerfScript(t, dir, e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), e2e.Finish(t, cmd).Stderr))
		})
	}
}

// sameAsPerfScript compares the samples and periods of each event, and of each of maze.c's functions.
func sameAsPerfScript(t *testing.T, dir string, r e2e.Recording) {
	t.Helper()
	type place struct{ event, function string }
	samples, periods := map[place]int64{}, map[place]int64{}
	for line := range strings.Lines(e2e.RunPerf(t, dir, "script", "-i", "perf.data", "-G", "-F", "period,event,ip,sym")) {
		var period int64
		var event, ip, function string
		if _, err := fmt.Sscan(line, &period, &event, &ip, &function); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		event = strings.TrimSuffix(event, ":")
		for _, p := range []place{{event, ""}, {event, function}} {
			samples[p], periods[p] = samples[p]+1, periods[p]+period
		}
	}
	if !slices.ContainsFunc(r.Pprof.Sample, e2e.In("step3")) {
		t.Errorf("no sample is in step3:\n%s", r.Summary)
	}
	for p := range samples {
		if p.function == "" || strings.HasPrefix(p.function, "step") {
			match := func(s *pprofile.Sample) bool {
				return ofEvent(p.event)(s) && (p.function == "" || e2e.In(p.function)(s))
			}
			e2e.Near(t, fmt.Sprint("samples of ", p), r.Sum(t, "samples", match), samples[p], 0)
			e2e.Near(t, fmt.Sprint("periods of ", p), r.Sum(t, p.event, match), periods[p], 0)
		}
	}
	if len(samples) < 9 {
		t.Errorf("perf script gave only %v", samples)
	}
}

func TestImportMatchesProgramsByBuildID(t *testing.T) {
	dir, cached, exe := t.TempDir(), t.TempDir(), testenv.Build(t, "faults.c")
	e2e.PerfRecord(t, cached, "-e page-faults:u -c 100 -o "+filepath.Join(dir, "perf.data"), exe)
	named := func(what string, r e2e.Recording) {
		t.Helper()
		// The program may leave part of a period on each CPU.
		e2e.Near(t, what, r.Sum(t, "page-faults:u", e2e.At(t, "faults.c", "60000")), 60_000, 1000)
	}
	named("at its path", e2e.Imported(t, dir))

	symbols := t.TempDir()
	testenv.Run(t, exec.Command("mv", exe, filepath.Join(symbols, "renamed")))
	testenv.Run(t, exec.Command("cp", testenv.Build(t, "faults.c", "-O0"), exe))
	named("under --symbols", e2e.Imported(t, dir, "--symbols", symbols))
	named("in perf's cache", e2e.Imported(t, cached, filepath.Join(dir, "perf.data")))

	r := e2e.Imported(t, dir)
	main := r.Pprof.Mapping[0]
	if main.File != exe || main.BuildID == "" || main.HasFunctions || !r.Found("symbols") {
		t.Errorf("another build at the same path gave %+v\n%s", main, r.Summary)
	}
	e2e.Hwprof(t, dir, "symbolize", r.Path, "--symbols", symbols, "-o", "later.pb.gz")
	named("named later", e2e.Open(t, filepath.Join(dir, "later.pb.gz"), ""))
}

func TestImportNamesTheKernelOfThisBoot(t *testing.T) {
	testenv.Superuser(t)
	dir := t.TempDir()
	// With -z, perf writes no build ids.
	e2e.PerfRecord(t, dir, "-z -e cpu-clock:k -c 100000", testenv.Build(t, "maze.c"), "20000")
	top := strings.Fields(e2e.RunPerf(t, dir, "report", "-i", "perf.data", "--quiet", "--stdio", "--fields", "sample,sym"))
	r := e2e.Imported(t, dir)
	if !slices.ContainsFunc(r.Pprof.Sample, e2e.In(top[2])) {
		t.Errorf("perf has %s samples in %s:\n%s", top[0], top[2], r.Summary)
	}

	beforeBoot := time.Unix(1, 0)
	if err := os.Chtimes(filepath.Join(dir, "perf.data"), beforeBoot, beforeBoot); err != nil {
		t.Fatal(err)
	}
	e2e.Near(t, "named samples of an earlier boot", e2e.Imported(t, dir).Sum(t, "samples", e2e.In(top[2])), 0, 0)
}

func TestImportBadInput(t *testing.T) {
	dir := t.TempDir()
	e2e.PerfRecord(t, dir, "--no-buildid-cache -e page-faults:u -c 7 -g", testenv.Build(t, "maze.c"), "20000")
	whole := e2e.FileBytes(t, filepath.Join(dir, "perf.data"))
	all := e2e.Imported(t, dir).Runs[0].Events[0].Samples

	zeroed := slices.Clone(whole)
	clear(zeroed[len(whole)/2:][:4096])
	for what, content := range map[string][]byte{"cut off": whole[:len(whole)/2], "a record is damaged": zeroed} {
		e2e.PutFile(t, filepath.Join(dir, "bad.data"), content)
		r := e2e.Imported(t, dir, "bad.data")
		e2e.Near(t, "share of the samples when "+what, float64(r.Runs[0].Events[0].Samples)/float64(all), 0.5, 0.1)
		e2e.Contains(t, strings.Join(strings.Fields(r.Summary), " "), "incomplete", what)
	}

	kept := e2e.FileBytes(t, filepath.Join(dir, "imported.pb.gz"))
	for advice, content := range map[string][]byte{
		"it is empty": nil, "cut off inside its header": whole[:50], "not a perf.data file": []byte("cycles 12\n"), "hwprof report": kept,
	} {
		e2e.PutFile(t, filepath.Join(dir, "bad.data"), content)
		out := e2e.Finish(t, e2e.Command(t, dir, "import", "bad.data", "-o", "imported.pb.gz"))
		e2e.Near(t, "status", out.Status, 2, 0)
		e2e.Contains(t, out.Stderr, "cannot import bad.data", advice)
	}
	e2e.Contains(t, e2e.Finish(t, e2e.Command(t, dir, "import", "absent.data")).Stderr, "absent.data", "perf record")
	e2e.Contains(t, e2e.Finish(t, e2e.Command(t, dir, "import", "-o", "./perf.data")).Stderr, "the recording itself")
	if !bytes.Equal(e2e.FileBytes(t, filepath.Join(dir, "imported.pb.gz")), kept) || !bytes.Equal(e2e.FileBytes(t, filepath.Join(dir, "perf.data")), whole) {
		t.Error("a failed import changed a file")
	}
}
