//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func waiter(t *testing.T) string { return testenv.BuildOnce(t, "waits.c", "-fomit-frame-pointer") }

// A waitRecorder runs hwprof record -e WAIT as one user, and returns the program's output too.
type waitRecorder func(t *testing.T, args ...string) (recording, string)

// asEachUser runs a test as this user and, for root, as an ordinary one too.
func asEachUser(t *testing.T, test func(t *testing.T, recordWaits waitRecorder)) {
	t.Parallel()
	testenv.Sampling(t)
	for name, user := range map[string]*syscall.Credential{"this user": nil, "nobody": {Uid: 65534, Gid: 65534}} {
		t.Run(name, func(t *testing.T) {
			if user != nil {
				testenv.Superuser(t)
			}
			test(t, func(t *testing.T, args ...string) (recording, string) {
				t.Helper()
				dir := t.TempDir()
				check(t, os.Chmod(filepath.Dir(dir), 0o755))
				check(t, os.Chmod(dir, 0o777))
				cmd := command(t, dir, append([]string{"record", "-e", "WAIT"}, args...)...)
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
				out := finish(t, cmd)
				return open(t, filepath.Join(dir, "hwprof.pb.gz"), out.stderr), out.stdout
			})
		})
	}
}

// blockedAt sums the blocked waits that have a marked line among their callers.
func (r recording) blockedAt(t *testing.T, source, mark string) int64 {
	t.Helper()
	line := int64(testenv.Line(t, source, mark))
	isMarked := func(l pprofile.Line) bool { return l.Line == line && filepath.Base(l.Function.Filename) == source }
	return r.sum(t, "WAIT", func(s *pprofile.Sample) bool {
		return s.HasLabel("wait", "blocked") && !under("[unattributed]")(s) && slices.ContainsFunc(frames(s), isMarked)
	})
}

func atLeast(t *testing.T, r recording, what string, got, want int64) {
	t.Helper()
	if got < want {
		t.Errorf("%s = %d ns, want %d or more\n%s", what, got, want, r.summary)
	}
}

// The program times itself: elapsed time less its thread's CPU time.
func TestWaitChargesALongSleepToItsLine(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		// At -O0 no caller can be found without the frame pointer, which /proc does not give.
		for _, program := range []string{waiter(t), testenv.BuildOnce(t, "waits.c", "-O0")} {
			r, said := recordWaits(t, "-e", "page-faults", program, "sleep", "400")
			var long, all int64
			_, err := fmt.Sscan(said, &long, &all)
			check(t, err)
			near(t, "waits under wait_long", r.sum(t, "WAIT", under("wait_long")), long, long/20)
			atLeast(t, r, "the long sleep", r.blockedAt(t, "waits.c", "long"), 392*millisecond)
			atLeast(t, r, "waits with a whole stack", r.sum(t, "WAIT", under("main")), 392*millisecond)
			atLeast(t, r, "all waits", r.sum(t, "WAIT", everywhere), all*95/100)
			r.addsUp(t, "WAIT")
			if r.found("mostly-waiting") {
				t.Errorf("a recording of WAIT advises one:\n%s", r.summary)
			}
			if total := r.sum(t, "WAIT", everywhere); total > r.Runs[0].Elapsed {
				t.Errorf("one thread waited for %d ns of %d", total, r.Runs[0].Elapsed)
			}
			if r.event(t, "WAIT").Unattributed.NoStack > 0 {
				contains(t, strings.Join(strings.Fields(r.summary), " "), "use sudo, CAP_PERFMON or kernel.perf_event_paranoid=1")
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
		hot := r.blockedAt(t, "waits.c", "hot")
		atLeast(t, r, "the hot lock", hot, 180*millisecond)
		atLeast(t, r, "a tenth of the hot lock, beside the cold one,", hot/10, r.blockedAt(t, "waits.c", "cold"))
		r, _ = recordWaits(t, waiter(t), "pipe", "400")
		atLeast(t, r, "the pipe's read", r.blockedAt(t, "waits.c", "pipe"), 200*millisecond)
	})
}

func TestWaitNamesASleepInRust(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, testenv.BuildOnce(t, "nap.rs"))
		atLeast(t, r, "the sleep", r.blockedAt(t, "nap.rs", "nap"), 196*millisecond)
	})
}

func TestWaitSetsIdleThreadsApart(t *testing.T) {
	asEachUser(t, func(t *testing.T, recordWaits waitRecorder) {
		r, _ := recordWaits(t, waiter(t), "pool", "1000")
		atLeast(t, r, "idle threads", r.sum(t, "WAIT", in("[idle threads]")), 5000*millisecond)
		atLeast(t, r, "the sleep", r.blockedAt(t, "waits.c", "long"), 980*millisecond)
		r.addsUp(t, "WAIT")
		contains(t, r.summary, "only sat idle")
		_, hottest, _ := strings.Cut(r.summary, "waits.c:")
		if line := testenv.Line(t, "waits.c", "long"); !strings.HasPrefix(hottest, fmt.Sprint(line, " ")) {
			t.Errorf("line %d does not lead:\n%s", line, r.summary)
		}
	})
}

func TestWaitCountsAWaitThatOutlastsTheRecording(t *testing.T) {
	t.Parallel()
	testenv.Sampling(t)
	target := serving(t, exec.Command(puppet(t), "serve"))
	dir := t.TempDir()
	hwprof(t, dir, "record", "-e", "WAIT", "-p", target.pid(), "--duration", "900ms", "--every", "300ms", "--timeline", "10ms", "-o", "%t.pb.gz")
	paths, _ := filepath.Glob(filepath.Join(dir, "*.pb.gz"))
	hwprof(t, dir, append([]string{"merge", "-o", "sum"}, paths...)...)
	r := open(t, filepath.Join(dir, "sum"), "")
	var elapsed int64
	for _, run := range r.Runs {
		elapsed += run.Elapsed
	}
	near(t, "waits under main", r.sum(t, "WAIT", under("main")), elapsed, elapsed/5)
	for _, path := range paths {
		for _, s := range open(t, path, "").Pprof.Sample {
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
	r := record(t, "-e", "WAIT", waiter(t), "ping-pong", "20000")
	blocked := r.sum(t, "WAIT", func(s *pprofile.Sample) bool { return s.HasLabel("wait", "blocked") && !under("[unattributed]")(s) })
	atLeast(t, r, "the pipe's read", r.blockedAt(t, "waits.c", "pipe"), max(blocked/2, 1))
}

// With hwprof stopped, the rings overflow for certain.
func TestWaitLeavesOutWhatAFullRingHid(t *testing.T) {
	t.Parallel()
	testenv.Sampling(t)
	script := `kill -STOP $PPID; "$0" ping-pong 3000; kill -CONT $PPID`
	r := record(t, "-e", "WAIT", "--ring-size", "64K", "sh", "-c", script, waiter(t))
	if e := r.event(t, "WAIT"); e.CountKind != profile.LowerBound || !r.found("waits-lost") {
		t.Errorf("the loss is not shown:\n%s", r.summary)
	}
}

func TestWaitInTheOtherCommands(t *testing.T) {
	t.Parallel()
	r := record(t, "-e", "WAIT", "-r", "2", waiter(t), "sleep", "100")
	dir := filepath.Dir(r.path)
	contains(t, hwprof(t, dir, "report", "--source").stdout, "usleep(n * 1000);")
	hwprof(t, dir, "report", "--html", "page.html")
	contains(t, readText(t, filepath.Join(dir, "page.html")), "wait_long", "line:long")
	if out := hwprof(t, dir, "check", r.path).stdout; strings.Contains(out, "sa=") {
		t.Errorf("WAIT has no SAV to advise:\n%s", out)
	}
	one, other := record(t, "-e", "WAIT", waiter(t), "sleep", "10"), record(t, "-e", "WAIT", waiter(t), "sleep", "50")
	contains(t, hwprof(t, dir, "diff", one.path, other.path).stdout, "one-run")

	contains(t, hwprof(t, dir, "explain", "wait").stdout, "context_switch=1", "--switch-events")
	for args, advice := range map[string]string{
		"stat -e WAIT true":              "hwprof record -e WAIT",
		"record -e WAIT:sa=5 true":       "leave out sa=",
		"record -e WAIT -C 0 true":       "use -p PID",
		"record -e WAIT,WAIT:k true":     "only once",
		"record --simulate -e WAIT true": "leave out --simulate",
	} {
		out := finish(t, command(t, dir, strings.Fields(args)...))
		near(t, "the status of "+args, out.status, 125, 0)
		contains(t, out.stderr, advice)
	}
}
