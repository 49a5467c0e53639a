package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/sampler/record"
)

// Callgrind copies a process's counts into the children that it forks, and
// drops them at exec. A dump before each of these functions prevents both.
var (
	forkFunctions = []string{"fork", "_Fork", "vfork", "clone", "syscall.rawVforkSyscall.abi0"}
	execFunctions = []string{"execve", "execveat", "fexecve", "syscall.runtime_BeforeExec"}
)

// goSignalHandler gets a dump too, so that the counts up to a signal survive if callgrind does not.
const goSignalHandler = "runtime.sigtrampgo"

// A collector turns the output of one run into records and totals.
type collector struct {
	counted []quantity // by attr
	callers bool
	yield   func(record.Record) // nil for totals alone
	standIn standIn             // zero if the program itself ran

	total      costs
	callerless costs // left without callers to keep the profile small
	dumps      int
	sawGo      bool
	sawCallers bool
	// What went wrong, as names of processes or files.
	unfinished                               []unfinished
	unseenFork, unseenExec, stopped, changed []string
}

// An unfinished process has not written its last dump.
type unfinished struct {
	pid       int
	name, why string
	// atSignal is set if valgrind failed at a signal, and the counts up to it are safe.
	atSignal bool
}

// addOutput takes the files of a run.
func (c *collector) addOutput(dir string) error {
	images, err := readOutput(dir)
	for i := 0; i < len(images) && err == nil; i++ {
		err = c.addImage(images[i])
	}
	return err
}

func (c *collector) addImage(im *image) error {
	l := newLayout(im.started)
	l.standIn = c.standIn
	for _, p := range im.processes {
		for _, file := range p.log.loaded {
			l.load(file)
		}
	}
	name := cmp.Or(im.processes[0].log.program, "the program")
	for _, p := range im.processes {
		if err := c.addProcess(p, name, p.pid != im.pid, l); err != nil {
			return err
		}
	}
	c.sawGo, c.changed = c.sawGo || l.isGo, append(c.changed, l.changed...)
	return nil
}

func (c *collector) addProcess(p *processDumps, name string, forked bool, l *layout) error {
	if p.log.unknownInstruction {
		c.stopped = append(c.stopped, name)
	}
	var wanted []quantity
	if c.yield != nil {
		wanted = c.counted
	}
	ended, trigger := false, ""
	for i, file := range p.dumps {
		content, err := os.ReadFile(file.path)
		if err != nil {
			return fmt.Errorf("cannot read valgrind's output: %w", err)
		}
		d, err := readDump(content, wanted...)
		if errors.Is(err, errCutShort) {
			break
		} else if err != nil {
			return fmt.Errorf("cannot read callgrind's counts for %s: %w; check that valgrind --version is 3.19 or later", name, err)
		}
		ended, trigger = file.part == lastPart, d.trigger
		if forked && i == 0 && !startsAtFork(d) {
			c.unseenFork = append(c.unseenFork, name)
			continue
		}
		c.dumps++
		c.total.add(&d.total)
		if c.yield != nil {
			c.announce(d, int32(p.pid), name, l)
			c.emit(d, int32(p.pid), l)
		}
	}
	switch {
	case ended, p.replaced && slices.Contains(execFunctions, trigger):
	case p.replaced && forked && len(p.dumps) == 0: // Go's children run a few hundred instructions up to exec
	case p.replaced:
		c.unseenExec = append(c.unseenExec, name)
	default:
		c.unfinished = append(c.unfinished, unfinished{p.pid, name, p.log.why(), p.log.failedAtSignal() && trigger == goSignalHandler})
	}
	return nil
}

// startsAtFork reports whether a child's first dump is free of its parent's
// work, which it is if the fork went through a function that we dump before.
func startsAtFork(d *dump) bool {
	return slices.ContainsFunc(d.contexts, func(c *callContext) bool {
		function, _, _ := strings.Cut(c.function, "@") // a version may follow
		return slices.Contains(forkFunctions, function)
	})
}
