//go:build linux

package e2e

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
			r := record(t, args...)
			tolerance := 100 * int64(r.Runs[0].CPUs)
			if (c.mode == "threads" || c.name == "Go") && kernelBefore(t, 6, 12) {
				tolerance = 1500 // threads trade their remainders at each switch
			}
			for _, faults := range []int64{60000, 30000, 10000} {
				mark := strconv.FormatInt(faults, 10)
				match := at(t, c.source, mark)
				if c.name == "C++" {
					inlined, line := at(t, c.source, "inlined"), int64(testenv.Line(t, c.source, mark))
					match = func(s *pprofile.Sample) bool {
						return inlined(s) && in("store::Pages::touch")(s) && frames(s)[1].Line == line
					}
				}
				near(t, "the line of "+mark, r.sum(t, "page-faults", match), faults, tolerance)
			}
			r.addsUp(t, "page-faults")
			near(t, "the count", *r.event(t, "page-faults").Counted, 101_500, 1500) // Go's start-up grows with the CPUs
			if c.mode == "dlopen" {
				inLibrary := func(s *pprofile.Sample) bool { m := s.Location[0].Mapping; return m != nil && m.File == args[4] }
				near(t, "faults in the library", r.sum(t, "page-faults", inLibrary), 100_000, 100*int64(r.Runs[0].CPUs))
			}
		})
	}
}

func kernelBefore(t *testing.T, major, minor int) bool {
	t.Helper()
	version := make([]int, 2)
	_, err := fmt.Sscanf(readText(t, "/proc/sys/kernel/osrelease"), "%d.%d", &version[0], &version[1])
	check(t, err)
	return slices.Compare(version, []int{major, minor}) < 0
}

func TestThreadsOnOneCPUKeepTheirOwnPeriods(t *testing.T) {
	if kernelBefore(t, 6, 12) {
		t.Skip("before Linux 6.12, threads trade their remainders at each switch")
	}
	r := record(t, "-e", "page-faults:sa=70", "--labels", "tid", puppet(t), "pin=0", "crowd=50")
	byThread := map[int64]int64{}
	for _, s := range r.Pprof.Sample {
		if under("touch_hundred")(s) || in("touch")(s) {
			byThread[s.NumLabel["tid"][0]] += s.Value[0]
		}
	}
	near(t, "threads with a sample", len(byThread), 50, 0)
	near(t, "their faults: one SAV of each 100", r.touched(t, "touch"), 50*70, 0)
}

// watchpoint returns the event for writes to the puppet's variable.
func watchpoint(t *testing.T, exe string) string {
	t.Helper()
	f, err := elf.Open(exe)
	check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	check(t, err)
	return fmt.Sprintf("mem:%#x/8:w", symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "watched" })].Value)
}

func TestEachEventScalesByItsOwnSAV(t *testing.T) {
	exe := puppet(t)
	r := record(t, "-e", watchpoint(t, exe)+":sa=100:name=writes,page-faults:sa=7", exe, "pin=0", "store=20000", "touch=7000")
	if e := r.event(t, "writes"); e.Samples != 200 || *e.Counted != 20000 || r.sum(t, "writes", in("store")) != 20000 {
		t.Errorf("20,000 writes at sa=100 give:\n%s", r.summary)
	}
	near(t, "faults", r.touched(t, "touch"), 7000, 0)
	near(t, "their samples", r.sum(t, "samples", in("touch")), 1000, 0)
	near(t, "faults on the writes' line", r.sum(t, "page-faults", in("store")), 0, 7)
}

func TestThreadsBelowTheSAVAreStillCounted(t *testing.T) {
	r := record(t, "-e", "page-faults:sa=1000", puppet(t), "crowd=100")
	r.addsUp(t, "page-faults")
	total := r.sum(t, "page-faults", everywhere)
	near(t, "the total", total, 10_500, 500)
	if left := r.sum(t, "page-faults", in("[below SAV]")); left < total/2 || left != r.sum(t, "page-faults", under("[unattributed]")) {
		t.Errorf("%d of %d are below the SAV", left, total)
	}
	near(t, "samples under [unattributed]", r.sum(t, "samples", under("[unattributed]")), 0, 0)

	advice := regexp.MustCompile(`page-faults:sa=\d+`).FindString(r.summary)
	if advice == "" {
		t.Fatalf("no better SAV in:\n%s", r.summary)
	}
	near(t, "faults found with "+advice, record(t, lean, "-e", advice, puppet(t), "crowd=100").touched(t, "touch"), 10_000, 1000)
}

func TestMovingBetweenCPUsIsNotMultiplexing(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("this test needs two CPUs")
	}
	r := record(t, "-e", "page-faults:sa=10", "--labels", "cpu", puppet(t), "hop=100")
	if e := r.event(t, "page-faults"); e.Scale != 1 || r.Runs[0].CPUs < 2 {
		t.Errorf("scale %v on %d CPUs", e.Scale, r.Runs[0].CPUs)
	}
	near(t, "faults", r.touched(t, "touch"), 10_000, 200)
	r.addsUp(t, "page-faults")
}

func TestSystemCallsShowAsKernelTime(t *testing.T) {
	r, _ := recordWithoutPrivilege(t, "-e", "cpu-clock", puppet(t), "zeros=8000")
	if r.event(t, "cpu-clock").InKernel != nil {
		t.Skip("perf_event_paranoid lets anyone sample the kernel here")
	}
	if kernel, total := r.sum(t, "cpu-clock", in("[kernel time]")), r.sum(t, "cpu-clock", everywhere); kernel < total*8/10 {
		t.Errorf("%d of %d ns are kernel time", kernel, total)
	}
	r.addsUp(t, "cpu-clock")
}

func TestFrequencyModeSumsPeriods(t *testing.T) {
	r := record(t, lean, "-e", "page-faults:freq=2000", puppet(t), "touch=50000")
	if e := r.event(t, "page-faults"); e.SAV != nil || e.Freq != 2000 || e.Samples > 25000 {
		t.Errorf("frequency mode gives %+v", e)
	}
	near(t, "faults", r.touched(t, "touch"), 50_000, 10_000)
}

func TestTheDefaultEventIsNamed(t *testing.T) {
	r := record(t, "true")
	want := "cpu-clock"
	if testenv.HasPMU() {
		want = "cycles"
	}
	if r.Pprof.DefaultSampleType != want {
		t.Errorf("the default event is %s, want %s", r.Pprof.DefaultSampleType, want)
	}
	contains(t, r.summary, want, "no event was named", "Next: hwprof report")
}

func TestLabelsAndTimeline(t *testing.T) {
	exe := puppet(t)
	r := record(t, lean, "-e", "page-faults:sa=1", "--labels", "pid,TID,cpu", "--timeline", "10ms", exe, "touch=100", "rest=300", "other=100", "crowd=3")
	threads, times := map[int64]bool{}, map[string][]int64{}
	for _, s := range r.Pprof.Sample {
		if leaf := frames(s)[0].Function.Name; leaf == "touch" || leaf == "other" {
			threads[s.NumLabel["tid"][0]] = true
			times[leaf] = append(times[leaf], s.NumLabel["time"][0])
			if len(s.NumLabel["pid"])+len(s.NumLabel["cpu"]) != 2 || s.NumLabel["period"][0] != 1 || s.Label["process"][0] != filepath.Base(exe) {
				t.Fatalf("labels %v %v", s.Label, s.NumLabel)
			}
		}
	}
	near(t, "threads", len(threads), 4, 0)
	if gap := slices.Min(times["other"]) - slices.Min(times["touch"]); gap < 290 || gap%10 != 0 {
		t.Errorf("a rest of 300 ms shows as %d", gap)
	}
}

func TestRepeatsAreSummed(t *testing.T) {
	r := record(t, lean, "-e", "page-faults:sa=1", "-r", "3", puppet(t), "touch=1000")
	near(t, "runs", len(r.Runs), 3, 0)
	near(t, "faults", r.touched(t, "touch"), 3000, 0)
}

func TestRepeatsThatEndDifferentlyAreNamed(t *testing.T) {
	testenv.Sampling(t)
	out := finish(t, command(t, t.TempDir(), "record", "-r", "3", "sh", "-c", "test -e ran && exit 3; touch ran"))
	near(t, "the status", out.status, 3, 0)
	contains(t, out.stderr, "status 0 in its first run and 3")
}

func TestARepeatThatASignalCutsShortIsLeftOut(t *testing.T) {
	script := `test -e ran && exec "$0" touch=10 serve; touch ran; exec "$0" touch=1000`
	for _, runs := range []string{"2", "5"} {
		b := serving(t, command(t, t.TempDir(), "record", lean, "-e", "page-faults:sa=1", "-r", runs, "sh", "-c", script, puppet(t)))
		check(t, b.Process.Signal(syscall.SIGTERM))
		r := b.result(t, 128+int(syscall.SIGTERM))
		if len(r.Runs) != 1 || r.touched(t, "touch") != 1000 || !r.found("interrupted") {
			t.Errorf("the second of %s runs is cut short:\n%s", runs, r.summary)
		}
	}
}
