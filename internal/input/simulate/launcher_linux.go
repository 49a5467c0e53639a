package simulate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/process"
)

// launcherScript starts valgrind, and valgrind starts it again at each exec,
// as its VALGRIND_LAUNCHER. Callgrind names its files by process id alone, so a
// new program would overwrite those of the one that it replaces; the script
// swaps the first two options for names of the new program's own.
//
// Go's preemption signals would make callgrind fail: see failedAtSignal.
const launcherScript = `#!/bin/sh
hwprof_execs=0
while [ -e "${0%%/*}/$$-$hwprof_execs" ]; do hwprof_execs=$((hwprof_execs + 1)); done
: >"${0%%/*}/$$-$hwprof_execs"
case $GODEBUG in
*asyncpreemptoff=1) ;;
*) export GODEBUG="${GODEBUG:+$GODEBUG,}asyncpreemptoff=1" ;;
esac
export VALGRIND_LAUNCHER="$0"
shift 2
exec %[1]s --log-file=%[2]s/$$-$hwprof_execs.%%p.log --callgrind-out-file=%[2]s/$$-$hwprof_execs.%%p.out "$@"
`

// A launcher is the script, in the directory that takes valgrind's output.
type launcher struct{ dir, script string }

var errNoValgrind = errors.New("--simulate needs valgrind, which is not on PATH; install it with " +
	"sudo apt install valgrind (Debian, Ubuntu), sudo dnf install valgrind (Fedora, RHEL) or apk add valgrind (Alpine)")

func newLauncher() (launcher, error) {
	valgrind, err := exec.LookPath("valgrind")
	if err != nil {
		return launcher{}, errNoValgrind
	}
	l, err := writeLauncher(valgrind)
	if err != nil {
		_ = os.RemoveAll(l.dir)
		return launcher{}, fmt.Errorf("cannot prepare the simulator in %s: %w; set TMPDIR to a directory where you can write and run files", os.TempDir(), err)
	}
	return l, nil
}

func writeLauncher(valgrind string) (l launcher, err error) {
	parent, err := filepath.Abs(os.TempDir()) // the program may change directory
	if err != nil {
		return l, err
	}
	if l.dir, err = os.MkdirTemp(parent, "hwprof-simulate-"); err != nil {
		return l, err
	}
	l.script = filepath.Join(l.dir, "valgrind")
	script := fmt.Sprintf(launcherScript, shellQuote(valgrind), shellQuote(strings.ReplaceAll(l.dir, "%", "%%")))
	if err := os.WriteFile(l.script, []byte(script), 0o700); err != nil {
		return l, err
	}
	return l, unix.Access(l.script, unix.X_OK) // fails on a noexec mount
}

// shellQuote quotes for any sh; text.Command may use a form that dash lacks.
func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// run runs valgrind to its end with the streams of cmd, and passes signals on to it.
func (l launcher) run(cmd *exec.Cmd, args []string, relay *process.Relay) (*os.ProcessState, error) {
	valgrind := exec.Command(l.script, append([]string{"--log-file=", "--callgrind-out-file="}, args...)...)
	valgrind.Stdin, valgrind.Stdout, valgrind.Stderr, valgrind.ExtraFiles = cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles
	valgrind.Env, valgrind.Dir, valgrind.SysProcAttr = cmd.Env, cmd.Dir, cmd.SysProcAttr
	program, err := relay.Start(valgrind)
	if err != nil {
		return nil, fmt.Errorf("cannot start valgrind: %w", errors.Unwrap(err))
	}
	return program.State(), nil
}

// gaveUpOnProgram reports whether valgrind failed at the debug information of
// the first file that it read. Nothing has run by then, so it is safe to try again.
func (l launcher) gaveUpOnProgram(pid int) bool {
	content, _ := os.ReadFile(filepath.Join(l.dir, fmt.Sprintf("%d-0.%[1]d.log", pid))) // an absent log shows no failure
	said := readLog(string(content))
	return said.failedAtDebugInfo() && len(said.loaded) == 1
}

// forget removes the files of a process.
func (l launcher) forget(pid int) {
	entries, _ := os.ReadDir(l.dir) // reading the output will fail too
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), fmt.Sprint(pid, "-")) {
			_ = os.Remove(filepath.Join(l.dir, entry.Name()))
		}
	}
}
