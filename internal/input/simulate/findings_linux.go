package simulate

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
)

type findings []rule.Finding

func (f *findings) add(about rule.Rule, severity rule.Severity, format string, args ...any) {
	*f = append(*f, about.Finding(severity, format, args...))
}

// addFor adds a warning whose format takes the names, if there are any. They are its subject.
func (f *findings) addFor(names []string, about rule.Rule, format string) {
	if len(names) > 0 {
		*f = append(*f, about.Finding(rule.Warning, format, listOf(names)).About(listOf(names)))
	}
}

func listOf(names []string) string {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return strings.Join(names, ", ")
}

// findings tell what a reader of one run should know. dir holds valgrind's output.
func (s *Simulator) findings(c *collector, dir string) (f findings) {
	for _, pair := range [][2]quantity{{l1Miss, l1StoreMiss}, {llcMiss, llcStoreMiss}} {
		// Every program starts with some thousand store misses.
		const noticeable = 50_000
		load, store := pair[0], pair[1]
		if slices.Contains(s.counted, load) && !slices.Contains(s.counted, store) && c.total[store] > max(c.total[load], noticeable) {
			f = append(f, rule.StoreMisses.Finding(rule.Note, "%s counts loads, but stores missed more often: %s times. Add -e %s.",
				quantities[load].name, text.Count(c.total[store]), quantities[store].name).About(quantities[load].name))
		}
	}
	if c.standIn.copy != "" {
		f.add(rule.RanCopy, rule.Note, "Valgrind cannot read the debug information of %s, so a copy ran, from a temporary directory. "+
			"If the program finds files by its own path, build it with -gdwarf-4.", filepath.Base(c.standIn.copy))
	}
	if c.sawGo && s.callers {
		f.add(rule.NoCallers, rule.Note, "Go programs get no callers, because valgrind loses track of them when goroutines switch.")
	}
	if q := s.counted[0]; c.callerless[q] > c.total[q]/100 {
		f.add(rule.CallersDropped, rule.Note, "%.0f%% of %s is spread thinly over very many call chains. It has its lines, but [truncated] for callers.",
			100*float64(c.callerless[q])/float64(c.total[q]), s.plan.Events[0].Name)
	}
	f.addFor(c.stopped, rule.UnknownInstruction, "%s got SIGILL at an instruction that valgrind does not know, such as AVX-512 or SVE. Build it without -march=native.")
	f.addFor(c.unseenFork, rule.UnseenFork, "%s forked where valgrind could not see it coming, so the child's counts held its parent's and are left out. Keep the program's symbol table.")
	f.addFor(c.unseenExec, rule.UnseenExec, "%s called exec where valgrind could not see it coming, so its counts before that are missing. Keep the program's symbol table.")
	f.addFor(c.cachegrindFork, rule.UnseenFork, "%s forked, and under cachegrind a child's counts hold its parent's, so they are left out. Try --simulator callgrind.")
	f.addFor(c.cachegrindExec, rule.UnseenExec, "%s called exec, at which cachegrind drops its counts, so those before that are missing. Try --simulator callgrind.")
	f.addFor(c.setuid, rule.Setuid, "Valgrind runs no setuid program, so %s was refused one, and may have done other work than it would alone.")
	f.addFor(c.changed, rule.ChangedFile, "%s was written during the run, so its names and lines may be wrong. Record again.")
	var running, ended []string
	for _, u := range c.unfinished {
		switch {
		case u.atSignal:
			f = append(f, rule.CountsLost.Finding(rule.Error, "%s was cut short, and its counts end there: %s.", u.name, u.why).About(u.name))
		case u.running():
			running = append(running, fmt.Sprintf("%s (process %d)", u.name, u.pid))
		default:
			ended = append(ended, fmt.Sprintf("%s (%s)", u.name, cmp.Or(u.why, "killed, or ended after the program")))
		}
	}
	f.addFor(ended, rule.CountsLost, "Counts are missing for %s.")
	if len(running) > 0 { // without a subject, since each run has other process ids
		f.add(rule.Survivors, rule.Warning, "Counts are missing for %s, still running. Make the program wait for its children, and remove %s once they have ended.",
			listOf(running), dir)
	}
	return f
}
