package foreign

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// This file keeps "12 million" from being read as 12.

var (
	multipleSign = pattern(`(?i:` +
		`thousand|(m|b|tr)illi(on|ard|ón)|milhõ|mil[ij](oe?n|ard)|tausend|тыс|млн|млрд|миллион|миллиард|[千万萬億亿]` +
		`|(^|\PL)(mil|mill|mille|miles|milliers?|millones|mio|mln|mn|mrd|mld|bn|bln|tsd|thous?|lakhs?|crores?|kilo|mega|giga)($|\PL)` +
		`|(^|[^\pL\d])[x×*/] ?1([, ]?000|e\+?\d)|10(\^|\*\*)\d|10[³⁶⁹]|(^|[(\[]|\bin )1(e\+?\d+|(,?000)+)($|[)\]])` +
		`|000'?s\b|['’]000($|\))|\b(units|multiples) of 1)` +
		// One letter is a unit only where it opens or ends a cell, or fills its brackets.
		`|(^|[,;|\t])[kKmMG]($|[ ,;|\t])|[ _][kKMG]( *($|[,;|\t")\]])|  )|[(\[][kKmMGBT][)\]]|\b[kKMG](cycles|events|counts)\b`)
	// quantity is such as the "3 million" of a title, which tells how much work was done.
	quantity = pattern(`(\d) (?i:thousand|million|billion|[kMG]|[x×] ?\d+)\b`)
)

func inMultiples(what string) string {
	return what + " may be in multiples, such as millions; write all the digits, and # before a remark"
}

// isMultiple reports whether a row's unit or remark has a sign of a multiple.
func (r *row) isMultiple() bool {
	remark, _, _ := strings.Cut(r.remark, "#")
	if remark != "" && multipleSign().MatchString(remark) {
		return true
	}
	// A driver may give its event a unit of one letter, as i915 does with M for MHz.
	if r.unit == "" || isUnit(r.unit) || len(r.unit) == 1 && isOutsideCores(r.name) {
		return false
	}
	return multipleSign().MatchString("(" + r.unit + ")")
}

func isOutsideCores(name string) bool {
	pmu := eventname.Parse(name).PMU
	return pmu != "" && !eventname.IsCorePMU(pmu)
}

// noteTitle keeps a line that is no row. Only the last few count: those further from a row are a program's output.
func (s *sheet) noteTitle(line string) {
	const near = 20
	s.titles = append(s.titles[max(0, len(s.titles)-near+1):], unusedLine{s.line, line})
}

// checkTitles refuses a table with a heading or a note such as "Count (millions)".
func (s *sheet) checkTitles() {
	for _, title := range s.titles {
		byHand := s.origin != counts.VTune && s.origin != counts.Likwid
		if byHand && s.err == nil && multipleSign().MatchString(quantity().ReplaceAllString(title.text, "$1 ")) {
			s.err = fmt.Errorf("%s: %s", title, inMultiples("the counts"))
		}
	}
	s.titles = nil
}

// large is the least count that shows a table to be in single events.
const large = 1000

// noteFraction remembers the first count such as 3.4, which is a mean of runs or has lost its "billion".
func (s *sheet) noteFraction(r row) {
	// A tool's own output is never scaled, and a driver may scale its events to any unit.
	if s.fraction != nil || s.sep == 0 || s.origin == counts.Likwid || r.times != 0 || r.unit != "" {
		return
	}
	for _, cell := range r.values {
		n, _ := parseNumeral(cell)
		if n.doubtful == 0 && n.value < large && n.value != math.Trunc(n.value) && isTypicalEvent(r.name) && !isOutsideCores(r.name) {
			s.fraction = fmt.Errorf("line %d: the count of %s is %s, which is no whole number; write all its digits, or give its unit", s.line, r.name, cell)
		}
	}
}

// isLarge reports whether a cell is too large for the number of a row.
func isLarge(cell string) bool {
	n, _ := parseNumeral(cell)
	return n.value >= large
}

func hasLargeCount(t *counts.Table) bool {
	return slices.ContainsFunc(t.Counts, func(c counts.Count) bool { return c.Unit == "" && c.Value >= large })
}
