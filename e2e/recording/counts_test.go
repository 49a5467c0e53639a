//go:build linux

package recording

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestThreeLinesOfPageFaults(t *testing.T) {
	for _, c := range []struct{ name, source, mode string }{
		{"C", "faults.c", ""}, {"threads", "faults.c", "threads"}, {"forked child", "faults.c", "fork"},
		{"exec'd child", "faults.c", "exec"}, {"dlopen", "faults.c", "dlopen"},
		{"C++", "faults.cc", ""}, {"Go", "faults/main.go", ""}, {"Rust", "faults.rs", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := []string{"-e", "page-faults:sa=100", testenv.BuildOnce(t, c.source)}
			if c.mode != "" {
				args = append(args, c.mode)
			}
			if c.mode == "dlopen" {
				args = append(args, testenv.BuildOnce(t, c.source, "-shared", "-fPIC"))
			}
			r := e2e.Record(t, args...)
			tolerance := 100 * int64(r.Runs[0].CPUs)
			if (c.mode == "threads" || c.name == "Go") && kernelBefore(t, 6, 12) {
				tolerance = 1500 // threads trade their remainders at each switch
			}
			for _, faults := range []int64{60000, 30000, 10000} {
				mark := strconv.FormatInt(faults, 10)
				match := e2e.At(t, c.source, mark)
				if c.name == "C++" {
					inlined, line := e2e.At(t, c.source, "inlined"), int64(testenv.Line(t, c.source, mark))
					match = func(s *pprofile.Sample) bool {
						return inlined(s) && e2e.In("store::Pages::touch")(s) && e2e.Frames(s)[1].Line == line
					}
				}
				e2e.Near(t, "the line of "+mark, r.Sum(t, "page-faults", match), faults, tolerance)
			}
			r.AddsUp(t, "page-faults")
			e2e.Near(t, "the count", *r.Event(t, "page-faults").Counted, 101_500, 1500) // Go's start-up grows with the CPUs
			if c.mode == "dlopen" {
				inLibrary := func(s *pprofile.Sample) bool { m := s.Location[0].Mapping; return m != nil && m.File == args[4] }
				e2e.Near(t, "faults in the library", r.Sum(t, "page-faults", inLibrary), 100_000, 100*int64(r.Runs[0].CPUs))
			}
		})
	}
}

func kernelBefore(t *testing.T, major, minor int) bool {
	t.Helper()
	version := make([]int, 2)
	_, err := fmt.Sscanf(e2e.ReadText(t, "/proc/sys/kernel/osrelease"), "%d.%d", &version[0], &version[1])
	e2e.Check(t, err)
	return slices.Compare(version, []int{major, minor}) < 0
}

func TestThreadsOnOneCPUKeepTheirOwnPeriods(t *testing.T) {
	if kernelBefore(t, 6, 12) {
		t.Skip("before Linux 6.12, threads trade their remainders at each switch")
	}
	r := e2e.Record(t, "-e", "page-faults:sa=70", "--labels", "tid", e2e.Puppet(t), "pin=0", "crowd=50")
	byThread := map[int64]int64{}
	for _, s := range r.Pprof.Sample {
		if e2e.Under("touch_hundred")(s) || e2e.In("touch")(s) {
			byThread[s.NumLabel["tid"][0]] += s.Value[0]
		}
	}
	e2e.Near(t, "threads with a sample", len(byThread), 50, 0)
	e2e.Near(t, "their faults: one SAV of each 100", r.Touched(t, "touch"), 50*70, 0)
}

// watchpoint returns the event for writes to the puppet's variable.
func watchpoint(t *testing.T, exe string) string {
	t.Helper()
	f, err := elf.Open(exe)
	e2e.Check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	e2e.Check(t, err)
	return fmt.Sprintf("mem:%#x/8:w", symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "watched" })].Value)
}

func TestEachEventScalesByItsOwnSAV(t *testing.T) {
	exe := e2e.Puppet(t)
	r := e2e.Record(t, "-e", watchpoint(t, exe)+":sa=100:name=writes,page-faults:sa=7", exe, "pin=0", "store=20000", "touch=7000")
	if e := r.Event(t, "writes"); e.Samples != 200 || *e.Counted != 20000 || r.Sum(t, "writes", e2e.In("store")) != 20000 {
		t.Errorf("20,000 writes at sa=100 give:\n%s", r.Summary)
	}
	e2e.Near(t, "faults", r.Touched(t, "touch"), 7000, 0)
	e2e.Near(t, "their samples", r.Sum(t, "samples", e2e.In("touch")), 1000, 0)
	e2e.Near(t, "faults on the writes' line", r.Sum(t, "page-faults", e2e.In("store")), 0, 7)
}

func TestThreadsBelowTheSAVAreStillCounted(t *testing.T) {
	r := e2e.Record(t, "-e", "page-faults:sa=1000", e2e.Puppet(t), "crowd=100")
	r.AddsUp(t, "page-faults")
	total := r.Sum(t, "page-faults", e2e.Everywhere)
	e2e.Near(t, "the total", total, 10_500, 500)
	if left := r.Sum(t, "page-faults", e2e.In("[below SAV]")); left < total/2 || left != r.Sum(t, "page-faults", e2e.Under("[unattributed]")) {
		t.Errorf("%d of %d are below the SAV", left, total)
	}
	e2e.Near(t, "samples under [unattributed]", r.Sum(t, "samples", e2e.Under("[unattributed]")), 0, 0)

	advice := regexp.MustCompile(`page-faults:sa=\d+`).FindString(r.Summary)
	if advice == "" {
		t.Fatalf("no better SAV in:\n%s", r.Summary)
	}
	e2e.Near(t, "faults found with "+advice, e2e.Record(t, e2e.Lean, "-e", advice, e2e.Puppet(t), "crowd=100").Touched(t, "touch"), 10_000, 1000)
}

func TestMovingBetweenCPUsIsNotMultiplexing(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("this test needs two CPUs")
	}
	r := e2e.Record(t, "-e", "page-faults:sa=10", "--labels", "cpu", e2e.Puppet(t), "hop=100")
	if e := r.Event(t, "page-faults"); e.Scale != 1 || r.Runs[0].CPUs < 2 {
		t.Errorf("scale %v on %d CPUs", e.Scale, r.Runs[0].CPUs)
	}
	e2e.Near(t, "faults", r.Touched(t, "touch"), 10_000, 200)
	r.AddsUp(t, "page-faults")
}

func TestSystemCallsShowAsKernelTime(t *testing.T) {
	puppet, stolenBefore := e2e.Puppet(t), stolenTime(t)
	r, _ := recordWithoutPrivilege(t, "-e", "cpu-clock", puppet, "zeros=8000")
	stolen := stolenTime(t) - stolenBefore // the clock counts it too
	if r.Event(t, "cpu-clock").InKernel != nil {
		t.Skip("perf_event_paranoid lets anyone sample the kernel here")
	}
	if kernel, total := r.Sum(t, "cpu-clock", e2e.In("[kernel time]")), r.Sum(t, "cpu-clock", e2e.Everywhere); kernel == 0 || kernel < (total-stolen)*8/10 {
		t.Errorf("%d of %d ns are kernel time, with %d stolen", kernel, total, stolen)
	}
	r.AddsUp(t, "cpu-clock")
}

func TestFrequencyModeSumsPeriods(t *testing.T) {
	r := e2e.Record(t, e2e.Lean, "-e", "page-faults:freq=2000", e2e.Puppet(t), "touch=50000")
	if e := r.Event(t, "page-faults"); e.SAV != nil || e.Freq != 2000 || e.Samples > 25000 {
		t.Errorf("frequency mode gives %+v", e)
	}
	e2e.Near(t, "faults", r.Touched(t, "touch"), 50_000, 10_000)
}

func TestTheDefaultEventIsNamed(t *testing.T) {
	r := e2e.Record(t, "true")
	want := "cpu-clock"
	if testenv.HasPMU() {
		want = "cycles"
	}
	if r.Pprof.DefaultSampleType != want {
		t.Errorf("the default event is %s, want %s", r.Pprof.DefaultSampleType, want)
	}
	e2e.Contains(t, r.Summary, want, "no event was named", "Next: hwprof report")
}

func TestLabelsAndTimeline(t *testing.T) {
	exe := e2e.Puppet(t)
	r := e2e.Record(t, e2e.Lean, "-e", "page-faults:sa=1", "--labels", "pid,TID,cpu", "--timeline", "10ms", exe, "touch=100", "rest=300", "other=100", "crowd=3")
	threads, times := map[int64]bool{}, map[string][]int64{}
	for _, s := range r.Pprof.Sample {
		if leaf := e2e.Frames(s)[0].Function.Name; leaf == "touch" || leaf == "other" {
			threads[s.NumLabel["tid"][0]] = true
			times[leaf] = append(times[leaf], s.NumLabel["time"][0])
			if len(s.NumLabel["pid"])+len(s.NumLabel["cpu"]) != 2 || s.NumLabel["period"][0] != 1 || s.Label["process"][0] != filepath.Base(exe) {
				t.Fatalf("labels %v %v", s.Label, s.NumLabel)
			}
		}
	}
	e2e.Near(t, "threads", len(threads), 4, 0)
	if gap := slices.Min(times["other"]) - slices.Min(times["touch"]); gap < 290 || gap%10 != 0 {
		t.Errorf("a rest of 300 ms shows as %d", gap)
	}
}

func TestRepeatsAreSummed(t *testing.T) {
	r := e2e.Record(t, e2e.Lean, "-e", "page-faults:sa=1", "-r", "3", e2e.Puppet(t), "touch=1000")
	e2e.Near(t, "runs", len(r.Runs), 3, 0)
	e2e.Near(t, "faults", r.Touched(t, "touch"), 3000, 0)
}

func TestRepeatsThatEndDifferentlyAreNamed(t *testing.T) {
	testenv.Sampling(t)
	out := e2e.Finish(t, e2e.Command(t, t.TempDir(), "record", "-r", "3", "sh", "-c", "test -e ran && exit 3; touch ran"))
	e2e.Near(t, "the status", out.Status, 3, 0)
	e2e.Contains(t, out.Stderr, "status 0 in its first run and 3")
}

func TestARepeatThatASignalCutsShortIsLeftOut(t *testing.T) {
	script := `test -e ran && exec "$0" touch=10 serve; touch ran; exec "$0" touch=1000`
	for _, runs := range []string{"2", "5"} {
		b := serving(t, e2e.Command(t, t.TempDir(), "record", e2e.Lean, "-e", "page-faults:sa=1", "-r", runs, "sh", "-c", script, e2e.Puppet(t)))
		e2e.Check(t, b.Process.Signal(syscall.SIGTERM))
		r := b.Result(t, 128+int(syscall.SIGTERM))
		if len(r.Runs) != 1 || r.Touched(t, "touch") != 1000 || !r.Found("interrupted") {
			t.Errorf("the second of %s runs is cut short:\n%s", runs, r.Summary)
		}
	}
}
