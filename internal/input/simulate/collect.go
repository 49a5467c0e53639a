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
	// threaded is set if a process had several threads, and threadsUnknown if one may have.
	threaded, threadsUnknown bool
	// What went wrong, as names of processes or files.
	unfinished                               []unfinished
	unseenFork, unseenExec, stopped, changed []string
	cachegrindFork, cachegrindExec, setuid   []string
}

// isIncomplete reports whether the counts lack work that the program would have done alone.
func (c *collector) isIncomplete() bool {
	named := slices.Concat(c.unseenFork, c.unseenExec, c.cachegrindFork, c.cachegrindExec, c.stopped, c.setuid)
	return len(c.unfinished)+len(named) > 0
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
		if p.log.unknownInstruction {
			c.stopped = append(c.stopped, name)
		}
		if p.log.refusedSetuid {
			c.setuid = append(c.setuid, name)
		}
		add := c.addCallgrind
		if im.processes[0].log.isCachegrind {
			add = c.addCachegrind
		}
		if err := add(p, name, p.pid != im.pid, l); err != nil {
			return err
		}
	}
	c.threaded = c.threaded || l.isGo // its runtime always starts some
	c.sawGo, c.changed = c.sawGo || l.isGo, append(c.changed, l.changed...)
	return nil
}

func (c *collector) addCallgrind(p *processDumps, name string, forked bool, l *layout) error {
	c.threaded = c.threaded || p.log.threads > 1
	c.threadsUnknown = c.threadsUnknown || p.log.threads == 0 && !p.replaced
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
		if forked && i == 0 && !d.ran(forkFunctions...) { // then no dump came before the fork, and this one holds the parent's work
			c.unseenFork = append(c.unseenFork, name)
			continue
		}
		c.dumps++
		c.total.add(&d.total)
		// An exec leaves the log without its last count of threads.
		c.threaded = c.threaded || p.replaced && d.ran("pthread_create")
		if c.yield != nil {
			for _, context := range d.contexts {
				l.load(loadedFile{path: context.object, bias: l.spare()})
			}
			c.announce(int32(p.pid), name, l)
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

// ran reports whether any of the functions has run since the last dump.
func (d *dump) ran(functions ...string) bool {
	return slices.ContainsFunc(d.contexts, func(c *callContext) bool { return isOneOf(c.function, functions) })
}

func isOneOf(symbol string, functions []string) bool {
	function, _, _ := strings.Cut(symbol, "@") // a version may follow
	return slices.Contains(functions, function)
}

// addCachegrind takes a process that wrote all its counts at its exit, with those that it inherited.
func (c *collector) addCachegrind(p *processDumps, name string, forked bool, l *layout) error {
	c.threadsUnknown = true
	content, _ := os.ReadFile(p.lineDump) // none reads as cut short
	d, err := readLineDump(content)
	switch {
	case err != nil && !errors.Is(err, errCutShort):
		return fmt.Errorf("cannot read cachegrind's counts for %s: %w; check that valgrind --version is 3.19 or later", name, err)
	case forked && l.isGo && (p.replaced || err == nil && !d.ran("fork", "_Fork")):
		// Go's own children run a few hundred instructions, up to an exec or its failure.
	case p.replaced && !forked:
		c.cachegrindExec = append(c.cachegrindExec, name)
	case forked && (p.replaced || err == nil):
		c.cachegrindFork = append(c.cachegrindFork, name)
	case err != nil:
		c.unfinished = append(c.unfinished, unfinished{pid: p.pid, name: name, why: p.log.why()})
	default:
		c.dumps++
		c.total.add(&d.total)
		if c.yield != nil {
			c.announce(int32(p.pid), name, l)
			c.emitLines(d.lines, p.log.loaded, int32(p.pid), l)
		}
	}
	return nil
}

func (d *lineDump) ran(functions ...string) bool {
	return slices.ContainsFunc(d.lines, func(l countedLine) bool { return isOneOf(l.function, functions) })
}
