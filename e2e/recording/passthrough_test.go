//go:build linux

package recording

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestTheProgramOwnsItsStreamsAndArguments(t *testing.T) {
	testenv.Sampling(t)
	cmd := e2e.Command(t, t.TempDir(), "record", "-q", "sh", "-c", `cat; echo "$@" >&2; exit 7`, "sh", "-e", "--help")
	cmd.Stdin = strings.NewReader("typed\n")
	if got, want := e2e.Finish(t, cmd), (e2e.Outcome{Stdout: "typed\n", Stderr: "-e --help\n", Status: 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheProgramKeepsItsFilesLimitsAndIgnoredSignals(t *testing.T) {
	testenv.Sampling(t)
	show := func(wrapper ...string) string {
		script := `trap '' HUP; ulimit -Sn 512; ulimit -Sl 64; ` +
			`"$@" ls /proc/self/fd; "$@" grep -E 'SigBlk|SigIgn|Max open|Max locked' /proc/self/status /proc/self/limits`
		cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, wrapper...)...)
		cmd.Dir = t.TempDir()
		return testenv.Run(t, cmd)
	}
	if got, want := show(testenv.Hwprof(t), "record"), show(); got != want {
		t.Errorf("under hwprof:\n%salone:\n%s", got, want)
	}
}

func TestSignalsLeaveAValidProfile(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		group  bool
	}{"Ctrl-C": {syscall.SIGINT, true}, "SIGINT": {syscall.SIGINT, false}, "SIGTERM": {syscall.SIGTERM, false}, "SIGHUP": {syscall.SIGHUP, false}} {
		t.Run(name, func(t *testing.T) {
			// A shell that runs the tests in the background has them ignore SIGINT.
			cmd := exec.Command("env", "--default-signal", testenv.Hwprof(t), "record", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=1000", "serve")
			cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setsid: true}
			b := serving(t, cmd)
			pid := b.Process.Pid
			if c.group {
				pid = -pid
			}
			e2e.Check(t, syscall.Kill(pid, c.signal))
			e2e.Near(t, "faults", b.Result(t, 128+int(c.signal)).Touched(t, "touch"), 1000, 0)
		})
	}
}

func TestACrashLeavesAValidProfile(t *testing.T) {
	b := e2e.Start(t, e2e.Command(t, t.TempDir(), "record", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=1000", "crash"))
	e2e.Near(t, "faults", b.Result(t, 128+int(syscall.SIGSEGV)).Touched(t, "touch"), 1000, 0)
}

func TestThePreviousProfileIsKept(t *testing.T) {
	dir := t.TempDir()
	for _, count := range []string{"100", "200", "300"} {
		e2e.Hwprof(t, dir, "record", e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch="+count)
	}
	e2e.Near(t, "the last", e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), "").Touched(t, "touch"), 300, 0)
	e2e.Near(t, "the one before", e2e.Open(t, filepath.Join(dir, "hwprof.old.pb.gz"), "").Touched(t, "touch"), 200, 0)
	files, err := os.ReadDir(dir)
	e2e.Check(t, err)
	e2e.Near(t, "files", len(files), 2, 0)
	for _, file := range files {
		if info, _ := file.Info(); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file.Name(), info.Mode())
		}
	}
}

// A terminal shows hwprof record, and then its exit status.
type terminal struct {
	t   *testing.T
	dir string
}

func recordOnTerminal(t *testing.T, args ...string) terminal {
	t.Helper()
	term := terminal{t, t.TempDir()}
	term.tmux(append([]string{"new-session", "-d", "-x", "120", "-y", "50", "sh", "-c", `trap : INT; "$@"; echo "status $?"; read line`, "sh",
		"env", "--default-signal", testenv.Hwprof(t), "record"}, args...)...)
	t.Cleanup(func() { term.tmux("kill-server") })
	return term
}

func (term terminal) tmux(args ...string) string {
	cmd := exec.Command(testenv.Tool(term.t, "tmux"), append([]string{"-f", os.DevNull, "-S", filepath.Join(term.dir, "socket")}, args...)...)
	cmd.Dir = term.dir
	return testenv.Run(term.t, cmd)
}

// await returns the screen once it matches, and what matched.
func (term terminal) await(pattern string) (screen string, match []string) {
	term.t.Helper()
	for deadline := time.Now().Add(e2e.Patience); ; time.Sleep(50 * time.Millisecond) {
		screen = term.tmux("capture-pane", "-p")
		if match = regexp.MustCompile(pattern).FindStringSubmatch(screen); match != nil {
			return screen, match
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("no %q in:\n%s", pattern, screen)
		}
	}
}

func TestTheStatusLineShowsOnATerminal(t *testing.T) {
	term := recordOnTerminal(t, e2e.Lean, "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=1000", "serve")
	_, status := term.await(`s, 1,\d\d\d samples`)
	term.tmux("send-keys", "C-c")
	if screen, _ := term.await("status 130"); strings.Contains(screen, status[0]) || !strings.Contains(screen, "Hottest lines") {
		t.Errorf("after Ctrl-C:\n%s", screen)
	}
}

func TestEachInterruptOnATerminalArrivesOnce(t *testing.T) {
	testenv.Sampling(t)
	for _, group := range []string{"shared", "own"} {
		term := recordOnTerminal(t, "-q", testenv.BuildOnce(t, "interrupts.c"), group)
		_, parent := term.await(`parent (\d+)\n`)
		pid, _ := strconv.Atoi(parent[1])
		e2e.Check(t, syscall.Kill(pid, syscall.SIGINT))
		term.await("interrupt 1")
		term.tmux("send-keys", "C-c")
		term.await("interrupt [23]")
		e2e.Check(t, syscall.Kill(pid, syscall.SIGTERM))
		_, status := term.await(`status (\d+)`)
		if status[1] != "2" {
			t.Errorf("in a process group that is %s, Ctrl-C and kill -INT arrive as %s signals", group, status[1])
		}
	}
}
