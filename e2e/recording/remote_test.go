//go:build linux

package recording

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
)

// firstCPU is the lowest CPU that the tests may run on.
func firstCPU(t *testing.T) string {
	t.Helper()
	var allowed unix.CPUSet
	e2e.Check(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	return strconv.Itoa(cpu)
}

// serving starts a command that ends in a serving puppet, and waits until that is ready.
func serving(t *testing.T, cmd *exec.Cmd) *e2e.Background {
	t.Helper()
	b := e2e.Start(t, cmd)
	b.Await(t)
	return b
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
		e2e.Check(t, syscall.Mkfifo(path, 0o600))
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		e2e.Check(t, err)
		e2e.Check(t, f.SetReadDeadline(time.Now().Add(e2e.Patience)))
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
func attach(t *testing.T, args ...string) *e2e.Background {
	t.Helper()
	r := newRemote(t)
	b := e2e.Start(t, e2e.Command(t, t.TempDir(), append(append([]string{"record"}, r.flags...), args...)...))
	r.send(t, "resume")
	return b
}
