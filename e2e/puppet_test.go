//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// patience bounds a wait that only a fault can make long.
const patience = 2 * time.Minute

// lean makes samples so small that the smallest default ring holds 10,000, so a
// test that samples every fault loses none while hwprof waits for a CPU.
const lean = "--call-graph=none"

// firstCPU is the lowest CPU that the tests may run on.
func firstCPU(t *testing.T) string {
	t.Helper()
	var allowed unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	return strconv.Itoa(cpu)
}

// puppet builds testdata/puppet.c where any user can run it.
func puppet(t *testing.T) string {
	t.Helper()
	testenv.Sampling(t)
	return testenv.BuildOnce(t, "puppet.c", "-no-pie")
}

// touched sums the faults on a marked line of the puppet.
func (r recording) touched(t *testing.T, mark string) int64 {
	t.Helper()
	return r.sum(t, "page-faults", at(t, "puppet.c", mark))
}

// addsUp checks that pprof's total of an event is its exact count.
func (r recording) addsUp(t *testing.T, name string) {
	t.Helper()
	e := r.event(t, name)
	if total := r.sum(t, name, everywhere); e.Counted == nil || e.CountKind != "exact" || total != int64(*e.Counted) {
		t.Errorf("the total of %s is %d, which is not its exact count\n%s", name, total, r.summary)
	}
}

// A background is a started command, which the test ends if it has to.
type background struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
	stderr strings.Builder
}

func start(t *testing.T, cmd *exec.Cmd) *background {
	t.Helper()
	b := &background{Cmd: cmd}
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	b.stdin, err = cmd.StdinPipe()
	check(t, err)
	b.stdout, cmd.WaitDelay = bufio.NewScanner(stdout), time.Second
	if cmd.Stderr == nil {
		cmd.Stderr = &b.stderr
	}
	check(t, cmd.Start())
	watchdog := time.AfterFunc(patience, func() { _, _ = cmd.Process.Kill(), stdout.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		_, _, _ = b.stdin.Close(), cmd.Process.Kill(), cmd.Wait()
	})
	return b
}

// serving starts a command that ends in a serving puppet, and waits until that is ready.
func serving(t *testing.T, cmd *exec.Cmd) *background {
	t.Helper()
	b := start(t, cmd)
	b.await(t)
	return b
}

func (b *background) await(t *testing.T) {
	t.Helper()
	if !b.stdout.Scan() {
		t.Fatalf("%s did not answer: %v\n%s", b.Cmd, b.Wait(), &b.stderr)
	}
}

// tell has the puppet obey commands, and waits for each.
func (b *background) tell(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		fmt.Fprintln(b.stdin, command)
		b.await(t)
	}
}

func (b *background) pid() string { return strconv.Itoa(b.Process.Pid) }

// end closes standard input, and returns the exit status.
func (b *background) end() int {
	_, _ = b.stdin.Close(), b.Wait()
	return b.ProcessState.ExitCode()
}

// result waits for hwprof to exit with a status, and opens its profile.
func (b *background) result(t *testing.T, status int) recording {
	t.Helper()
	_ = b.Wait()
	if got := b.ProcessState.ExitCode(); got != status {
		t.Fatalf("exit status %d, want %d\n%s", got, status, &b.stderr)
	}
	return open(t, filepath.Join(b.Dir, "hwprof.pb.gz"), b.stderr.String())
}

// A remote is the pair of FIFOs that controls a recording.
type remote struct {
	flags    []string
	commands *os.File
	answers  *bufio.Scanner
}

func newRemote(t *testing.T) *remote {
	t.Helper()
	fifo := func() *os.File {
		path := filepath.Join(t.TempDir(), "fifo")
		check(t, syscall.Mkfifo(path, 0o600))
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		check(t, err)
		check(t, f.SetReadDeadline(time.Now().Add(patience)))
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	commands, answers := fifo(), fifo()
	return &remote{[]string{"--control", commands.Name(), "--control-ack", answers.Name()}, commands, bufio.NewScanner(answers)}
}

func (r *remote) send(t *testing.T, word string) {
	t.Helper()
	fmt.Fprintln(r.commands, word)
	if r.answers.Scan(); r.answers.Text() != "ack" {
		t.Fatalf("%s was answered with %q, %v", word, r.answers.Text(), r.answers.Err())
	}
}

// attach starts hwprof record without a program, and waits until it is measuring.
func attach(t *testing.T, args ...string) *background {
	t.Helper()
	r := newRemote(t)
	b := start(t, command(t, t.TempDir(), append(append([]string{"record"}, r.flags...), args...)...))
	r.send(t, "resume")
	return b
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
