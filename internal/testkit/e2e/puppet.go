//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Patience bounds a wait that only a fault can make long.
const Patience = 2 * time.Minute

// Lean makes samples so small that the smallest default ring holds 10,000, so a
// test that samples every fault loses none while hwprof waits for a CPU.
const Lean = "--call-graph=none"

// Puppet builds testdata/puppet.c where any user can run it.
func Puppet(t *testing.T) string {
	t.Helper()
	testenv.Sampling(t)
	return testenv.BuildOnce(t, "puppet.c", "-no-pie")
}

// Touched sums the faults on a marked line of the puppet.
func (r Recording) Touched(t *testing.T, mark string) int64 {
	t.Helper()
	return r.Sum(t, "page-faults", At(t, "puppet.c", mark))
}

// AddsUp checks that pprof's total of an event is its exact count.
func (r Recording) AddsUp(t *testing.T, name string) {
	t.Helper()
	e := r.Event(t, name)
	if total := r.Sum(t, name, Everywhere); e.Counted == nil || e.CountKind != "exact" || total != int64(*e.Counted) {
		t.Errorf("the total of %s is %d, which is not its exact count\n%s", name, total, r.Summary)
	}
}

// A Background is a started command, which the test ends if it has to.
type Background struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
	Stderr strings.Builder
}

// Start starts a command whose input and output the test holds.
func Start(t *testing.T, cmd *exec.Cmd) *Background {
	t.Helper()
	b := &Background{Cmd: cmd}
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	b.stdin, err = cmd.StdinPipe()
	Check(t, err)
	b.stdout, cmd.WaitDelay = bufio.NewScanner(stdout), time.Second
	if cmd.Stderr == nil {
		cmd.Stderr = &b.Stderr
	}
	Check(t, cmd.Start())
	watchdog := time.AfterFunc(Patience, func() { _, _ = cmd.Process.Kill(), stdout.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		_, _, _ = b.stdin.Close(), cmd.Process.Kill(), cmd.Wait()
	})
	return b
}

// Await waits for a line of output.
func (b *Background) Await(t *testing.T) {
	t.Helper()
	if !b.stdout.Scan() {
		t.Fatalf("%s did not answer: %v\n%s", b.Cmd, b.Wait(), &b.Stderr)
	}
}

// Tell has the puppet obey commands, and waits for each.
func (b *Background) Tell(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		fmt.Fprintln(b.stdin, command)
		b.Await(t)
	}
}

// Pid returns the process id, as an argument for -p.
func (b *Background) Pid() string { return strconv.Itoa(b.Process.Pid) }

// End closes standard input, and returns the exit status.
func (b *Background) End() int {
	_, _ = b.stdin.Close(), b.Wait()
	return b.ProcessState.ExitCode()
}

// Result waits for hwprof to exit with a status, and opens its profile.
func (b *Background) Result(t *testing.T, status int) Recording {
	t.Helper()
	_ = b.Wait()
	if got := b.ProcessState.ExitCode(); got != status {
		t.Fatalf("exit status %d, want %d\n%s", got, status, &b.Stderr)
	}
	return Open(t, filepath.Join(b.Dir, "hwprof.pb.gz"), b.Stderr.String())
}
