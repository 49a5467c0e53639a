package foreign

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// A perfCSV is the dialect of a file from perf stat -x, whose rows are
//
//	[TIME] [PART] COUNT UNIT EVENT [CGROUP] [SPREAD%] RUNTIME SHARE [METRIC METRIC-UNIT]
//
// perf takes any text as the separator and quotes nothing, so a separator may
// also stand inside a thread's name, an event's name or a number.
type perfCSV struct {
	separator string
	// splitsDecimals is set where the separator is the decimal mark too, as with -x, in a German locale.
	splitsDecimals bool
}

// findPerfCSV returns the dialect in which a line is a whole row. The separator
// is the text that stands both before and after the runtime.
func findPerfCSV(line string) (perfCSV, bool) {
	const longestSeparator, longestRow = 8, 2048
	if len(line) > longestRow {
		return perfCSV{}, false
	}
	between := strings.FieldsFunc(line+" ", func(r rune) bool { return r >= '0' && r <= '9' })
	var tried []perfCSV
	for i := 1; i+1 < len(between); i++ {
		separator, mark := between[i], between[i+1]
		dialect := perfCSV{separator, mark == separator}
		if mark != "." && mark != "," || len(separator) > longestSeparator ||
			!strings.HasSuffix(between[i-1], separator) || slices.Contains(tried, dialect) {
			continue
		}
		tried = append(tried, dialect)
		_, whole, _ := dialect.parse(line)
		if whole {
			return dialect, true
		}
	}
	return perfCSV{}, false
}

func (d perfCSV) cut(text string) (string, bool) { return strings.CutPrefix(text, d.separator) }

// cutTime removes the timestamp of -I, or the word that --summary has in its place.
func (d perfCSV) cutTime(line string) (timestamp, rest string) {
	line = strings.TrimLeft(line, " ")
	if rest, ok := strings.CutPrefix(line, "summary"+d.separator); ok {
		return "", rest
	}
	return cutTimestamp(line, d.cut)
}

// parse reads a row. It is whole if it has the runtime and share as perf prints
// them; old versions of perf leave those out, and spreadsheets round them.
func (d perfCSV) parse(line string) (r row, whole, ok bool) {
	quoted := strings.HasPrefix(line, `"`) || strings.Contains(line, d.separator+`"`)
	if !quoted || len(d.separator) > 1 || d.separator == " " {
		return d.parseUnquoted(line)
	}
	// A spreadsheet has quoted the cells. They are joined by a NUL, which no text holds.
	cells := separator(d.separator[0]).split(line)
	r, whole, ok = perfCSV{separator: "\x00"}.parseUnquoted(strings.Join(cells, "\x00"))
	r.name = strings.ReplaceAll(r.name, "\x00", d.separator)
	return r, whole, ok
}

func (d perfCSV) parseUnquoted(line string) (r row, whole, ok bool) {
	timestamp, line := d.cutTime(line)
	for _, whole := range []bool{true, false} {
		for part, rest := range partsOf(line, d.cut) {
			if r, ok := d.parseCount(rest, whole); ok {
				r.batch, r.part = timestamp, part
				return r, whole, true
			}
		}
	}
	return row{}, false, false
}

// parseCount reads a row from its count on.
func (d perfCSV) parseCount(text string, whole bool) (r row, ok bool) {
	value, rest := d.cutNumber(text)
	unit, afterUnit, hasUnit := strings.Cut(rest, d.separator)
	unit = strings.TrimSpace(unit)
	if !isCountLike(value) || isNumber(unit) || strings.HasPrefix(unit, "<") {
		return r, false
	}
	r.values = []string{value}
	if !whole {
		if hasUnit && (unit == "" || isUnit(unit)) {
			r.unit, rest = unit, afterUnit
		} else {
			// Without a column for the unit, only a large count shows that what follows is the runtime and share.
			_, afterEvent := d.cutEvent(rest)
			timed := isLarge(value) && d.parseTimes(&row{}, d.separator+afterEvent)
			r.crowded = !timed && holdsCount(words(strings.ReplaceAll(afterEvent, d.separator, "  ")))
		}
		return r, d.parseShortEnd(&r, rest)
	}
	r.unit = unit
	for end := range min(len(afterUnit), 2*maxName) {
		if d.parseTimes(&r, afterUnit[end:]) {
			r.name, r.cgroup = d.cutEvent(afterUnit[:end])
			name, _, _ := strings.Cut(r.name, " [")
			return r, isPerfEvent(name)
		}
	}
	return r, false
}

// cutNumber cuts off the first cell, with its decimals if the separator parts them from it.
func (d perfCSV) cutNumber(text string) (number, rest string) {
	for _, absent := range []string{"<not counted>", "<not supported>"} {
		if rest, ok := strings.CutPrefix(text, absent+d.separator); ok {
			return absent, rest
		}
	}
	number, rest, _ = strings.Cut(text, d.separator)
	next, afterNext, _ := strings.Cut(rest, d.separator)
	decimals := strings.TrimSuffix(next, "%")
	if d.splitsDecimals && isDigits(number) && isDigits(decimals) && (len(decimals) == 2 || len(decimals) == 6) {
		return number + d.separator + next, afterNext
	}
	return strings.TrimSpace(number), rest
}

// parseTimes reads the cells [SPREAD%] RUNTIME SHARE, from the separator before them.
func (d perfCSV) parseTimes(r *row, text string) bool {
	text, ok := d.cut(text)
	if !ok {
		return false
	}
	spread, rest := d.cutNumber(text)
	if strings.HasSuffix(spread, "%") {
		text = rest
	} else {
		spread = ""
	}
	runtime, rest, _ := strings.Cut(text, d.separator)
	share, _ := d.cutNumber(rest)
	mark := len(leadingDigits(share))
	if !isDigits(runtime) || mark == 0 || mark > 3 || len(share) != mark+3 || !isNumber(share) || share[mark] > '.' {
		return false
	}
	r.spread, r.share = spread, share
	return true
}

// parseShortEnd reads a row that is not whole, from its event on.
func (d perfCSV) parseShortEnd(r *row, text string) bool {
	var rest string
	r.name, rest = d.cutEvent(text)
	cells := strings.Split(rest, d.separator)
	if isName(cells[0]) || strings.HasPrefix(cells[0], "/") {
		r.cgroup, cells = cells[0], cells[1:]
	}
	if len(cells) > 0 && strings.HasSuffix(cells[0], "%") {
		r.spread, cells = cells[0], cells[1:]
	}
	if len(cells) > 1 {
		r.share = cells[1]
	}
	name, _, _ := strings.Cut(r.name, " [")
	return isSurelyEvent(name) || isName(name) && isValue(r.values[0]) && r.cgroup == ""
}

// cutEvent cuts off an event's name, which may hold separators between its slashes.
func (d perfCSV) cutEvent(text string) (name, rest string) {
	if first, size := utf8.DecodeRuneInString(d.separator); size == len(d.separator) && isInNames(first) {
		return text, "" // so a cgroup cannot be told from the name, and stays a part of it
	}
	for end := range min(len(text), 2*maxName) {
		rest, ok := d.cut(text[end:])
		if !ok || strings.HasPrefix(rest, "[") {
			continue
		}
		if strings.Count(text[:end], "/") != 1 || eventname.IsWatchpoint(text) || !strings.Contains(rest, "/") {
			return strings.TrimSpace(text[:end]), rest
		}
	}
	return strings.TrimSpace(text), ""
}

func isInNames(r rune) bool { return isName(string(r)) || strings.ContainsRune("/:.-=", r) }

// read reads a line of a file that has whole rows. Some lines may be the program's own output.
func (d perfCSV) read(s *sheet, line string) {
	r, whole, ok := d.parse(line)
	switch {
	case whole, ok && !r.crowded && isTypicalEvent(r.name) && d.separator != " ":
		s.addPerf(r)
	case s.perfFileHeader(line), d.isMetricLine(line), perfRawCount().MatchString(line):
	case strings.HasSuffix(line, " event is not supported by the kernel."): // a warning of -v; the row follows
	case d.isDamagedRow(line):
		s.leaveOut(line)
	}
}

// isMetricLine reports whether a line has a metric and no count, as perf prints for an event's second metric.
func (d perfCSV) isMetricLine(line string) bool {
	empty := strings.Repeat(d.separator, 3)
	if strings.HasPrefix(line, empty) && d.separator != " " {
		return true
	}
	timestamp, rest := d.cutTime(line)
	if timestamp == "" && d.separator == " " && strings.HasPrefix(line, empty) {
		return true
	}
	for _, rest := range partsOf(rest, d.cut) {
		if strings.HasPrefix(rest, empty) || d.parseTimes(&row{}, rest) {
			return true
		}
	}
	return false
}

// isDamagedRow reports whether a line that is no row has some part of one.
func (d perfCSV) isDamagedRow(line string) bool {
	timestamp, rest := d.cutTime(line)
	cells := words(strings.ReplaceAll(line, d.separator, "  "))
	if timestamp != "" || strings.Contains(line, "<not ") || startsLikeRow(cells) {
		return true
	}
	for part, rest := range partsOf(rest, d.cut) {
		value, rest := d.cutNumber(rest)
		unit, _, hasUnit := strings.Cut(rest, d.separator)
		if isCountLike(value) && (part != "" || hasUnit && (unit == "" || isUnit(unit))) {
			return true
		}
	}
	for i := range min(len(line), 2*maxName) {
		if d.parseTimes(&row{}, line[i:]) && strings.ContainsFunc(line[:i], unicode.IsLetter) {
			return true
		}
	}
	return false
}

// perfShortRow reads a row of perf stat -x in a file that has no whole one.
func (s *sheet) perfShortRow(line string, cells []string) bool {
	r, _, ok := perfCSV{separator: string(s.sep)}.parse(strings.Trim(line, "| "))
	switch {
	case ok && r.crowded:
		s.reject(r.name, twoCounts(r.name))
	case ok:
		_, r.remark, _ = strings.Cut(line, r.name+string(s.sep))
		s.addPerf(r)
	case s.sep == ',' && len(cells) > 2 && isDigits(cells[0]) && isDigits(cells[1]) && slices.ContainsFunc(cells, isSurelyEvent):
		s.fail("commas stand both between the columns and inside a number; run perf stat with -x';' or with LC_ALL=C")
	default:
		return false
	}
	return true
}
