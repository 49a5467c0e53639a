//go:build linux

package recording

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// stopped has the puppet work while hwprof is stopped.
func stopped(t *testing.T, b *e2e.Background, commands ...string) {
	t.Helper()
	e2e.Check(t, b.Process.Signal(syscall.SIGSTOP))
	b.Tell(t, commands...)
	e2e.Check(t, b.Process.Signal(syscall.SIGCONT))
}

func TestAnOverflowIsReportedAndCounted(t *testing.T) {
	b := serving(t, e2e.Command(t, t.TempDir(), "record", "-e", "page-faults:sa=2", "--ring-size", "64K", e2e.Puppet(t), "serve"))
	stopped(t, b, "touch=40000")
	b.Tell(t, "rest=200", "other=10") // before Linux 6.0, only a later record announces the loss
	b.End()
	r := b.Result(t, 0)
	r.AddsUp(t, "page-faults")
	lost := r.Sum(t, "page-faults", e2e.In("[lost]"))
	e2e.Near(t, "faults, lost or not", lost+r.Touched(t, "touch"), 40_000, 50)
	if lost < 20_000 || lost != 2*int64(r.Event(t, "page-faults").Lost) || !r.Found("lost") {
		t.Errorf("%d faults are lost:\n%s", lost, r.Summary)
	}
}

func TestALostMappingIsReadFromProc(t *testing.T) {
	cmd := e2e.Command(t, t.TempDir(), "record", "-e", "page-faults:sa=100", e2e.Puppet(t), "pin=0", "serve")
	cmd.Env = append(cmd.Env, "LIBRARY="+testenv.BuildOnce(t, "faults.c", "-shared", "-fPIC"))
	b := serving(t, cmd)
	stopped(t, b, "maps=20000", "library=0")
	b.Tell(t, "rest=200", "library=1", "rest=1500")
	b.End()
	r := b.Result(t, 0)
	e2e.Near(t, "faults in the library", r.Sum(t, "page-faults", e2e.At(t, "faults.c", "60000")), 60_000, 100)
	if !r.Found("lost-mappings") {
		t.Errorf("the loss is not reported:\n%s", r.Summary)
	}
}

// limited prepares hwprof to run after a shell command that sets limits.
func limited(t *testing.T, dir, limits string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-c", limits + `; exec "$@"`, "sh", testenv.Hwprof(t)}, args...)...)
	cmd.Dir = dir
	return cmd
}

func TestTheLimitOnOpenFiles(t *testing.T) {
	args := []string{"record", e2e.Lean, "-e", "page-faults:sa=1,cpu-clock,task-clock,minor-faults,major-faults", e2e.Puppet(t), "touch=100"}
	e2e.Near(t, "faults under a soft limit", e2e.Start(t, limited(t, t.TempDir(), "ulimit -Sn 14", args...)).Result(t, 0).Touched(t, "touch"), 100, 0)
	out := e2e.Finish(t, limited(t, t.TempDir(), "ulimit -n 14", args...))
	e2e.Near(t, "the status under a hard limit", out.Status, 125, 0)
	e2e.Contains(t, out.Stderr, "14 open files", "ulimit -n")
}

func TestARestrictedCPUSet(t *testing.T) {
	// The program widens its own affinity, so events are needed where hwprof may not run.
	cmd := exec.Command("taskset", "-c", firstCPU(t), testenv.Hwprof(t), "record", e2e.Lean, "-e", "page-faults:sa=1", "taskset", "-c", "0-1023", e2e.Puppet(t), "hop=10")
	cmd.Dir = t.TempDir()
	e2e.Near(t, "faults", e2e.Start(t, cmd).Result(t, 0).Touched(t, "touch"), 1000, 0)
}

func TestNamespaces(t *testing.T) {
	exe := e2e.Puppet(t)
	unshare := []string{testenv.Tool(t, "unshare"), "--pid", "--mount", "--fork", "--kill-child"}
	if out, err := exec.Command(unshare[0], append(unshare[1:], "--mount-proc", "true")...).CombinedOutput(); err != nil {
		t.Skipf("this user cannot make namespaces: %s", out)
	}
	recorder := []string{testenv.Hwprof(t), "record", e2e.Lean, "-e", "page-faults:sa=1"}
	for name, words := range map[string][][]string{
		"the program inside":              {recorder, unshare, {"--mount-proc"}},
		"hwprof inside":                   {unshare, {"--mount-proc"}, recorder},
		"hwprof inside, with outer /proc": {unshare, recorder},
	} {
		t.Run(name, func(t *testing.T) {
			var args []string
			for _, part := range words {
				args = append(args, part...)
			}
			cmd := exec.Command(args[0], append(args[1:], exe, "touch=1000", "forks=10")...)
			cmd.Dir = t.TempDir()
			e2e.Near(t, "faults", e2e.Start(t, cmd).Result(t, 0).Touched(t, "touch"), 1010, 0)
		})
	}
}

func TestASeccompRefusalIsNamed(t *testing.T) {
	cmd := exec.Command(testenv.Build(t, "seccomp.c"), testenv.Hwprof(t), "record", "-e", "page-faults", "true")
	cmd.Dir = t.TempDir()
	out := e2e.Finish(t, cmd)
	e2e.Near(t, "the status", out.Status, 125, 0)
	e2e.Contains(t, out.Stderr, "seccomp", "--cap-add PERFMON")
}

func TestAClosedPipeLosesNothing(t *testing.T) {
	closedPipe := func() *os.File {
		reader, writer, err := os.Pipe()
		e2e.Check(t, err)
		e2e.Check(t, reader.Close())
		t.Cleanup(func() { _ = writer.Close() })
		return writer
	}
	t.Run("as stderr", func(t *testing.T) {
		cmd := e2e.Command(t, t.TempDir(), "record", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=100", "quit=3")
		cmd.Stderr = closedPipe()
		e2e.Near(t, "faults", e2e.Start(t, cmd).Result(t, 3).Touched(t, "touch"), 100, 0)
	})
	t.Run("as the output", func(t *testing.T) {
		cmd, spare := e2e.Command(t, t.TempDir(), "record", "-o", "/dev/fd/3", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=100"), t.TempDir()
		cmd.ExtraFiles, cmd.Env = []*os.File{closedPipe()}, append(cmd.Env, "TMPDIR="+spare)
		b := e2e.Start(t, cmd)
		e2e.Near(t, "the status", b.End(), 125, 0)
		saved, _ := filepath.Glob(filepath.Join(spare, "hwprof-*.pb.gz"))
		if len(saved) != 1 {
			t.Fatalf("no spare copy:\n%s", &b.Stderr)
		}
		e2e.Contains(t, b.Stderr.String(), "broken pipe", saved[0])
		e2e.Near(t, "faults", e2e.Open(t, saved[0], "").Touched(t, "touch"), 100, 0)
	})
}

func TestOutputsThatAreHardToReplace(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	long, shared := filepath.Join(dir, strings.Repeat("x", 250)), filepath.Join(dir, "shared")
	e2e.Check(t, os.WriteFile(shared, nil, 0o644))
	for _, path := range []string{long, shared} {
		e2e.Hwprof(t, dir, "record", "-o", path, "true")
		e2e.Open(t, path, "")
		if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}

	// This link is what /dev/stdout is when the output goes to a deleted file.
	deleted, err := os.Create(filepath.Join(dir, "deleted"))
	e2e.Check(t, err)
	defer deleted.Close()
	e2e.Check(t, os.Remove(deleted.Name()))
	e2e.Check(t, os.Symlink("/proc/self/fd/3", filepath.Join(dir, "link")))
	cmd := e2e.Command(t, dir, "record", "-o", "link", "true")
	cmd.ExtraFiles = []*os.File{deleted}
	testenv.Run(t, cmd)
	_, err = profile.Read(deleted)
	e2e.Check(t, err)
}

func TestAnOrdinaryUserIsRefusedEarly(t *testing.T) {
	testenv.Superuser(t)
	dir, err := os.MkdirTemp("", "sticky") //nolint:usetesting // other users cannot enter t.TempDir
	e2e.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	e2e.Check(t, os.Chmod(dir, 0o777|os.ModeSticky))
	e2e.Hwprof(t, dir, "record", e2e.Puppet(t))
	testenv.Run(t, exec.Command("install", "-m", "711", e2e.Puppet(t), filepath.Join(dir, "secret")))
	asNobody := func(args ...string) e2e.Outcome {
		cmd := e2e.Command(t, dir, append([]string{"record"}, args...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return e2e.Finish(t, cmd)
	}
	if out := asNobody("echo", "ran"); out.Status != 125 || out.Stdout != "" || !strings.Contains(out.Stderr, "another user") {
		t.Errorf("over root's profile: %+v", out)
	}
	child := asNobody("-e", "page-faults", "-o", "own", "env", "./secret")
	if strings.Contains(child.Stderr, "perf_event_paranoid") {
		t.Skip("ordinary users may not record here")
	}
	if r := e2e.Open(t, filepath.Join(dir, "own"), child.Stderr); r.Event(t, "page-faults").CountKind != profile.LowerBound || !r.Found("setuid") {
		t.Errorf("with an unreadable child:\n%s", r.Summary)
	}
	if out := asNobody("-o", "own", "./secret"); out.Status != 125 || !strings.Contains(out.Stderr, "unreadable") {
		t.Errorf("an unreadable program: %+v", out)
	}
}

func TestKillingHwprofHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", "-e", "page-faults", e2e.Puppet(t))
	target := serving(t, exec.Command(e2e.Puppet(t), "chains=2", "serve"))
	// The kills fall before, in and after the moment at which hwprof holds the target still, and while it writes.
	for wait := time.Duration(0); wait < 120*time.Millisecond; wait += 6 * time.Millisecond {
		b := e2e.Start(t, e2e.Command(t, dir, "record", e2e.Lean, "-e", "page-faults:sa=1", "--duration", "10ms", "-p", target.Pid()))
		time.Sleep(wait)
		_ = b.Process.Kill()
		b.End()
		target.Tell(t, "relay=10")
		if _, err := profile.ReadFile(filepath.Join(dir, "hwprof.pb.gz")); err != nil {
			t.Fatalf("after a kill at %v: %v", wait, err)
		}
	}
	b := serving(t, e2e.Command(t, dir, "record", e2e.Puppet(t), "serve"))
	e2e.Check(t, b.Process.Kill())
	b.Tell(t, "touch=1")
}

func TestBadInputIsRefusedBeforeTheProgramStarts(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", "-e", "page-faults", "true")
	before, err := os.ReadFile(filepath.Join(dir, "hwprof.pb.gz"))
	e2e.Check(t, err)
	e2e.Check(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("text"), 0o644))
	type refusal struct {
		args   string
		status int
		says   []string
	}
	cases := []refusal{
		{"-e page-fualts RUN", 125, []string{"page-fualts", "page-faults"}},
		{"-e page-faults:sa=0 RUN", 125, []string{"sa=0"}},
		{"-e page-faults:sa=abc RUN", 125, []string{"sa=abc"}},
		{"-e page-faults,PAGE-FAULTS RUN", 125, []string{"twice"}},
		{"./absent", 127, []string{"./absent", "no such file"}},
		{"absent", 127, []string{"not on PATH"}},
		{"./notes", 126, []string{"chmod +x"}},
		{"", 125, []string{"name a program"}},
		{"-o absent/out.pb.gz RUN", 125, []string{"absent does not exist", "-o"}},
		{"-o . RUN", 125, []string{"is a directory"}},
		{"-o notes/out RUN", 125, []string{"not a directory"}},
		{"-o run.%x RUN", 125, []string{"%x", "%r"}},
		{"-o run.%r RUN", 125, []string{"no launcher"}},
		{"-p 4194305", 125, []string{"no process 4194305"}},
		{"-C 9999 RUN", 125, []string{"CPU 9999"}},
		{"-C 3-1 RUN", 125, []string{"0-3,8"}},
		{"--duration 2 RUN", 125, []string{"unit"}},
		{"--timeline 10us RUN", 125, []string{"milliseconds"}},
		{"--ring-size 100K RUN", 125, []string{"power of two"}},
		{"--labels core RUN", 125, []string{"pid, tid or cpu"}},
		{"--call-graph frames RUN", 125, []string{"auto, fp, dwarf, lbr or none"}},
		{"--control notes RUN", 125, []string{"not a FIFO"}},
		{"--control ctl --control-ack ./ctl RUN", 125, []string{"same FIFO"}},
		{"--control ctl --paused --delay 1s RUN", 125, []string{"leave one out"}},
		{"--cgroup= RUN", 125, []string{"control group"}},
		{"--cgroup absent RUN", 125, []string{"control group"}},
		{"--cpu haswellx RUN", 125, []string{"--dry-run"}},
		{"-r 0 RUN", 125, []string{"1 or more"}},
		{"--delay 10m true", 125, []string{"nothing was measured"}},
	}
	if !testenv.HasPMU() {
		cases = append(cases, refusal{"-e L1_MISS:sa=2000 RUN", 125, []string{"no hardware counters", "record --simulate -e L1_MISS:sa=2000 touch ran"}})
	}
	for _, c := range cases {
		out := e2e.Finish(t, e2e.Command(t, dir, strings.Fields("record "+strings.Replace(c.args, "RUN", "touch ran", 1))...))
		e2e.Near(t, fmt.Sprintf("the status of %q", c.args), out.Status, c.status, 0)
		e2e.Contains(t, out.Stderr, c.says...)
		after, _ := os.ReadFile(filepath.Join(dir, "hwprof.pb.gz"))
		if files, _ := os.ReadDir(dir); len(files) != 2 || !bytes.Equal(before, after) {
			t.Fatalf("%q ran the program or touched the profile: %v", c.args, files)
		}
	}
}
