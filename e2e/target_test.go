//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestAttachMeasuresFromThenOn(t *testing.T) {
	target := serving(t, exec.Command(puppet(t), "other=1000", "serve"))
	b := attach(t, lean, "-e", "page-faults:sa=1", "-p", target.pid())
	target.tell(t, "touch=2000", "forks=10", "crowd=5")
	check(t, b.Process.Signal(syscall.SIGTERM))
	r := b.result(t, 0)
	near(t, "faults after attaching", r.touched(t, "touch"), 2000+10+500, 0)
	near(t, "faults before", r.touched(t, "other"), 0, 0)
	r.addsUp(t, "page-faults")
	target.tell(t, "touch=1") // it lives on
}

func TestAttachDuringThreadChurn(t *testing.T) {
	for range 3 {
		target := serving(t, exec.Command(puppet(t), "chains=4", "serve"))
		b := attach(t, lean, "-e", "page-faults:sa=1", "-p", target.pid())
		target.tell(t, "relay=2000")
		target.end()
		r := b.result(t, 0)
		if r.found("attach") {
			t.Skipf("this user may not hold the process still:\n%s", r.summary)
		}
		near(t, "threads seen", r.touched(t, "touch"), 2000, 0)
	}
}

func TestTheMainThreadEndsFirst(t *testing.T) {
	t.Run("launched", func(t *testing.T) {
		b := serving(t, command(t, t.TempDir(), "record", lean, "-e", "page-faults:sa=1", puppet(t), "orphan"))
		b.tell(t, "touch=1000")
		b.end()
		near(t, "faults", b.result(t, 0).touched(t, "touch"), 1000, 0)
	})
	t.Run("attached after", func(t *testing.T) {
		target := serving(t, exec.Command(puppet(t), "orphan"))
		b := attach(t, lean, "-e", "page-faults:sa=1", "-p", target.pid())
		target.tell(t, "touch=1000")
		target.end()
		near(t, "faults", b.result(t, 0).touched(t, "touch"), 1000, 0)
	})
}

func TestTheTargetEndsDuringAttach(t *testing.T) {
	for _, life := range []string{"0", "2", "4", "6", "8", "12", "16", "24", "40"} {
		target, dir := start(t, exec.Command(puppet(t), "chains=2", "rest="+life)), t.TempDir()
		switch out := finish(t, command(t, dir, "record", "-e", "page-faults", "-p", target.pid())); out.status {
		case 0:
			open(t, filepath.Join(dir, "hwprof.pb.gz"), out.stderr).addsUp(t, "page-faults")
		case 125:
			contains(t, out.stderr, "ended before hwprof could attach")
		default:
			t.Errorf("status %d: %s", out.status, out.stderr)
		}
	}
}

func TestADaemonOutlivesItsParent(t *testing.T) {
	args := []string{lean, "-e", "page-faults:sa=1", puppet(t), "other=500", "detach=1500", "touch=1000"}
	left := record(t, args...)
	near(t, "the parent's faults", left.touched(t, "other"), 500, 0)
	if left.touched(t, "touch") != 1000 && !left.found("survivors") {
		t.Errorf("no word of the daemon in:\n%s", left.summary)
	}
	near(t, "the daemon's faults", record(t, append([]string{"--duration", "10m"}, args...)...).touched(t, "touch"), 1000, 0)
	// Each of these processes ends as soon as it has started the next.
	chain := slices.Concat([]string{"--duration", "10m"}, args[:4], slices.Repeat([]string{"detach=0"}, 300), []string{"touch=1000"})
	near(t, "the last heir's faults", record(t, chain...).touched(t, "touch"), 1000, 0)
}

func TestTenThousandShortProcesses(t *testing.T) {
	r := record(t, lean, "-e", "page-faults:sa=1", "--ring-size", "4M", puppet(t), "forks=10000")
	near(t, "processes seen", r.touched(t, "touch"), 10_000, 0)
	near(t, "threads", r.Runs[0].Threads, 10_001, 0)
	r.addsUp(t, "page-faults")
}

func TestControlSelectsAPhase(t *testing.T) {
	remote := newRemote(t)
	b := serving(t, command(t, t.TempDir(), append(append([]string{"record", lean, "-e", "page-faults:sa=1"}, remote.flags...), puppet(t), "touch=100", "serve")...))
	remote.send(t, "pause")
	b.tell(t, "other=1000", "crowd=2", "forks=2")
	remote.send(t, "RESUME")
	b.tell(t, "touch=2000")
	remote.send(t, "disable")
	b.tell(t, "other=1000")
	b.end()
	r := b.result(t, 0)
	near(t, "faults while on", r.touched(t, "touch"), 2100, 0)
	near(t, "faults while paused", r.touched(t, "other"), 0, 0)
	near(t, "the count", *r.event(t, "page-faults").Counted, 2250, 150)
}

func TestControlTakesWordsHoweverTheyEnd(t *testing.T) {
	remote := newRemote(t)
	b := serving(t, command(t, t.TempDir(), append(append([]string{"record", "-q"}, remote.flags...), puppet(t), "serve")...))
	for _, c := range []struct{ written, answer string }{
		{"pause", "ack"}, {"enable\n\x00", "ack"}, {"disable\x00", "ack"}, {strings.Repeat("x", 4000), "error"}, {" resume\r\n", "ack"},
	} {
		_, err := remote.commands.WriteString(c.written)
		check(t, err)
		if remote.answers.Scan(); remote.answers.Text() != c.answer {
			t.Fatalf("%.20q was answered with %q", c.written, remote.answers.Text())
		}
	}
	near(t, "the status", b.end(), 0, 0)
}

func TestControlMeasuresNothingOfHwprof(t *testing.T) {
	for range 3 {
		r := record(t, "--control", "ctl", "-e", "page-faults:sa=1,cpu-clock:sa=20000", puppet(t))
		if r.Runs[0].Threads != 1 || r.found("survivors") || r.found("unmapped") {
			t.Fatalf("%d threads:\n%s", r.Runs[0].Threads, r.summary)
		}
	}
}

func TestDelayAndDuration(t *testing.T) {
	r := record(t, lean, "-e", "page-faults:sa=1", "--delay", "1500ms", "--duration", "2500ms", puppet(t), "other=100", "rest=2500", "touch=100", "rest=600000")
	near(t, "faults before the delay's end", r.touched(t, "other"), 0, 0)
	near(t, "faults after it", r.touched(t, "touch"), 100, 0)
	contains(t, r.summary, "SIGTERM")
}

func TestDurationEndsAStoppedProgram(t *testing.T) {
	testenv.Sampling(t)
	start(t, command(t, t.TempDir(), "record", "--duration", "200ms", "sh", "-c", "kill -STOP $$; exec sleep 600")).result(t, 0)
}

func TestWholeCPUs(t *testing.T) {
	testenv.Superuser(t)
	exe := puppet(t)
	target := serving(t, exec.Command("taskset", "-c", firstCPU(t), exe, "serve"))
	ours := func(s *pprofile.Sample) bool {
		return len(s.NumLabel["pid"]) > 0 && s.NumLabel["pid"][0] == int64(target.Process.Pid) && in("touch")(s)
	}
	for _, where := range [][]string{{"-a"}, {"-C", firstCPU(t)}} {
		b := attach(t, append(where, lean, "-e", "page-faults:sa=1", "--labels", "pid")...)
		target.tell(t, "touch=3000")
		check(t, b.Process.Signal(os.Interrupt))
		r := b.result(t, 0)
		// Other processes may fill the rings.
		near(t, "faults under "+where[0], r.sum(t, "page-faults", ours), 3000, 3+int64(r.event(t, "page-faults").Lost))
	}
}
