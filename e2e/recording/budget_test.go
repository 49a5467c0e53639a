//go:build linux

package recording

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

const (
	budgetSource = "budget/threads.c"
	millisecond  = int64(time.Millisecond)
)

func budgetProgram(t *testing.T) string { return testenv.BuildOnce(t, budgetSource) }

// recordWithoutPrivilege records as nobody if we are root. It also returns the program's output.
func recordWithoutPrivilege(t *testing.T, args ...string) (e2e.Recording, string) {
	t.Helper()
	testenv.Sampling(t)
	dir, err := os.MkdirTemp("", "budget") //nolint:usetesting // other users cannot enter t.TempDir
	e2e.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	e2e.Check(t, os.Chmod(dir, 0o777))
	cmd := e2e.Command(t, dir, append([]string{"record"}, args...)...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	out := e2e.Finish(t, cmd)
	return e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr), out.Stdout
}

// stolenTime is how long a hypervisor has kept the CPUs from this machine, in nanoseconds.
func stolenTime(t *testing.T) int64 {
	t.Helper()
	const stealColumn, tick = 8, 10 * millisecond
	stat, err := os.ReadFile("/proc/stat")
	e2e.Check(t, err)
	ticks, err := strconv.ParseInt(strings.Fields(string(stat))[stealColumn], 10, 64)
	e2e.Check(t, err)
	return ticks * tick
}

// Each thread of the program prints what getrusage and schedstat say of it just before it ends.
func TestBudgetAgreesWithTheKernel(t *testing.T) {
	for name, c := range map[string]struct {
		mode           string
		threads, count int
	}{
		"more threads than CPUs": {"spin", 4, 50},
		"short-lived threads":    {"spin", 30, 2},
		"short-lived children":   {"fork", 20, 3},
		"sleepers":               {"sleep", 3, 150},
		"too many switches":      {"ping-pong", 2, 50_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, stolenBefore := budgetProgram(t), stolenTime(t)
			r, said := recordWithoutPrivilege(t, "-e", "cpu-clock", program, c.mode, fmt.Sprint(c.threads), fmt.Sprint(c.count))
			stolen := stolenTime(t) - stolenBefore
			budget, seen := r.Budget(t), 0
			if budget.ThreadCount != c.threads+1 {
				t.Errorf("%d threads, want %d", budget.ThreadCount, c.threads+1)
			}
			var sum profile.Times
			var delays, lives, asleep, endings int64
			for line := range strings.Lines(said) {
				var tid int
				var user, system, delay, life int64
				_, err := fmt.Sscan(line, &tid, &user, &system, &delay, &life)
				e2e.Check(t, err)
				i := slices.IndexFunc(budget.Threads, func(thread profile.ThreadTimes) bool { return thread.TID == tid })
				if i < 0 {
					t.Fatalf("no thread %d in %+v", tid, budget.Threads)
				}
				got := budget.Threads[i]
				seen++
				sum.CPUWait, sum.Blocked, sum.Unknown = sum.CPUWait+got.CPUWait, sum.Blocked+got.Blocked, sum.Unknown+got.Unknown
				delays, lives, asleep = delays+delay, lives+life, asleep+life-delay-user-system
				endings += max(got.Lifetime-life, 0)
				// A hypervisor may take the CPU from a running thread, which getrusage leaves out.
				if used := user + system; got.OnCPU+got.Unknown < used*9/10-millisecond || got.OnCPU > used*3/2+10*millisecond+stolen {
					t.Errorf("thread %d has %+v, and used %d and waited %d of %d ns, with %d stolen", tid, got.Times, used, delay, life, stolen)
				}
				if got.OnCPU+got.CPUWait+got.Blocked+got.Unknown != got.Lifetime {
					t.Errorf("the parts of thread %d: %+v", tid, got.Times)
				}
			}
			// A thread's own figures lack its ending, in which it may wait for a CPU, or block on a lock
			// whose holder does. So only the sleep's length bounds a part from both sides.
			tolerance := lives/20 + 5*millisecond
			if c.mode == "sleep" {
				tolerance += delays // a thread that had a CPU at once gives no hint that it waits for one after its sleep
				e2e.Near(t, "time blocked", sum.Blocked, int64(c.threads*c.count)*millisecond, tolerance+sum.Unknown)
			}
			if sum.CPUWait+sum.Unknown < delays-tolerance || sum.Blocked > asleep+endings+tolerance || c.mode != "sleep" && sum.Unknown > lives/2 {
				t.Errorf("the threads have %+v, and say that they waited %d and slept %d of %d ns, %d before their ends", sum, delays, asleep, lives, endings)
			}
			if seen != c.threads {
				t.Errorf("%d threads spoke:\n%s%s", seen, said, r.Summary)
			}
		})
	}
}

func TestMostlyWaitingComesFirst(t *testing.T) {
	t.Parallel()
	r := e2e.Record(t, budgetProgram(t), "sleep", "2", "1500")
	if first := r.Runs[0].Findings[0]; first.Rule != "mostly-waiting" || r.Found("few-samples") {
		t.Errorf("findings: %+v", r.Runs[0].Findings)
	}
	e2e.Contains(t, r.Summary, "Elapsed ", "3 threads", "blocked ", "hwprof record -e WAIT "+budgetProgram(t)+" sleep 2 1500")

	dir := filepath.Dir(r.Path)
	e2e.Contains(t, e2e.Hwprof(t, dir, "report").Stdout, "Elapsed ", "The threads' time:", "mostly-waiting")
	data := e2e.Decode[struct {
		Elapsed int64 `json:"elapsed_ns"`
		Budget  profile.Budget
	}](t, e2e.Hwprof(t, dir, "report", "--json").Stdout)
	if data.Elapsed < 1500*millisecond || data.Budget.Blocked < 3000*millisecond || len(data.Budget.Threads) != 3 {
		t.Errorf("as JSON: %+v", data)
	}
	e2e.Hwprof(t, dir, "report", "--html", "page.html")
	page, err := os.ReadFile(filepath.Join(dir, "page.html"))
	e2e.Check(t, err)
	e2e.Contains(t, string(page), "Elapsed ", "waiting for a CPU")
}

func TestIdleWorkersAreNotWaiting(t *testing.T) {
	t.Parallel()
	r := e2e.Record(t, budgetProgram(t), "idle", "20", "150")
	if b := r.Budget(t); r.Found("mostly-waiting") || b.Blocked < b.Lifetime/2 {
		t.Errorf("%+v\n%s", b.Times, r.Summary)
	}
}

func TestBudgetOfAPartOfARun(t *testing.T) {
	t.Parallel()
	// All three threads sleep from before each part to after it, unless the machine is very slow to start them.
	covers := func(t *testing.T, run profile.Run) {
		t.Helper()
		if run.Budget == nil || run.Budget.ThreadCount != 3 {
			t.Fatalf("budget %+v", run.Budget)
		}
		e2e.Near(t, "lifetime", run.Budget.Lifetime, 3*run.Elapsed, run.Elapsed)
		e2e.Near(t, "blocked", run.Budget.Blocked, run.Budget.Lifetime, run.Budget.Lifetime/10)
	}
	sleepers := []string{budgetProgram(t), "sleep", "2", "60000"}
	t.Run("after a delay", func(t *testing.T) {
		t.Parallel()
		covers(t, e2e.Record(t, append([]string{"--delay", "1500ms", "--duration", "1s"}, sleepers...)...).Runs[0])
	})
	t.Run("attached, in periods", func(t *testing.T) {
		t.Parallel()
		testenv.Sampling(t)
		program, dir := e2e.Start(t, exec.Command(sleepers[0], sleepers[1:]...)), t.TempDir()
		for threads := 0; threads < 3; time.Sleep(10 * time.Millisecond) {
			tasks, err := os.ReadDir("/proc/" + program.Pid() + "/task")
			e2e.Check(t, err)
			threads = len(tasks)
		}
		e2e.Hwprof(t, dir, "record", "-p", program.Pid(), "--every", "1s", "--duration", "2s")
		paths, _ := filepath.Glob(filepath.Join(dir, "*.pb.gz"))
		if len(paths) != 2 {
			t.Fatalf("periods: %v", paths)
		}
		for _, path := range paths {
			covers(t, e2e.Open(t, path, "").Runs[0])
		}
		e2e.Contains(t, e2e.Hwprof(t, dir, append([]string{"report"}, paths...)...).Stdout, " in 2 runs. 6 threads")
	})
}

func TestKernelTimeGoesToItsCaller(t *testing.T) {
	testenv.Superuser(t)
	for name, c := range map[string]struct {
		mode, callGraph string
		percent         int64
	}{
		"a call of read":      {"read", "dwarf", 90},
		"a page fault":        {"fault", "fp", 50}, // the rest is munmap
		"a system call":       {"syscall", "fp", 85},
		"without call stacks": {"syscall", "none", 85},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.mode == "syscall" && runtime.GOARCH != "amd64" {
				t.Skip("the program makes its own system call on amd64 only")
			}
			r := e2e.Record(t, "-e", "cpu-clock", "--call-graph", c.callGraph, budgetProgram(t), c.mode, "0", "200")
			line := int64(testenv.Line(t, budgetSource, c.mode))
			onLine := r.Sum(t, "cpu-clock", func(s *pprofile.Sample) bool {
				stack := e2e.Frames(s)
				own := slices.IndexFunc(stack, func(l pprofile.Line) bool { return strings.HasSuffix(l.Function.Filename, budgetSource) })
				return tally.InKernel(s) && own >= 0 && stack[own].Line == line
			})
			e := r.Event(t, "cpu-clock")
			if onLine < int64(e.Attributed)*c.percent/100 || e.Unattributed.KernelTime > 0 {
				t.Errorf("%d ns are on the line\n%s", onLine, r.Summary)
			}
			for _, l := range r.Pprof.Location {
				if l.Address >= 1<<63 || l.Mapping != nil && strings.Contains(l.Mapping.File, "kernel") {
					t.Fatalf("the profile has the kernel's address %#x", l.Address)
				}
			}
			if b := r.Budget(t); b.Kernel == nil || *b.Kernel < b.OnCPU/2 {
				t.Errorf("the budget lacks the kernel:\n%s", r.Summary)
			}
		})
	}
}

func TestKernelSamplesOnOneSideAreNoChange(t *testing.T) {
	t.Parallel()
	testenv.Superuser(t)
	args := []string{"-e", "cpu-clock", "-r", "3", budgetProgram(t), "read", "0", "100"}
	without, _ := recordWithoutPrivilege(t, args...)
	if without.Event(t, "cpu-clock").InKernel != nil {
		t.Skip("perf_event_paranoid lets anyone sample the kernel here")
	}
	if b := without.Budget(t); b.Kernel == nil || *b.Kernel < b.OnCPU/2 {
		t.Errorf("the budget lacks the kernel:\n%s", without.Summary)
	}
	with, dir := e2e.Record(t, args...), t.TempDir()

	compared := e2e.Hwprof(t, dir, "diff", "--json", "--by", "function", without.Path, with.Path).Stdout
	e2e.Contains(t, compared, "kernel-samples")
	for _, row := range e2e.Decode[struct{ Rows []struct{ Base, New float64 } }](t, compared).Rows {
		e2e.Near(t, "a row's time", row.New, row.Base, float64(40*millisecond))
	}

	e2e.Hwprof(t, dir, "merge", "-o", "sum", with.Path, without.Path)
	sum := e2e.Open(t, filepath.Join(dir, "sum"), "")
	total := with.Sum(t, "cpu-clock", e2e.Everywhere) + without.Sum(t, "cpu-clock", e2e.Everywhere)
	e2e.Near(t, "the sum", sum.Sum(t, "cpu-clock", e2e.Everywhere), total, 0)
	e2e.Near(t, "[kernel]", sum.Sum(t, "cpu-clock", tally.InKernel), 0, 0)
	var recorded int64
	for _, run := range sum.Runs {
		recorded += int64(run.Events[0].Unattributed.KernelTime)
	}
	e2e.Near(t, "[kernel time]", sum.Sum(t, "cpu-clock", e2e.In("[kernel time]")), recorded, 0)
	if recorded < total*7/10 || !sum.Found("kernel-samples") {
		t.Errorf("%d of %d ns are kernel time, with %+v", recorded, total, sum.Runs[0].Findings)
	}
}

func TestScriptedDefaultCyclesChargeTheKernelToItsCaller(t *testing.T) {
	const userCycles, kernelCycles, kernelText = 100_000 * 301, 300_000 * 301, 0xffff_ffff_8100_0000
	program := e2e.ChaseScript(t)
	chase := program.Steps[1]
	inKernel := chase
	inKernel.InKernel, inKernel.Times, inKernel.Callers = true, 300_000, []uint64{chase.IP}
	inKernel.IP, inKernel.Skid = kernelText, kernelText+8
	program.Steps = []fakekernel.Step{chase, inKernel}
	recordAs := func(root bool, events ...string) e2e.Recording {
		m := e2e.Scripted(fakekernel.Zen4(true), fakemachine.Zen4(true), program)
		m.Root = root
		r, err := m.TryRequest(t, run.Request{Events: events})
		e2e.Check(t, err)
		return r
	}
	asRoot, asUser := recordAs(true), recordAs(false)
	period := int64(*asRoot.Event(t, "cycles").SAV)
	e2e.Near(t, "root's cycles", asRoot.Sum(t, "cycles", e2e.Everywhere), userCycles+kernelCycles, 0)
	onTheLine := func(s *pprofile.Sample) bool { return tally.InKernel(s) && e2e.At(t, "chase.c", "chase")(s) }
	e2e.Near(t, "those under [kernel]", asRoot.Sum(t, "cycles", onTheLine), kernelCycles, period)
	e2e.Near(t, "a user's cycles", asUser.Sum(t, "cycles", e2e.Everywhere), userCycles, 0)
	e2e.Near(t, "cycles that root asked for by name", recordAs(true, "cycles").Sum(t, "cycles", e2e.Everywhere), userCycles, 0)

	dir := t.TempDir()
	e2e.Hwprof(t, dir, "merge", "-o", "sum", asRoot.Path, asUser.Path)
	e2e.Near(t, "the sum of both", e2e.Open(t, filepath.Join(dir, "sum"), "").Sum(t, "cycles", e2e.Everywhere), 2*userCycles, period)
}
