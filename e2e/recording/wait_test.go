//go:build linux

package recording

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func waiter(t *testing.T) string { return testenv.BuildOnce(t, "waits.c", "-fomit-frame-pointer") }

// A waitRecorder runs hwprof record -e WAIT as one user, and returns the program's output too.
type waitRecorder func(t *testing.T, args ...string) (e2e.Recording, string)

// asEachUser runs a test as this user and, for root, as an ordinary one too.
func asEachUser(t *testing.T, test func(t *testing.T, recordWaits waitRecorder)) {
	t.Parallel()
	testenv.Sampling(t)
	for name, user := range map[string]*syscall.Credential{"this user": nil, "nobody": {Uid: 65534, Gid: 65534}} {
		t.Run(name, func(t *testing.T) {
			if user != nil {
				testenv.Superuser(t)
			}
			test(t, func(t *testing.T, args ...string) (e2e.Recording, string) {
				t.Helper()
				dir := t.TempDir()
				e2e.Check(t, os.Chmod(filepath.Dir(dir), 0o755))
				e2e.Check(t, os.Chmod(dir, 0o777))
				cmd := e2e.Command(t, dir, append([]string{"record", "-e", "WAIT"}, args...)...)
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
				out := e2e.Finish(t, cmd)
				return e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr), out.Stdout
			})
		})
	}
}

func paranoia(t *testing.T) int {
	t.Helper()
	level, err := strconv.Atoi(strings.TrimSpace(e2e.ReadText(t, "/proc/sys/kernel/perf_event_paranoid")))
	e2e.Check(t, err)
	return level
}

func atLeast(t *testing.T, r e2e.Recording, what string, got, want int64) {
	t.Helper()
	if got < want {
		t.Errorf("%s = %d ns, want %d or more\n%s", what, got, want, r.Summary)
	}
}

// The program times itself: elapsed time less its thread's CPU time.
func TestWaitChargesALongSleepToItsLine(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		_, uid := recordWaits(t, "id", "-u")
		privileged := uid == "0\n" || paranoia(t) <= 1
		// At -O0 no caller can be found without the frame pointer, which /proc does not give.
		for _, program := range []string{waiter(t), testenv.BuildOnce(t, "waits.c", "-O0")} {
			r, said := recordWaits(t, "-e", "page-faults", program, "sleep", "400")
			var long, all int64
			_, err := fmt.Sscan(said, &long, &all)
			e2e.Check(t, err)
			e2e.Near(t, "waits under wait_long", r.Sum(t, "WAIT", e2e.Under("wait_long")), long, long/20)
			atLeast(t, r, "the long sleep", r.BlockedAt(t, "waits.c", "long"), 392*millisecond)
			atLeast(t, r, "waits with a whole stack", r.Sum(t, "WAIT", e2e.Under("main")), 392*millisecond)
			atLeast(t, r, "all waits", r.Sum(t, "WAIT", e2e.Everywhere), all*95/100)
			r.AddsUp(t, "WAIT")
			if r.Found("mostly-waiting") {
				t.Errorf("a recording of WAIT advises one:\n%s", r.Summary)
			}
			if total := r.Sum(t, "WAIT", e2e.Everywhere); total > r.Runs[0].Elapsed {
				t.Errorf("one thread waited for %d ns of %d", total, r.Runs[0].Elapsed)
			}
			// Root too has time without a stack, if the program is preempted in execve, but no privilege helps there.
			advised := strings.Contains(strings.Join(strings.Fields(r.Summary), " "), "use sudo, CAP_PERFMON or kernel.perf_event_paranoid=1")
			if advised == privileged {
				t.Errorf("privileged: %t, and advised to get privilege: %t\n%s", privileged, advised, r.Summary)
			}
			for _, l := range r.Pprof.Location {
				if l.Address >= 1<<63 {
					t.Errorf("the kernel address %#x is stored", l.Address)
				}
			}
		}
	})
}

func TestWaitNamesLocksAndPipes(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, waiter(t), "lock", "60")
		hot := r.BlockedAt(t, "waits.c", "hot")
		atLeast(t, r, "the hot lock", hot, 180*millisecond)
		atLeast(t, r, "a tenth of the hot lock, beside the cold one,", hot/10, r.BlockedAt(t, "waits.c", "cold"))
		r, _ = recordWaits(t, waiter(t), "pipe", "400")
		atLeast(t, r, "the pipe's read", r.BlockedAt(t, "waits.c", "pipe"), 200*millisecond)
	})
}

func TestAThreadThatWaitsForARWLockIsNotIdle(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, waiter(t), "rwlock", "600")
		atLeast(t, r, "the reader's wait", r.BlockedAt(t, "waits.c", "reader"), 300*millisecond)
		atLeast(t, r, "the writer's wait", r.BlockedAt(t, "waits.c", "writer"), 300*millisecond)
		e2e.Near(t, "idle threads", r.Sum(t, "WAIT", e2e.In("[idle threads]")), 0, 0)
	})
}

func TestWaitNamesASleepInRust(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, testenv.BuildOnce(t, "nap.rs"))
		atLeast(t, r, "the sleep", r.BlockedAt(t, "nap.rs", "nap"), 196*millisecond)
	})
}

func TestWaitSetsIdleThreadsApart(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, waiter(t), "pool", "1000")
		atLeast(t, r, "idle threads", r.Sum(t, "WAIT", e2e.In("[idle threads]")), 5000*millisecond)
		atLeast(t, r, "the sleep", r.BlockedAt(t, "waits.c", "long"), 980*millisecond)
		r.AddsUp(t, "WAIT")
		e2e.Contains(t, r.Summary, "only sat idle")
		_, hottest, _ := strings.Cut(r.Summary, "waits.c:")
		if line := testenv.Line(t, "waits.c", "long"); !strings.HasPrefix(hottest, fmt.Sprint(line, " ")) {
			t.Errorf("line %d does not lead:\n%s", line, r.Summary)
		}
	})
}

func TestWaitKeepsTheSleepOfAJoinedThread(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, waiter(t), "join", "600")
		atLeast(t, r, "idle threads", r.Sum(t, "WAIT", e2e.In("[idle threads]")), 500*millisecond)
		atLeast(t, r, "the timed wait", r.BlockedAt(t, "waits.c", "timed"), 500*millisecond)
	})
}

func TestWaitCountsAWaitThatOutlastsTheRecording(t *testing.T) {
	t.Parallel()
	testenv.Sampling(t)
	target := serving(t, exec.Command(e2e.Puppet(t), "serve"))
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", "-e", "WAIT", "-p", target.Pid(), "--duration", "900ms", "--every", "300ms", "--timeline", "10ms", "-o", "%t.pb.gz")
	paths, _ := filepath.Glob(filepath.Join(dir, "*.pb.gz"))
	e2e.Hwprof(t, dir, append([]string{"merge", "-o", "sum"}, paths...)...)
	r := e2e.Open(t, filepath.Join(dir, "sum"), "")
	var elapsed int64
	for _, run := range r.Runs {
		elapsed += run.Elapsed
	}
	e2e.Near(t, "waits under main", r.Sum(t, "WAIT", e2e.Under("main")), elapsed, elapsed/5)
	for _, path := range paths {
		for _, s := range e2e.Open(t, path, "").Pprof.Sample {
			if s.Value[0] > 10*millisecond {
				t.Errorf("a step of 10 ms holds %d ns of one thread", s.Value[0])
			}
		}
	}
}

// So many switches get only short copies of the stack.
func TestWaitNamesTheLineInAFloodOfSwitches(t *testing.T) {
	t.Parallel()
	testenv.Superuser(t)
	r := e2e.Record(t, "-e", "WAIT", waiter(t), "ping-pong", "20000")
	blocked := r.Sum(t, "WAIT", func(s *pprofile.Sample) bool { return s.HasLabel("wait", "blocked") && !e2e.Under("[unattributed]")(s) })
	atLeast(t, r, "the pipe's read", r.BlockedAt(t, "waits.c", "pipe"), max(blocked/2, 1))
}

// With hwprof stopped, the rings overflow for certain.
func TestWaitLeavesOutWhatAFullRingHid(t *testing.T) {
	t.Parallel()
	testenv.Sampling(t)
	script := `kill -STOP $PPID; "$0" ping-pong 3000; kill -CONT $PPID`
	r := e2e.Record(t, "-e", "WAIT", "--ring-size", "64K", "sh", "-c", script, waiter(t))
	if e := r.Event(t, "WAIT"); e.CountKind != profile.LowerBound || !r.Found("waits-lost") {
		t.Errorf("the loss is not shown:\n%s", r.Summary)
	}
}

func TestWaitInTheOtherCommands(t *testing.T) {
	t.Parallel()
	r := e2e.Record(t, "-e", "WAIT", "-r", "2", waiter(t), "sleep", "100")
	dir := filepath.Dir(r.Path)
	e2e.Contains(t, e2e.Hwprof(t, dir, "report", "--source").Stdout, "usleep(n * 1000);")
	e2e.Hwprof(t, dir, "report", "--html", "page.html")
	e2e.Contains(t, e2e.ReadText(t, filepath.Join(dir, "page.html")), "wait_long", "line:long")
	if out := e2e.Hwprof(t, dir, "check", r.Path).Stdout; strings.Contains(out, "sa=") {
		t.Errorf("WAIT has no SAV to advise:\n%s", out)
	}
	one, other := e2e.Record(t, "-e", "WAIT", waiter(t), "sleep", "10"), e2e.Record(t, "-e", "WAIT", waiter(t), "sleep", "50")
	e2e.Contains(t, e2e.Hwprof(t, dir, "diff", one.Path, other.Path).Stdout, "one-run")

	e2e.Contains(t, e2e.Hwprof(t, dir, "explain", "wait").Stdout, "context_switch=1", "--switch-events")
	for args, advice := range map[string]string{
		"stat -e WAIT true":              "hwprof record -e WAIT",
		"record -e WAIT:sa=5 true":       "leave out sa=",
		"record -e WAIT -C 0 true":       "use -p PID",
		"record -e WAIT,WAIT:k true":     "only once",
		"record --simulate -e WAIT true": "leave out --simulate",
	} {
		out := e2e.Finish(t, e2e.Command(t, dir, strings.Fields(args)...))
		e2e.Near(t, "the status of "+args, out.Status, 125, 0)
		e2e.Contains(t, out.Stderr, advice)
	}
}

func TestWaitSaysThatParkedGoroutinesHaveNoRow(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, testenv.BuildOnce(t, "gowaits/main.go"))
		e2e.Contains(t, e2e.Unwrapped(r.Summary), "note (goroutine-waits)", "block and mutex profiles")
		r, _ = recordWaits(t, waiter(t), "sleep", "100")
		if r.Found("goroutine-waits") {
			t.Errorf("a C program is told of goroutines:\n%s", r.Summary)
		}
	})
}
