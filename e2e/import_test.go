//go:build linux

package e2e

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

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// imported runs hwprof import with dir as its home, so that it sees no other build-id cache.
func imported(t *testing.T, dir string, args ...string) recording {
	t.Helper()
	cmd := command(t, dir, append([]string{"import", "-o", "imported.pb.gz"}, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+dir)
	out := finish(t, cmd)
	if out.status != 0 {
		t.Fatalf("status %d\n%s", out.status, out.stderr)
	}
	return open(t, filepath.Join(dir, "imported.pb.gz"), out.stderr)
}

// runPerf runs perf with dir as its home and working directory.
func runPerf(t *testing.T, dir string, args ...string) string {
	t.Helper()
	testenv.Sampling(t)
	cmd := exec.Command(testenv.Tool(t, "perf"), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "DEBUGINFOD_URLS=")
	return testenv.Run(t, cmd)
}

// perfRecord leaves out the BPF side thread, which takes a second to stop.
func perfRecord(t *testing.T, dir, flags string, program ...string) string {
	t.Helper()
	return runPerf(t, dir, slices.Concat([]string{"record", "--no-bpf-event", "-o", "perf.data"}, strings.Fields(flags), []string{"--"}, program)...)
}

func putFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func fileBytes(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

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
	for _, file := range decode[[]manifestFile](t, string(fileBytes(t, testenv.Shared(t, "corpus/manifest.json")))) {
		t.Run(file.File, func(t *testing.T) {
			r := imported(t, t.TempDir(), testenv.Shared(t, "corpus/"+file.File))
			want := slices.DeleteFunc(file.Events, func(e manifestEvent) bool { return e.Dummy || e.Trace })
			if slices.Contains(file.Traits, "hybrid") { // its two core types are summed under one name
				want = []manifestEvent{{Samples: want[0].Samples + want[1].Samples, PeriodSum: want[0].PeriodSum + want[1].PeriodSum}}
			}
			if len(r.Runs[0].Events) != len(want) {
				t.Fatalf("got %+v, want %+v", r.Runs[0].Events, want)
			}
			var lost uint64
			for i, e := range r.Runs[0].Events {
				near(t, "samples of "+e.Name, r.sum(t, "samples", ofEvent(e.Name)), want[i].Samples, 0)
				near(t, e.Name, r.sum(t, e.Name, everywhere), want[i].PeriodSum, 0)
				if lost += e.Lost; int64(e.Samples) != want[i].Samples || int64(e.Attributed) != want[i].PeriodSum || e.Counted != nil {
					t.Errorf("got %+v, want %+v and no count", e, want[i])
				}
				if want[i].WeightSum != 0 {
					near(t, "latency × period", r.sum(t, e.Name+".cycles", everywhere), want[i].WeightSum*int64(*e.SAV), 0)
					byTextLabel(t, r, "samples", "source", want[i].Sources)
				}
			}
			near(t, "lost samples", lost, file.Lost, 0)
			if r.found("damaged-input") || r.Runs[0].Source != profile.Imported {
				t.Errorf("got %+v", r.Runs[0])
			}
			hwprof(t, "", "report", r.path)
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
			perfRecord(t, dir, "--no-buildid-cache "+flags, exe, "20000")
			sameAsPerfScript(t, dir, imported(t, dir))
		})
	}
	for _, flags := range []string{"-o -", "-z -o -"} {
		t.Run(flags, func(t *testing.T) {
			dir := t.TempDir()
			stream := perfRecord(t, dir, "-e page-faults:u -c 7 -g "+flags, exe, "20000")
			putFile(t, filepath.Join(dir, "perf.data"), []byte(stream))
			cmd := command(t, dir, "import", "-")
			cmd.Stdin = strings.NewReader(stream)
			sameAsPerfScript(t, dir, open(t, filepath.Join(dir, "hwprof.pb.gz"), finish(t, cmd).stderr))
		})
	}
}

// sameAsPerfScript compares the samples and periods of each event, and of each of maze.c's functions.
func sameAsPerfScript(t *testing.T, dir string, r recording) {
	t.Helper()
	type place struct{ event, function string }
	samples, periods := map[place]int64{}, map[place]int64{}
	for line := range strings.Lines(runPerf(t, dir, "script", "-i", "perf.data", "-G", "-F", "period,event,ip,sym")) {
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
	if !slices.ContainsFunc(r.Pprof.Sample, in("step3")) {
		t.Errorf("no sample is in step3:\n%s", r.summary)
	}
	for p := range samples {
		if p.function == "" || strings.HasPrefix(p.function, "step") {
			match := func(s *pprofile.Sample) bool { return ofEvent(p.event)(s) && (p.function == "" || in(p.function)(s)) }
			near(t, fmt.Sprint("samples of ", p), r.sum(t, "samples", match), samples[p], 0)
			near(t, fmt.Sprint("periods of ", p), r.sum(t, p.event, match), periods[p], 0)
		}
	}
	if len(samples) < 9 {
		t.Errorf("perf script gave only %v", samples)
	}
}

func TestImportMatchesProgramsByBuildID(t *testing.T) {
	dir, cached, exe := t.TempDir(), t.TempDir(), testenv.Build(t, "faults.c")
	perfRecord(t, cached, "-e page-faults:u -c 100 -o "+filepath.Join(dir, "perf.data"), exe)
	named := func(what string, r recording) {
		t.Helper()
		// The program may leave part of a period on each CPU.
		near(t, what, r.sum(t, "page-faults:u", at(t, "faults.c", "60000")), 60_000, 1000)
	}
	named("at its path", imported(t, dir))

	symbols := t.TempDir()
	testenv.Run(t, exec.Command("mv", exe, filepath.Join(symbols, "renamed")))
	testenv.Run(t, exec.Command("cp", testenv.Build(t, "faults.c", "-O0"), exe))
	named("under --symbols", imported(t, dir, "--symbols", symbols))
	named("in perf's cache", imported(t, cached, filepath.Join(dir, "perf.data")))

	r := imported(t, dir)
	main := r.Pprof.Mapping[0]
	if main.File != exe || main.BuildID == "" || main.HasFunctions || !r.found("symbols") {
		t.Errorf("another build at the same path gave %+v\n%s", main, r.summary)
	}
	hwprof(t, dir, "symbolize", r.path, "--symbols", symbols, "-o", "later.pb.gz")
	named("named later", open(t, filepath.Join(dir, "later.pb.gz"), ""))
}

func TestImportNamesTheKernelOfThisBoot(t *testing.T) {
	testenv.Superuser(t)
	dir := t.TempDir()
	// With -z, perf writes no build ids.
	perfRecord(t, dir, "-z -e cpu-clock:k -c 100000", testenv.Build(t, "maze.c"), "20000")
	top := strings.Fields(runPerf(t, dir, "report", "-i", "perf.data", "--quiet", "--stdio", "--fields", "sample,sym"))
	r := imported(t, dir)
	if !slices.ContainsFunc(r.Pprof.Sample, in(top[2])) {
		t.Errorf("perf has %s samples in %s:\n%s", top[0], top[2], r.summary)
	}

	beforeBoot := time.Unix(1, 0)
	if err := os.Chtimes(filepath.Join(dir, "perf.data"), beforeBoot, beforeBoot); err != nil {
		t.Fatal(err)
	}
	near(t, "named samples of an earlier boot", imported(t, dir).sum(t, "samples", in(top[2])), 0, 0)
}

func TestImportBadInput(t *testing.T) {
	dir := t.TempDir()
	perfRecord(t, dir, "--no-buildid-cache -e page-faults:u -c 7 -g", testenv.Build(t, "maze.c"), "20000")
	whole := fileBytes(t, filepath.Join(dir, "perf.data"))
	all := imported(t, dir).Runs[0].Events[0].Samples

	zeroed := slices.Clone(whole)
	clear(zeroed[len(whole)/2:][:4096])
	for what, content := range map[string][]byte{"cut off": whole[:len(whole)/2], "a record is damaged": zeroed} {
		putFile(t, filepath.Join(dir, "bad.data"), content)
		r := imported(t, dir, "bad.data")
		near(t, "share of the samples when "+what, float64(r.Runs[0].Events[0].Samples)/float64(all), 0.5, 0.1)
		contains(t, strings.Join(strings.Fields(r.summary), " "), "incomplete", what)
	}

	kept := fileBytes(t, filepath.Join(dir, "imported.pb.gz"))
	for advice, content := range map[string][]byte{
		"it is empty": nil, "cut off inside its header": whole[:50], "not a perf.data file": []byte("cycles 12\n"), "hwprof report": kept,
	} {
		putFile(t, filepath.Join(dir, "bad.data"), content)
		out := finish(t, command(t, dir, "import", "bad.data", "-o", "imported.pb.gz"))
		near(t, "status", out.status, 2, 0)
		contains(t, out.stderr, "cannot import bad.data", advice)
	}
	contains(t, finish(t, command(t, dir, "import", "absent.data")).stderr, "absent.data", "perf record")
	contains(t, finish(t, command(t, dir, "import", "-o", "./perf.data")).stderr, "the recording itself")
	if !bytes.Equal(fileBytes(t, filepath.Join(dir, "imported.pb.gz")), kept) || !bytes.Equal(fileBytes(t, filepath.Join(dir, "perf.data")), whole) {
		t.Error("a failed import changed a file")
	}
}
