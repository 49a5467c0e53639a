package foreign

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// This file keeps "3.4 billion" from being read as 3. No list has every word for
// a multiple, so any word that is not known as a unit is taken for one.

var (
	genericEvent = pattern(`^` + genericNames + `(:\S*)?$`)
	// scaledHeading is such as "Count (millions)" or "value in 1000s".
	scaledHeading = pattern(`(?i)\b(counts?|value|sum|total)[ _]*([(\[/*×]|in[ _]|x ?1)[^|;,\t]*`)
)

// wordsForOne may follow a count and leave it as it is.
var wordsForOne = strings.Fields(`count counts event events times total exact scaled estimated approx
	cycles instructions branches faults hits misses loads stores references`)

func meansOne(word string) bool {
	return slices.Contains(wordsForOne, strings.ToLower(strings.Trim(word, "()[].")))
}

// scaleProblem says why a row's number may not be its count, or returns "".
func (s *sheet) scaleProblem(r row) string {
	unit, _ := unitOf(r.unit)
	switch {
	case s.origin == counts.StatOutput || s.origin == counts.Likwid || r.times != 0:
	case unit == "":
		// The means of perf stat -r may have decimals in JSON, which has no title.
		i := slices.IndexFunc(r.values, mayBeMultiple)
		if i >= 0 && (s.sep != 0 || s.titled) && !s.mayHaveOwnScale(r.name) {
			return fmt.Sprintf("the count of %s is %s, which is no whole number; write all its digits, or give its unit", r.name, r.values[i])
		}
	case unit != counts.Nanoseconds && !isUnit(unit) && slices.ContainsFunc(r.values, isNumber):
		if s.origin != counts.PerfStat || !s.mayHaveOwnScale(r.name) {
			return unknownUnit(r.name, r.unit)
		}
	}
	return ""
}

func unknownUnit(name, word string) string {
	return fmt.Sprintf("the count of %s has the suffix %.40s, which is no known unit; write all its digits, and # before a remark", name, word)
}

// mayHaveOwnScale reports whether a driver or a vendor's table may have given an event any unit and
// scale. Where no tool's mark shows who wrote the file, only a PMU outside the cores is trusted with that.
func (s *sheet) mayHaveOwnScale(name string) bool {
	if s.sep == 0 {
		return !genericEvent().MatchString(name)
	}
	pmu := eventname.Parse(name).PMU
	return pmu != "" && !eventname.IsCorePMU(pmu)
}

// mayBeMultiple reports whether a number is such as 3.4. A large one with a fraction is the mean of several runs.
func mayBeMultiple(cell string) bool {
	if !strings.ContainsAny(cell, ".,eE") {
		return false
	}
	n, _ := parseNumeral(cell)
	return n.doubtful == 0 && n.value < 1000 && n.value != math.Trunc(n.value)
}

// refuseScaledHeader stops at a header whose counts are in multiples of something. It would pass for a title.
func (s *sheet) refuseScaledHeader(line string, cells []string) {
	if !slices.ContainsFunc(cells, func(cell string) bool { return roleOf(cell) == nameRole }) {
		return
	}
	if heading := scaledHeading().FindString(line); heading != "" {
		s.fail("the heading %.40q may scale its counts; write all their digits under the heading count", strings.TrimSpace(heading))
	}
}
