package simulate

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A Finding is something that a reader of a run's counts should know.
type Finding struct {
	Rule     string
	Severity Severity
	Message  string
}

// Severity has the values of a profile's.
type Severity string

const (
	note    Severity = "note"
	warning Severity = "warning"
	fault   Severity = "error"
)

type findings []Finding

func (f *findings) add(severity Severity, rule, format string, args ...any) {
	*f = append(*f, Finding{Rule: rule, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

// addFor adds a warning whose format takes the names, if there are any.
func (f *findings) addFor(names []string, rule, format string) {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		names = append(names[:most], "others")
	}
	if len(names) > 0 {
		f.add(warning, rule, format, strings.Join(names, ", "))
	}
}

// findings tell what a reader of one run should know. dir holds valgrind's output.
func (s *Simulator) findings(c *collector, dir string) (f findings) {
	for _, pair := range [][2]quantity{{l1Miss, l1StoreMiss}, {llcMiss, llcStoreMiss}} {
		// Every program starts with some thousand store misses.
		const noticeable = 50_000
		load, store := pair[0], pair[1]
		if slices.Contains(s.counted, load) && !slices.Contains(s.counted, store) && c.total[store] > max(c.total[load], noticeable) {
			f.add(note, "store-misses", "%s counts loads, but stores missed more often: %s times. Add -e %s.",
				quantities[load].name, text.Count(c.total[store]), quantities[store].name)
		}
	}
	if c.standIn.copy != "" {
		f.add(note, "ran-copy", "Valgrind cannot read the debug information of %s, so a copy ran, from a temporary directory. "+
			"If the program finds files by its own path, build it with -gdwarf-4.", filepath.Base(c.standIn.copy))
	}
	if c.sawGo && s.callers {
		f.add(note, "no-callers", "Go programs get no callers, because valgrind loses track of them when goroutines switch.")
	}
	if q := s.counted[0]; c.callerless[q] > c.total[q]/100 {
		f.add(note, "callers-dropped", "%.0f%% of %s is spread thinly over very many call chains. It has its lines, but [truncated] for callers.",
			100*float64(c.callerless[q])/float64(c.total[q]), s.plan.Events[0].Name)
	}
	f.addFor(c.stopped, "unknown-instruction", "%s got SIGILL at an instruction that valgrind does not know, such as AVX-512 or SVE. Build it without -march=native.")
	f.addFor(c.unseenFork, "unseen-fork", "%s forked where valgrind could not see it coming, so the child's counts held its parent's and are left out. Keep the program's symbol table.")
	f.addFor(c.unseenExec, "unseen-exec", "%s called exec where valgrind could not see it coming, so its counts before that are missing. Keep the program's symbol table.")
	f.addFor(c.cachegrindFork, "unseen-fork", "%s forked, and under cachegrind a child's counts hold its parent's, so they are left out. Try --simulator callgrind.")
	f.addFor(c.cachegrindExec, "unseen-exec", "%s called exec, at which cachegrind drops its counts, so those before that are missing. Try --simulator callgrind.")
	f.addFor(c.setuid, "setuid", "Valgrind runs no setuid program, so %s was refused one, and may have done other work than it would alone.")
	f.addFor(c.changed, "changed-file", "%s was written during the run, so its names and lines may be wrong. Record again.")
	var running, ended []string
	for _, u := range c.unfinished {
		switch {
		case u.atSignal:
			f.add(fault, "counts-lost", "%s was cut short, and its counts end there: %s.", u.name, u.why)
		case u.running():
			running = append(running, fmt.Sprintf("%s (process %d)", u.name, u.pid))
		default:
			ended = append(ended, fmt.Sprintf("%s (%s)", u.name, cmp.Or(u.why, "killed, or ended after the program")))
		}
	}
	f.addFor(ended, "counts-lost", "Counts are missing for %s.")
	f.addFor(running, "survivors", "Counts are missing for %s, still running. Make the program wait for its children, and remove "+
		strings.ReplaceAll(dir, "%", "%%")+" once they have ended.")
	return f
}
