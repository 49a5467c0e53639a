package simulate

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Result is what one run gave besides its records.
type Result struct {
	Status  int // the one to exit with: the program's, unless valgrind failed
	State   *os.ProcessState
	Elapsed time.Duration
	Counts  []record.Count // by attr
	// HasCallers is set if any sample has a call chain.
	HasCallers bool
	// Incomplete is set if the counts lack a process, or a part of one.
	Incomplete bool
	// Threaded says whether any process had several threads. It is nil where valgrind did not tell.
	Threaded *bool
	Findings []rule.Finding // beyond the plan's notes
}

// Run runs a prepared command under valgrind, passes signals on to it, and then
// yields its records. With a nil yield it only counts.
func (s *Simulator) Run(cmd *exec.Cmd, relay *process.Relay, yield func(record.Record)) (Result, error) {
	if cmd.Err == nil {
		_, cmd.Err = exec.LookPath(cmd.Path)
	}
	if cmd.Err != nil {
		return Result{}, process.Start(cmd) // fails as in a live run
	}
	l, err := s.newLauncher(cmd.Path)
	if err != nil {
		return Result{}, err
	}
	c := &collector{counted: s.counted, callers: s.callers, yield: yield}
	defer func() {
		// A process that lives on needs the directory at its next fork, exec or exit.
		if !slices.ContainsFunc(c.unfinished, unfinished.running) {
			_ = os.RemoveAll(l.dir)
		}
	}()

	start := time.Now()
	ended, err := l.run(cmd, cmd.Args, relay)
	if err == nil && l.gaveUpOnProgram(ended.Pid()) {
		if copied, copyErr := makeStandIn(cmd.Path, l.dir); copyErr == nil { // or else valgrind's failure is told
			c.standIn = copied
			l.forget(ended.Pid())
			ended, err = l.run(cmd, append([]string{copied.copy}, cmd.Args[1:]...), relay)
		}
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Status: process.Status(ended), State: ended, Elapsed: time.Since(start)}

	if err = c.addOutput(l.dir); err == nil {
		result.Status, err = c.outcome(cmd.Args[0], ended.Pid(), result.Status)
	}
	if err != nil {
		return result, err
	}
	for attr, q := range s.counted {
		count := record.Count{Attr: attr, Value: c.total[q]}
		result.Counts = append(result.Counts, count)
		if yield != nil {
			yield(&count)
		}
	}
	result.Incomplete = c.isIncomplete()
	if c.threaded || !c.threadsUnknown {
		result.Threaded = &c.threaded
	}
	result.HasCallers, result.Findings = c.sawCallers, s.findings(c, l.dir)
	return result, nil
}

func (u unfinished) running() bool { return procfs.FS{FS: os.DirFS("/proc")}.Running(u.pid) }

// ownFailure is the status of a run that valgrind could not finish.
const ownFailure = 125

// A startError is valgrind's refusal of a program, such as a script whose interpreter is missing.
type startError struct {
	name   string
	status int
}

func (e startError) Error() string {
	return fmt.Sprintf("cannot run %s: valgrind gives the cause above", e.name)
}

// ExitStatus is 126 or 127, as a shell's.
func (e startError) ExitStatus() int { return e.status }

// outcome returns the status to end with, or why there is no result: the
// process that we started has left no last dump.
func (c *collector) outcome(name string, pid, status int) (int, error) {
	i := slices.IndexFunc(c.unfinished, func(u unfinished) bool { return u.pid == pid })
	switch {
	case i < 0 && c.dumps > 0:
		return status, nil
	case i >= 0 && c.unfinished[i].atSignal:
		return ownFailure, nil
	case i >= 0 && c.unfinished[i].why != "":
		return status, fmt.Errorf("cannot simulate %s: %s", name, c.unfinished[i].why)
	case c.dumps == 0 && (status == 126 || status == 127):
		return status, startError{name, status}
	case status > 128:
		return status, fmt.Errorf("signal %d ended %s before valgrind could write its counts; once it runs, any signal but SIGKILL leaves them whole", status-128, name)
	}
	return status, fmt.Errorf("valgrind ended with status %d and left no counts for %s; see its message above, "+
		"and check that %s has room and that valgrind --tool=none runs the program", status, name, os.TempDir())
}
