//go:build linux

package recording

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestAttachMeasuresFromThenOn(t *testing.T) {
	target := serving(t, exec.Command(e2e.Puppet(t), "other=1000", "serve"))
	b := attach(t, e2e.Lean, "-e", "page-faults:sa=1", "-p", target.Pid())
	target.Tell(t, "touch=2000", "forks=10", "crowd=5")
	e2e.Check(t, b.Process.Signal(syscall.SIGTERM))
	r := b.Result(t, 0)
	e2e.Near(t, "faults after attaching", r.Touched(t, "touch"), 2000+10+500, 0)
	e2e.Near(t, "faults before", r.Touched(t, "other"), 0, 0)
	r.AddsUp(t, "page-faults")
	target.Tell(t, "touch=1") // it lives on
}

func TestAttachDuringThreadChurn(t *testing.T) {
	for range 3 {
		target := serving(t, exec.Command(e2e.Puppet(t), "chains=4", "serve"))
		b := attach(t, e2e.Lean, "-e", "page-faults:sa=1", "-p", target.Pid())
		target.Tell(t, "relay=2000")
		target.End()
		r := b.Result(t, 0)
		if r.Found("attach") {
			t.Skipf("this user may not hold the process still:\n%s", r.Summary)
		}
		e2e.Near(t, "threads seen", r.Touched(t, "touch"), 2000, 0)
	}
}

func TestTheMainThreadEndsFirst(t *testing.T) {
	t.Run("launched", func(t *testing.T) {
		b := serving(t, e2e.Command(t, t.TempDir(), "record", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "orphan"))
		b.Tell(t, "touch=1000")
		b.End()
		e2e.Near(t, "faults", b.Result(t, 0).Touched(t, "touch"), 1000, 0)
	})
	t.Run("attached after", func(t *testing.T) {
		target := serving(t, exec.Command(e2e.Puppet(t), "orphan"))
		b := attach(t, e2e.Lean, "-e", "page-faults:sa=1", "-p", target.Pid())
		target.Tell(t, "touch=1000")
		target.End()
		e2e.Near(t, "faults", b.Result(t, 0).Touched(t, "touch"), 1000, 0)
	})
}

func TestTheTargetEndsDuringAttach(t *testing.T) {
	for _, life := range []string{"0", "2", "4", "6", "8", "12", "16", "24", "40"} {
		target, dir := e2e.Start(t, exec.Command(e2e.Puppet(t), "chains=2", "rest="+life)), t.TempDir()
		switch out := e2e.Finish(t, e2e.Command(t, dir, "record", "-e", "page-faults", "-p", target.Pid())); out.Status {
		case 0:
			e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr).AddsUp(t, "page-faults")
		case 125:
			e2e.Contains(t, out.Stderr, "ended before hwprof could attach")
		default:
			t.Errorf("status %d: %s", out.Status, out.Stderr)
		}
	}
}

func TestADaemonOutlivesItsParent(t *testing.T) {
	args := []string{e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "other=500", "detach=1500", "touch=1000"}
	left := e2e.Record(t, args...)
	e2e.Near(t, "the parent's faults", left.Touched(t, "other"), 500, 0)
	if left.Touched(t, "touch") != 1000 && !left.Found("survivors") {
		t.Errorf("no word of the daemon in:\n%s", left.Summary)
	}
	e2e.Near(t, "the daemon's faults", e2e.Record(t, append([]string{"--duration", "10m"}, args...)...).Touched(t, "touch"), 1000, 0)
	// Each of these processes ends as soon as it has started the next.
	chain := slices.Concat([]string{"--duration", "10m"}, args[:4], slices.Repeat([]string{"detach=0"}, 300), []string{"touch=1000"})
	e2e.Near(t, "the last heir's faults", e2e.Record(t, chain...).Touched(t, "touch"), 1000, 0)
}

func TestTenThousandShortProcesses(t *testing.T) {
	r := e2e.Record(t, e2e.Lean, "-e", "page-faults:sa=1", "--ring-size", "4M", e2e.Puppet(t), "forks=10000")
	e2e.Near(t, "processes seen", r.Touched(t, "touch"), 10_000, 0)
	e2e.Near(t, "threads", r.Runs[0].Threads, 10_001, 0)
	r.AddsUp(t, "page-faults")
}

func TestControlSelectsAPhase(t *testing.T) {
	remote := newRemote(t)
	b := serving(t, e2e.Command(t, t.TempDir(), append(append([]string{"record", e2e.Lean, "-e", "page-faults:sa=1"}, remote.flags...), e2e.Puppet(t), "touch=100", "serve")...))
	remote.send(t, "pause")
	b.Tell(t, "other=1000", "crowd=2", "forks=2")
	remote.send(t, "RESUME")
	b.Tell(t, "touch=2000")
	remote.send(t, "disable")
	b.Tell(t, "other=1000")
	b.End()
	r := b.Result(t, 0)
	e2e.Near(t, "faults while on", r.Touched(t, "touch"), 2100, 0)
	e2e.Near(t, "faults while paused", r.Touched(t, "other"), 0, 0)
	e2e.Near(t, "the count", *r.Event(t, "page-faults").Counted, 2250, 150)
}

func TestControlTakesWordsHoweverTheyEnd(t *testing.T) {
	remote := newRemote(t)
	b := serving(t, e2e.Command(t, t.TempDir(), append(append([]string{"record", "-q"}, remote.flags...), e2e.Puppet(t), "serve")...))
	for _, c := range []struct{ written, answer string }{
		{"pause", "ack"}, {"enable\n\x00", "ack"}, {"disable\x00", "ack"}, {strings.Repeat("x", 4000), "error"}, {" resume\r\n", "ack"},
	} {
		_, err := remote.commands.WriteString(c.written)
		e2e.Check(t, err)
		if remote.answers.Scan(); remote.answers.Text() != c.answer {
			t.Fatalf("%.20q was answered with %q", c.written, remote.answers.Text())
		}
	}
	e2e.Near(t, "the status", b.End(), 0, 0)
}

func TestControlMeasuresNothingOfHwprof(t *testing.T) {
	for range 3 {
		r := e2e.Record(t, "--control", "ctl", "-e", "page-faults:sa=1,cpu-clock:sa=20000", e2e.Puppet(t))
		if r.Runs[0].Threads != 1 || r.Found("survivors") || r.Found("unmapped") {
			t.Fatalf("%d threads:\n%s", r.Runs[0].Threads, r.Summary)
		}
	}
}

func TestDelayAndDuration(t *testing.T) {
	r := e2e.Record(t, e2e.Lean, "-e", "page-faults:sa=1", "--delay", "1500ms", "--duration", "2500ms", e2e.Puppet(t), "other=100", "rest=2500", "touch=100", "rest=600000")
	e2e.Near(t, "faults before the delay's end", r.Touched(t, "other"), 0, 0)
	e2e.Near(t, "faults after it", r.Touched(t, "touch"), 100, 0)
	e2e.Contains(t, r.Summary, "SIGTERM")
}

func TestDurationEndsAStoppedProgram(t *testing.T) {
	testenv.Sampling(t)
	e2e.Start(t, e2e.Command(t, t.TempDir(), "record", "--duration", "200ms", "sh", "-c", "kill -STOP $$; exec sleep 600")).Result(t, 0)
}

func TestWholeCPUs(t *testing.T) {
	testenv.Superuser(t)
	exe := e2e.Puppet(t)
	target := serving(t, exec.Command("taskset", "-c", firstCPU(t), exe, "serve"))
	ours := func(s *pprofile.Sample) bool {
		return len(s.NumLabel["pid"]) > 0 && s.NumLabel["pid"][0] == int64(target.Process.Pid) && e2e.In("touch")(s)
	}
	for _, where := range [][]string{{"-a"}, {"-C", firstCPU(t)}} {
		b := attach(t, append(where, e2e.Lean, "-e", "page-faults:sa=1", "--labels", "pid")...)
		target.Tell(t, "touch=3000")
		e2e.Check(t, b.Process.Signal(os.Interrupt))
		r := b.Result(t, 0)
		// Other processes may fill the rings.
		e2e.Near(t, "faults under "+where[0], r.Sum(t, "page-faults", ours), 3000, 3+int64(r.Event(t, "page-faults").Lost))
	}
}
