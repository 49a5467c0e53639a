//go:build linux

package reports

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// checkTable checks a table of testdata/counts, with more lines after it.
func checkTable(t *testing.T, file, more string, args ...string) (result.Result, int) {
	t.Helper()
	content, err := os.ReadFile(testenv.Root("testdata", "counts", file))
	if err != nil {
		t.Fatal(err)
	}
	return checkText(t, string(content)+more, args...)
}

func checkText(t *testing.T, table string, args ...string) (result.Result, int) {
	t.Helper()
	cmd := e2e.Command(t, t.TempDir(), append([]string{"check", "--json", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(table)
	out := e2e.Finish(t, cmd)
	if out.Status > 1 {
		t.Fatal(out.Stderr)
	}
	return e2e.Decode[result.Result](t, out.Stdout), out.Status
}

func TestCheckVTuneWithBrokenCycles(t *testing.T) {
	result, status := checkTable(t, "vtune-haswell.txt", "", "--cpu", "haswellx")
	e2e.Near(t, "status", status, 1, 0)
	e2e.CheckFigure(t, result.Metrics, "CPI", 1770002655.0/141332211998, 1e-12)
	e2e.CheckFindings(t, result, "error implausible, error identity, error identity, warning scale",
		"CPI 0.013 is 80 instructions a cycle on a 4-wide core", "1.7% of reference cycles, which match the CPU time (2.5 GHz)",
		"CPU_CLK_UNHALTED.THREAD is the suspect", "NMI watchdog", "exactly 7 × samples × SAV", "52.7 G against 447.3 M", "199.5 M against 86.5 M")
	e2e.Near(t, "scaled events", len(result.Findings[3].Events), 6, 0)
}

func TestCheckPerfWithRawCodes(t *testing.T) {
	result, _ := checkTable(t, "perf-haswell.txt", "", "--cpu", "GenuineIntel-6-3F")
	e2e.CheckFindings(t, result, "error identity, note multiplexed", "44.1 M against 20.3 M", "HSD25, HSD29, HSD74, HSM26, HSM30", "40% to 50%")
	for i, name := range []string{".L1_HIT", ".L1_MISS", ".L2_HIT", ".L2_MISS", ".L3_HIT", ".L3_MISS", "L3_MISS_RETIRED.LOCAL_DRAM"} {
		e2e.Contains(t, result.Events[i+1].Event, name)
	}

	// Nothing says that the table is from this machine.
	result, status := checkTable(t, "perf-haswell.txt", "")
	e2e.Near(t, "status without a CPU", status, 0, 0)
	e2e.CheckFindings(t, result, "note multiplexed, note unchecked", "r01d1, r08d1, r02d1, r10d1, r04d1, r20d1, r01d3 are not known")
	e2e.CheckFigure(t, result.Counts, "r01d3", 1242890, 0)
}

func TestCheckTakesLibpfmsCodes(t *testing.T) {
	result, _ := checkText(t, "900000 r5308d1\n100000 r5302d1:u\n200000 r5302d1\n100000 r5310d1\n", "--cpu", "haswellx")
	e2e.CheckFindings(t, result, "error identity", "r5308d1 is 900,000 against 300,000", "-e r8d1,r2d1,r10d1 ")
}

// perf lists the small cores first, and scales their few milliseconds up to the whole run.
func TestCheckGivesTheMetricsOfMostOfTheWork(t *testing.T) {
	result, _ := checkText(t, `9000000000 cpu_atom/cycles/ (0.40%)
		4500000000 cpu_core/cycles/ (99.60%)
		1000000000 cpu_atom/instructions/ (0.40%)
		1500000000 cpu_core/instructions/ (99.60%)`, "--cpu", "alderlake")
	e2e.CheckFigure(t, result.Metrics, "CPI", 3, 0)
	result, _ = checkText(t, "1000 cycles:k\n500 instructions:k\n40000 cycles:u\n80000 instructions:u\n")
	e2e.CheckFigure(t, result.Metrics, "CPI", 0.5, 0)
}

func TestCheckFindsMoreEventsThanTheTimeAllows(t *testing.T) {
	for _, table := range []string{
		"1000.00 msec task-clock\n900000000000 cache-misses\n",
		"| Event | Counter | Core 0 | Core 1 |\n| CPU_CLK_UNHALTED_CORE | FIXC1 | 9e9 | 9e9 |\n| Metric | Core 0 | Core 1 |\n| Runtime (RDTSC) [s] | 1 | 1 |\n",
	} {
		result, _ := checkText(t, table)
		e2e.CheckFindings(t, result, "error implausible", "more than the time allows")
		result, _ = checkText(t, strings.NewReplacer("9e9", "4e9", "900000000000", "900000000").Replace(table))
		e2e.CheckFindings(t, result, "")
	}
}

func TestCheckSuggestsSpellingsForTheFirstFewNames(t *testing.T) {
	table := "L2_RED_MISS 5\n"
	for i := range 4000 {
		table += fmt.Sprintf("L2_READ_MISS%d 5\n", i)
	}
	result, _ := checkText(t, table, "--cpu", "knc")
	e2e.CheckFindings(t, result, "note unchecked", "L2_RED_MISS (did you mean L2_READ_MISS", "L2_READ_MISS3998, L2_READ_MISS3999 are not known")
}

func TestCheckLatencyThresholds(t *testing.T) {
	result, _ := checkTable(t, "vtune-latency.csv", "", "--cpu", "ivytown")
	// No sample has a 2.5% chance at a mean of −ln 0.025 = 3.689 samples, each for 2 × 100,007 events.
	e2e.CheckFindings(t, result, "warning few-samples, warning few-samples, warning scale", "fewer than 737,8", "GT_32:sa=37 ", "exactly 2 ×")

	result, status := checkTable(t, "vtune-latency-2000.tsv", "", "--cpu", "ivytown")
	e2e.Near(t, "status", status, 0, 0)
	e2e.CheckFindings(t, result, "warning few-samples, warning few-samples, warning scale, note resonance", "exactly 2 ×", "sa=2003")

	result, status = checkText(t, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32 400000 200 2000\nMEM_TRANS_RETIRED.LOAD_LATENCY_GT_64 4000000 2000 2000\n", "--cpu", "ivytown")
	e2e.Near(t, "status of a real contradiction", status, 1, 0)
	e2e.CheckFindings(t, result, "error subset, note resonance")
}

func TestCheckTopdownOfOneLine(t *testing.T) {
	result, _ := checkTable(t, "plain-sandybridge.txt", "", "--cpu", "sandybridge", "--smt", "off")
	e2e.CheckFigure(t, result.Metrics, "CPI", 0.729, 0.0005)
	for name, want := range map[string]float64{"retiring": 0.373, "bad_speculation": 0.007, "frontend_bound": 0.011, "backend_bound": 0.609} {
		e2e.CheckFigure(t, result.Topdown, name, want, 0.0005)
	}
	if share, listed := result.Topdown["backend_bound.memory_bound"]; !listed || share != nil {
		t.Errorf("memory_bound is %v, want null", share)
	}
	e2e.CheckFindings(t, result, "note topdown-gap", "not measured", "CYCLE_ACTIVITY.STALLS_L1D_PENDING", "--topdown=2")
}

func TestCheckLikwidSums(t *testing.T) {
	result, _ := checkTable(t, "likwid-k10.txt", "", "--cpu", "AuthenticAMD-16-2")
	e2e.CheckFigure(t, result.Metrics, "CPI", 1.409, 0.0005)
	e2e.CheckFindings(t, result, "warning summed-ratio", "22.5519 is 16 times that")

	result, status := checkTable(t, "likwid-k10.txt", `
| Event | Counter | Sum | Min | Max | Avg |
| DISPATCH_STALLS STAT | PMC0 | 1.2e12 | 0 | 0 | 0 |
| DISPATCH_STALLS_ROB_FULL STAT | PMC1 | 7e11 | 0 | 0 | 0 |
| DISPATCH_STALLS_LS_FULL STAT | PMC2 | 6e11 | 0 | 0 | 0 |
| DISPATCH_STALLS_RES_FULL STAT | PMC3 | 3e11 | 0 | 0 | 0 |
`, "--cpu", "AuthenticAMD-16-2")
	e2e.Near(t, "status", status, 0, 0)
	e2e.CheckFigure(t, result.Metrics, "STALL_SHARE", 0.413, 0.0005)
	e2e.CheckFindings(t, result, "warning summed-ratio, note overlap, note topdown-gap, note topdown-gap", "41.3% of unhalted cycles", "sum to 1.60 T", "halted is not stalled")
}

func TestCheckXeonPhi(t *testing.T) {
	result, _ := checkTable(t, "likwid-knc.txt", "", "--cpu", "knc", "--metric", "BANDWIDTH=64 * (L2_READ_MISS + HWP_L2MISS) / elapsed")
	e2e.CheckFindings(t, result, "warning always-zero", "event 0xC4, umask 0x10")
	e2e.CheckFigure(t, result.Metrics, "BANDWIDTH", 64*50e6/2, 0)

	result, _ = checkText(t, "0 r1003\n", "--cpu", "knc")
	e2e.Contains(t, result.Findings[0].Message, "event 0x03, umask 0x10")

	out := e2e.Finish(t, e2e.Command(t, t.TempDir(), "stat", "--dry-run", "--cpu", "knc", "-e", "BRANCHES:sa=1000003,EEC_STAGE_CYCLES:sa=10000000,L2_RED_MISS:sa=1000003"))
	e2e.Contains(t, out.Stderr, "EXEC_STAGE_CYCLES", "L2_READ_MISS")
}

// The command that a finding gives must run, and must cure it.
func TestCheckAdviceCuresFewSamples(t *testing.T) {
	sparse := e2e.Record(t, "-e", "page-faults:sa=20000", testenv.Build(t, "faults.c", "-pthread"))
	var advice string
	for _, f := range e2e.Decode[result.Result](t, e2e.Hwprof(t, t.TempDir(), "check", "--json", sparse.Path).Stdout).Findings {
		if f.Rule == "few-samples" {
			_, advice, _ = strings.Cut(f.Message, ": hwprof record ")
		}
	}
	dense := e2e.Record(t, strings.Fields(advice)...)
	e2e.Near(t, "samples", dense.Event(t, "page-faults").Samples, 10_000, 1500)
	if dense.Found("few-samples") || dense.Found("exact-count") {
		t.Error(dense.Summary)
	}
}

func TestCheckRefusesAHugeTableUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.csv")
	if err := os.WriteFile(path, []byte("cycles,5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 1<<36); err != nil {
		t.Fatal(err)
	}
	out := e2e.Finish(t, e2e.Command(t, t.TempDir(), "check", path))
	e2e.Near(t, "status", out.Status, 2, 0)
	e2e.Contains(t, out.Stderr, "64 MiB")
}

func TestAClampedNodeNamesItsEventsAndTheirErrata(t *testing.T) {
	table := e2e.ReadText(t, testenv.Shared(t, "cases/inputs/erratum-not-named/table.txt"))
	result, _ := checkText(t, table, "--cpu", "haswellx", "--smt", "off")
	e2e.CheckFindings(t, result, "error subset, note topdown-gap, note topdown-gap",
		"l2_bound came to -", "is shown as 0", "It rests on", "CYCLE_ACTIVITY.STALLS_L2_PENDING (400.0 M)", "HSM63")
}

func TestAMistypedEventInAMetricIsAnErrorInEveryCommand(t *testing.T) {
	dir := t.TempDir()
	e2e.PutFile(t, dir+"/table.txt", []byte("page-faults 1000\n"))
	const metric = "--metric=R=minor-faults/page_faultz"
	profile := e2e.Record(t, "-e", "page-faults,minor-faults", "true").Path
	for _, args := range [][]string{{"check", "--cpu", "haswellx", metric, "table.txt"}, {"report", metric, profile}, {"stat", metric, "true"}} {
		got := e2e.Finish(t, e2e.Command(t, dir, args...))
		if got.Status == 0 || !strings.Contains(got.Stderr, "page_faultz") {
			t.Errorf("%v exits with %d: %s", args, got.Status, got.Stderr)
		}
	}
}
