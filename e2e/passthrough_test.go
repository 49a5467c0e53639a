//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testenv"
)

func TestTheProgramOwnsItsStreamsAndArguments(t *testing.T) {
	testenv.Sampling(t)
	cmd := command(t, t.TempDir(), "record", "-q", "sh", "-c", `cat; echo "$@" >&2; exit 7`, "sh", "-e", "--help")
	cmd.Stdin = strings.NewReader("typed\n")
	if got, want := finish(t, cmd), (outcome{"typed\n", "-e --help\n", 7}); got != want {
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
			cmd := exec.Command("env", "--default-signal", testenv.Hwprof(t), "record", "-e", "page-faults:sa=1", puppet(t), "touch=1000", "serve")
			cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setsid: true}
			b := serving(t, cmd)
			pid := b.Process.Pid
			if c.group {
				pid = -pid
			}
			check(t, syscall.Kill(pid, c.signal))
			near(t, "faults", b.result(t, 128+int(c.signal)).touched(t, "touch"), 1000, 0)
		})
	}
}

func TestACrashLeavesAValidProfile(t *testing.T) {
	b := start(t, command(t, t.TempDir(), "record", "-e", "page-faults:sa=1", puppet(t), "touch=1000", "crash"))
	near(t, "faults", b.result(t, 128+int(syscall.SIGSEGV)).touched(t, "touch"), 1000, 0)
}

func TestThePreviousProfileIsKept(t *testing.T) {
	dir := t.TempDir()
	for _, count := range []string{"100", "200", "300"} {
		hwprof(t, dir, "record", "-e", "page-faults:sa=1", puppet(t), "touch="+count)
	}
	near(t, "the last", open(t, filepath.Join(dir, "hwprof.pb.gz"), "").touched(t, "touch"), 300, 0)
	near(t, "the one before", open(t, filepath.Join(dir, "hwprof.old.pb.gz"), "").touched(t, "touch"), 200, 0)
	files, err := os.ReadDir(dir)
	check(t, err)
	near(t, "files", len(files), 2, 0)
	for _, file := range files {
		if info, _ := file.Info(); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file.Name(), info.Mode())
		}
	}
}

func TestTheStatusLineShowsOnATerminal(t *testing.T) {
	dir := t.TempDir()
	tmux := func(args ...string) string {
		cmd := exec.Command(testenv.Tool(t, "tmux"), append([]string{"-S", filepath.Join(dir, "socket")}, args...)...)
		cmd.Dir = dir
		return testenv.Run(t, cmd)
	}
	screenWith := func(want string) (screen string) {
		for deadline := time.Now().Add(patience); !strings.Contains(screen, want); time.Sleep(100 * time.Millisecond) {
			if screen = tmux("capture-pane", "-p"); time.Now().After(deadline) {
				t.Fatalf("no %q in:\n%s", want, screen)
			}
		}
		return screen
	}
	tmux("new-session", "-d", "-x", "120", "-y", "50", "sh", "-c", `trap : INT; "$@"; echo "status $?"; read line`, "sh",
		"env", "--default-signal", testenv.Hwprof(t), "record", "-e", "page-faults:sa=1", puppet(t), "touch=1000", "serve")
	defer tmux("kill-server")
	screenWith("s, 1,0")
	tmux("send-keys", "C-c")
	if screen := screenWith("status 130"); strings.Contains(screen, "s, 1,0") || !strings.Contains(screen, "Hottest lines") {
		t.Errorf("after Ctrl-C:\n%s", screen)
	}
}
