package foreign

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// This file has what perf stat's three formats share. They are written by tools/perf/util/stat-display.c.

var (
	// An aggregate is a socket, die, cluster, cache, core or node.
	aggregateID = pattern(`^(S\d+(-[A-Z]+\d+)*|N\d+)`)
	// perfRawCount is what -v prints ahead of an event's row: its count and two times, perhaps for one CPU.
	perfRawCount = pattern(`^\S+:( -?\d+:)?( \d+){3}$`)
	// The boxes of an uncore PMU are numbered, as in uncore_imc_0.
	boxNumber = pattern(`(_\d+)+$`)
)

// A cutSeparator removes the separator that text starts with, or reports that there is none.
type cutSeparator func(text string) (rest string, ok bool)

// cutTimestamp removes the seconds that -I puts first. They have nine decimals.
func cutTimestamp(line string, cut cutSeparator) (timestamp, rest string) {
	whole := leadingDigits(line)
	mark := len(whole)
	if whole == "" || !strings.HasPrefix(line[mark:], ".") && !strings.HasPrefix(line[mark:], ",") {
		return "", line
	}
	end := mark + 1 + len(leadingDigits(line[mark+1:]))
	rest, ok := cut(line[end:])
	if !ok || end-mark != 10 {
		return "", line
	}
	return line[:end], rest
}

// partsOf yields each way to read the start of a row as the thread, CPU or
// aggregate that it covers, with the rest of the row. The last way is "none".
// A thread's name may hold anything, so only the rest can show which way is right.
func partsOf(line string, cut cutSeparator) iter.Seq2[string, string] {
	return func(yield func(part, rest string) bool) {
		try := func(end int) bool {
			rest, ok := cut(line[end:])
			return !ok || yield(line[:end], rest)
		}
		const longestThreadName = 64
		for i := min(len(line)-1, longestThreadName); i >= 0; i-- {
			if line[i] != '-' {
				continue
			}
			tid := leadingDigits(line[i+1:])
			if tid != "" && !try(i+1+len(tid)) {
				return
			}
		}
		if number, ok := strings.CutPrefix(line, "CPU"); ok && !try(len("CPU")+len(leadingDigits(number))) {
			return
		}
		if strings.HasPrefix(line, "S") || strings.HasPrefix(line, "N") {
			id := aggregateID().FindString(line)
			rest, _ := cut(line[len(id):])
			// The number of its CPUs follows, except for a core of an event with the term percore.
			cpus := leadingDigits(rest)
			if id != "" && cpus != "" {
				if !try(len(line)-len(rest)+len(cpus)) || strings.Contains(id, "-C") && !try(len(id)) {
					return
				}
			} else if id != "" && !try(len(id)) {
				return
			}
		}
		yield("", line)
	}
}

// isPerfEvent reports whether a word could be an event's name, which in perf may start with a digit.
func isPerfEvent(word string) bool {
	return isName(strings.TrimLeft(word, "0123456789")) && !isNumber(word)
}

// isCountLike reports whether a word is a count, or one that was damaged.
func isCountLike(word string) bool {
	return leadingDigits(strings.TrimLeft(word, "+-")) != "" || word != "" && word != "-" && isAbsent(word)
}

// addPerf adds a row of perf stat. Its name may end in the PMU that --no-merge and -A put in brackets.
func (s *sheet) addPerf(r row) {
	if name, pmu, ok := strings.Cut(r.name, " ["); ok && eventname.Parse(r.name).CoreType() == "" {
		r.name, r.box = name, strings.TrimSuffix(pmu, "]")
	} else if pmu, terms, ok := strings.Cut(r.name, "/"); ok && !eventname.IsCorePMU(pmu) {
		r.name, r.box = boxNumber().ReplaceAllString(pmu, "")+"/"+terms, r.name
	}
	if r.batch != "" {
		r.timed = true
		s.marks.learn(r.batch)
		s.reachInterval(r.batch)
	}
	s.marks.learn(strings.TrimSuffix(r.share, "%"))
	s.origin, r.run = counts.PerfStat, s.appended
	s.add(r)
}

// reachInterval moves on to the interval that ends at a timestamp. An earlier one belongs to another run.
func (s *sheet) reachInterval(timestamp string) {
	seconds, _ := fractional(timestamp)
	if seconds < s.intervalEnd {
		s.startRun()
	}
	s.intervalEnd, s.elapsed = seconds, max(s.elapsed, seconds)
}

// startRun notes that --append, or the shell's >>, has added another run.
func (s *sheet) startRun() {
	if s.rows > 0 && s.last.run == s.appended {
		s.appended, s.intervalEnd = s.appended+1, 0
	}
}

// perfFileHeader reads the line that perf stat -o puts before each run.
func (s *sheet) perfFileHeader(line string) bool {
	if !strings.HasPrefix(line, "# started on ") {
		return false
	}
	s.startRun()
	return true
}

func isUnit(cell string) bool {
	return slices.Contains(knownUnits, strings.ToLower(cell))
}

var knownUnits = strings.Fields("msec ms ns us s joules kib mib gib kb mb gb bytes c 'c mwatts watts mhz rpm")

// clockUnit tells the unit of a clock that perf printed without one: old
// versions give milliseconds with six decimals, and some new ones nanoseconds.
func clockUnit(r row, origin counts.Origin) string {
	if !strings.Contains(r.name, "-clock") || len(r.values) != 1 {
		return ""
	}
	name := eventname.Parse(r.name).Base()
	n, _ := parseNumeral(r.values[0])
	switch {
	case name != "task-clock" && name != "cpu-clock":
	case n.decimal != 0 && n.value != math.Trunc(n.value):
		return "msec"
	case origin == counts.PerfStat && n.decimal == 0:
		return "ns"
	}
	return ""
}
