package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/process"
)

// launcherScript starts valgrind, and valgrind starts it again at each exec, as
// its VALGRIND_LAUNCHER. The script drops the options that it is given, since
// the new program may need the other tool. Valgrind names its files by process
// id alone, so each program also gets names of its own.
var launcherScript = template.Must(template.New("").Parse(`#!/bin/sh
hwprof_execs=0
while [ -e "${0%/*}/$$-$hwprof_execs" ]; do hwprof_execs=$((hwprof_execs + 1)); done
: >"${0%/*}/$$-$hwprof_execs"
hwprof_debug=${0%/*}/$$-$hwprof_execs.debug
hwprof_out={{.Dir}}/$$-$hwprof_execs.%p
export VALGRIND_LAUNCHER="$0"
while [ "${1#-}" != "$1" ] && [ "$1" != -- ]; do shift; done
if [ "$1" = -- ]; then shift; fi
{{if .Prepare}}
if [ "$({{.Prepare}} "$hwprof_debug" "$1")" = cachegrind ]; then
	exec {{.Valgrind}} {{.Cachegrind}} --extra-debuginfo-path="$hwprof_debug" \
		--log-file="$hwprof_out.log" --cachegrind-out-file="$hwprof_out.lines" -- "$@"
fi
{{else}}
# Callgrind would not survive Go's preemption signals.
case $GODEBUG in
*asyncpreemptoff=1) ;;
*) export GODEBUG="${GODEBUG:+$GODEBUG,}asyncpreemptoff=1" ;;
esac
{{end}}
exec {{.Valgrind}} {{.Callgrind}} --log-file="$hwprof_out.log" --callgrind-out-file="$hwprof_out.out" -- "$@"
`))

// launcherWords are the parts of the script, quoted.
type launcherWords struct {
	Dir, Valgrind         string
	Prepare               string // empty where callgrind runs everything
	Callgrind, Cachegrind string // their options
}

// A launcher is the script, in the directory that takes valgrind's output.
type launcher struct{ dir, script string }

var errNoValgrind = errors.New("--simulate needs valgrind, which is not on PATH; install it with " +
	"sudo apt install valgrind (Debian, Ubuntu), sudo dnf install valgrind (Fedora, RHEL) or apk add valgrind (Alpine)")

// newLauncher takes the path of the program that starts first.
func (s *Simulator) newLauncher(program string) (launcher, error) {
	valgrind, err := exec.LookPath("valgrind")
	if err != nil {
		return launcher{}, errNoValgrind
	}
	words := launcherWords{
		Valgrind:  shellQuote(valgrind),
		Callgrind: shellQuote(s.options(Callgrind, program)...), Cachegrind: shellQuote(s.options(Cachegrind, program)...),
	}
	if s.tool != Callgrind {
		self, err := os.Executable()
		if err != nil {
			return launcher{}, fmt.Errorf("cannot prepare the simulator: %w; mount /proc", err)
		}
		words.Prepare = shellQuote(self, PrepareCommand, string(s.tool))
	}
	l, err := writeLauncher(words)
	if err != nil {
		_ = os.RemoveAll(l.dir)
		return launcher{}, fmt.Errorf("cannot prepare the simulator in %s: %w; set TMPDIR to a directory where you can write and run files", os.TempDir(), err)
	}
	return l, nil
}

func writeLauncher(words launcherWords) (l launcher, err error) {
	parent, err := filepath.Abs(os.TempDir()) // the program may change directory
	if err != nil {
		return l, err
	}
	if l.dir, err = os.MkdirTemp(parent, "hwprof-simulate-"); err != nil {
		return l, err
	}
	l.script = filepath.Join(l.dir, "valgrind")
	words.Dir = shellQuote(strings.ReplaceAll(l.dir, "%", "%%"))
	var script bytes.Buffer
	if err := launcherScript.Execute(&script, words); err != nil {
		return l, err
	}
	if err := os.WriteFile(l.script, script.Bytes(), 0o700); err != nil {
		return l, err
	}
	return l, unix.Access(l.script, unix.X_OK) // fails on a noexec mount
}

// shellQuote quotes for any sh; text.Command may use a form that dash lacks.
func shellQuote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// run runs a command under valgrind to its end with the streams of cmd, and passes signals on to it.
func (l launcher) run(cmd *exec.Cmd, command []string, relay *process.Relay) (*os.ProcessState, error) {
	valgrind := exec.Command(l.script, append([]string{"--"}, command...)...)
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
