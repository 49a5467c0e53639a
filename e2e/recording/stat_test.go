//go:build linux

package recording

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// startFaults is above what a small C program takes to start.
const startFaults = 500

func stat(t *testing.T, args ...string) result.Result {
	t.Helper()
	testenv.Sampling(t)
	return e2e.Decode[result.Result](t, e2e.Hwprof(t, t.TempDir(), append([]string{"stat", "--json"}, args...)...).Stderr)
}

// perfCounts reads the counts of perf stat -x, by itself, so that it is no test of our table reader.
func perfCounts(t *testing.T, csv string) map[string]float64 {
	t.Helper()
	counts := map[string]float64{}
	for line := range strings.Lines(csv) {
		if cells := strings.Split(line, ","); len(cells) > 2 {
			counts[cells[2]], _ = strconv.ParseFloat(cells[0], 64)
		}
	}
	return counts
}

func TestStatEqualsPerfStat(t *testing.T) {
	perf, faults := testenv.Tool(t, "perf"), testenv.Build(t, "faults.c", "-pthread")
	for _, mode := range []string{"threads", "exec"} {
		ours := stat(t, "-e", "page-faults,minor-faults", faults, mode)
		cmd := exec.Command(perf, "stat", "-x,", "-e", "page-faults:u,minor-faults:u", faults, mode)
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		theirs := perfCounts(t, e2e.Finish(t, cmd).Stderr)
		for _, name := range []string{"page-faults", "minor-faults"} {
			e2e.CheckFigure(t, ours.Counts, name, 100_000+startFaults/2, startFaults/2)
			e2e.CheckFigure(t, ours.Counts, name, theirs[name+":u"], 30) // addresses are random, and so is what straddles a page
		}
		e2e.CheckFindings(t, ours, "")
	}
}

func TestStatIntervalsAndCPUsAddUp(t *testing.T) {
	got := stat(t, "-e", "page-faults,task-clock", "--metric", "RATE=page-faults / elapsed", "-I", "10", "--per-cpu",
		testenv.Build(t, "faults.c", "-pthread"), "threads")
	e2e.CheckFigure(t, got.Counts, "page-faults", 100_000+startFaults/2, startFaults/2)
	total := *got.Counts["page-faults"]
	e2e.CheckFigure(t, got.Metrics, "RATE", total/got.Elapsed, 1e-3)
	for what, parts := range map[string][]result.Part{"intervals": got.Intervals, "CPUs": got.PerCPU} {
		var sum float64
		for _, part := range parts {
			sum += *part.Counts["page-faults"]
		}
		e2e.Near(t, "sum of "+what, sum, total, 0)
	}
}

func TestStatRepeats(t *testing.T) {
	// The runs take about 0, 100,000 and 100,000 faults: a mean of 2/3 of that, with a standard error of 1/3.
	script := `[ -e ran ] && exec "$0"; : > ran`
	result := stat(t, "-r", "3", "-e", "page-faults", "sh", "-c", script, testenv.Build(t, "faults.c", "-pthread"))
	e2e.Near(t, "runs", result.Runs, 3, 0)
	e2e.CheckFigure(t, result.Counts, "page-faults", 200_000/3, startFaults)
	e2e.Near(t, "spread", *result.Events[0].Spread, 100_000/3, startFaults)
}

func TestStatAttachesUntilInterrupted(t *testing.T) {
	testenv.Sampling(t)
	target := exec.Command("sh", "-c", `read go; "$0"; echo done; read end`, testenv.Build(t, "faults.c", "-pthread"))
	input, _ := target.StdinPipe()
	output, _ := target.StdoutPipe()
	if err := target.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = input.Close(), target.Wait() }()

	cmd := e2e.Command(t, t.TempDir(), "stat", "-e", "page-faults", "-I", "20ms", "-p", strconv.Itoa(target.Process.Pid))
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	lines.Scan() // the heading of the intervals: counting has begun
	_, _ = input.Write([]byte("\n"))
	bufio.NewScanner(output).Scan()
	_ = cmd.Process.Signal(syscall.SIGINT)
	total, printed := math.NaN(), ""
	for lines.Scan() {
		printed += lines.Text() + "\n"
		if words := strings.Fields(lines.Text()); len(words) > 1 && words[0] == "page-faults" {
			total, _ = strconv.ParseFloat(strings.ReplaceAll(words[1], ",", ""), 64)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err, printed)
	}
	e2e.Contains(t, printed, "Counts of process "+strconv.Itoa(target.Process.Pid))
	e2e.Near(t, "faults", total, 100_000+startFaults/2, startFaults/2)
}

func TestStatSimulates(t *testing.T) {
	testenv.Tool(t, "valgrind")
	result := stat(t, "--simulate", "-r", "2", "-M", "L1_MPKI", "true")
	misses, instructions := result.Counts["L1_MISS.simulated"], result.Counts["INSTRUCTIONS.simulated"]
	if misses == nil || instructions == nil || *misses == 0 {
		t.Fatalf("counted %v", result.Counts)
	}
	e2e.CheckFigure(t, result.Metrics, "L1_MPKI", 1000**misses / *instructions, 0.01)
	e2e.Near(t, "the simulator's own time", result.Elapsed, 0, 0)
}

// The guest counts instructions exactly, and has six counters for them.
func TestStatInGuest(t *testing.T) {
	const loop = 100e6 // of testdata/instructions.c
	g := testenv.NewGuest(t)
	g.Build(t, "loop", "instructions.c")
	testenv.Tool(t, "apt-get")
	testenv.Run(t, exec.Command(testenv.Root("tools", "guest-perf"), g.Dir))
	var ours, perfs []string
	for i := range 12 {
		ours, perfs = append(ours, fmt.Sprintf("r8:name=i%d", i)), append(perfs, "r8:u")
	}
	g.Run(t, `set -e; many=`+strings.Join(ours, ",")+`
		./hwprof stat --json -o out/alone -e instructions,syscalls:sys_enter_exit_group ./loop
		./perf stat -x, -o out/perf-alone -e instructions:u,syscalls:sys_enter_exit_group ./loop
		./hwprof stat --json -o out/turns -e $many ./loop
		./perf stat -x, -o out/perf-turns -e `+strings.Join(perfs, ",")+` ./loop
		./hwprof stat --json -o out/passes --passes -e $many ./loop
		./hwprof stat --json -o out/cpus -a -e $many ./loop
		mount -t cgroup2 none /sys/fs/cgroup; echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job
		./hwprof stat --json -o out/cgroup --cgroup /sys/fs/cgroup/job -e $many sh -c './loop; echo $$ >/sys/fs/cgroup/job/cgroup.procs; ./loop'`)
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(g.Dir, "out", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}

	alone, perf := e2e.Decode[result.Result](t, read("alone")), perfCounts(t, read("perf-alone"))
	e2e.CheckFigure(t, alone.Counts, "instructions", loop, loop/1000)
	e2e.CheckFigure(t, alone.Counts, "instructions", perf["instructions:u"], loop/10_000)
	e2e.CheckFigure(t, alone.Counts, "syscalls:sys_enter_exit_group", perf["syscalls:sys_enter_exit_group"], 0)
	e2e.CheckFindings(t, alone, "")
	t.Logf("alone: %.0f, and %.0f by perf", *alone.Counts["instructions"], perf["instructions:u"])

	perf = perfCounts(t, read("perf-turns"))
	for name, share := range map[string]float64{"turns": 0.5, "cpus": 0.5, "cgroup": 0.5, "passes": 1} {
		got := e2e.Decode[result.Result](t, read(name))
		e2e.Near(t, name+": events", len(got.Events), 12, 0)
		for i, e := range got.Events {
			e2e.CheckFigure(t, got.Counts, fmt.Sprint("i", i), loop, loop/20)
			e2e.CheckFigure(t, got.Counts, e.Name, perf["r8:u"], loop/20)
			e2e.Near(t, name+": time on a counter", *e.OnCounter, share, 0.1)
		}
		multiplexed := slices.ContainsFunc(got.Findings, func(f profile.Finding) bool { return f.Rule == "multiplexed" })
		if multiplexed != (share < 1) {
			t.Errorf("%s: found %v", name, got.Findings)
		}
		t.Logf("%s: %.0f, and %.0f by perf", name, *got.Counts["i11"], perf["r8:u"])
	}
}
