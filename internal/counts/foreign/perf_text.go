package foreign

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hwprof/hwprof/internal/counts"
)

var (
	perfIntervalHeader = pattern(`^#\s+time\s.*\bcounts\s+(unit\s+)?events$`)
	perfRuns           = pattern(`\((\d+) runs\)`)
	perfSeconds        = pattern(`^([\d.,]+)\s+(?:\+-\s+[\d.,]+\s+)?seconds\s+(time elapsed|user|sys)`)
	perfSpread         = pattern(`\(\s*\+-\s*([\d.,]+)\s*%\s*\)`)
	perfShare          = pattern(`[(\[](?:scaled from)?\s*([\d.,]+)\s*%\s*[)\]]$`)
	// Without -e, perf prints these groups of metrics, and not the counts behind them.
	perfMetricGroup = pattern(`^(TopdownL\d|Default\d*)\b`)
	// perfRunTime is a line of --table.
	perfRunTime = pattern(`^[\d.,]+\s+\([-+][\d.,]+\)\s+#+$`)
)

func isPerfTitle(line string) bool {
	return strings.Contains(strings.ToLower(line), "performance counter stats for")
}

func cutBlanks(text string) (rest string, ok bool) {
	rest = strings.TrimLeftFunc(text, unicode.IsSpace)
	return rest, len(rest) < len(text)
}

// perfText reads a line of a file that has perf's title or the heading of -I.
// The counts stand between the title and the elapsed time, or after a
// timestamp. Other lines are the program's own output.
func (s *sheet) perfText(line string) {
	line = strings.TrimSpace(line)
	timestamp, _ := cutTimestamp(line, cutBlanks)
	switch {
	case s.perfRemark(line):
	case isPerfTitle(line):
		s.perfTitle(line)
	case s.inResult || timestamp != "":
		if !s.perfTextRow(line) && !s.perfMetricLine(line) && strings.ContainsAny(line, "0123456789<") {
			s.leaveOut(line)
		}
	default:
		r, ok := parsePerfText(line)
		// The single space of "12 files.done" is not perf's, and neither is "3  retries".
		aligned := ok && (r.unit != "" || strings.Contains(line, r.values[0]+"  "))
		switch {
		case aligned && s.timed && (s.byName[r.name] != nil || isSurelyEvent(r.name)):
			s.addPerf(r) // some versions print no title above the totals of --summary
		case aligned && isSurelyEvent(r.name), ok && isTypicalEvent(r.name):
			s.leaveOut(line)
		default:
			s.perfMetricLine(line)
		}
	}
}

func (s *sheet) perfTitle(line string) {
	if s.titled && s.rows > 0 {
		s.fail("a second result of perf stat starts here; check one at a time")
	}
	lower := strings.ToLower(line)
	s.titled, s.inResult = true, true
	s.wholeCPUs = strings.Contains(lower, "for 'system wide'") || strings.Contains(lower, "for 'cpu(s) ")
	m := perfRuns().FindStringSubmatch(lower)
	if m != nil {
		s.runs, _ = strconv.Atoi(m[1])
	}
}

// perfRemark reads the lines around perf's counts.
func (s *sheet) perfRemark(line string) bool {
	if s.perfFileHeader(line) || strings.HasSuffix(line, "#") && perfRunTime().MatchString(line) {
		return true
	}
	lower := strings.ToLower(line)
	if !strings.Contains(lower, "seconds") {
		return false
	}
	m := perfSeconds().FindStringSubmatch(lower)
	if m == nil {
		return false
	}
	s.marks.learn(m[1])
	seconds, _ := fractional(m[1])
	if m[2] == "time elapsed" {
		s.elapsed, s.inResult = seconds, false
	} else {
		s.userAndSystemTime += seconds
	}
	return true
}

// perfMetricLine reads a line that has a metric and no count. An event with
// several metrics has its percentages after the last.
func (s *sheet) perfMetricLine(line string) bool {
	_, line = cutTimestamp(line, cutBlanks)
	for part, rest := range partsOf(line, cutBlanks) {
		if part != "" && !isPaddedPart(line, part) {
			continue
		}
		if perfMetricGroup().MatchString(rest) {
			return true
		}
		// A mail may wrap the percentages onto a line of their own.
		if !strings.HasPrefix(rest, "#") && (!strings.HasPrefix(rest, "(") || !strings.HasSuffix(rest, ")")) {
			continue
		}
		if s.origin == counts.PerfStat && s.lastEnd == s.previousLine {
			s.lastEnd = s.line
			s.last.percentages(rest)
		}
		return true
	}
	return false
}

func (s *sheet) perfTextRow(line string) bool {
	r, ok := parsePerfText(line)
	if s.sep == 0 && r.cgroup != "" { // which may have any name, such as M
		r.remark = ""
	}
	switch {
	case !ok:
	// Under perf's title, a number that stands apart after the event is the name of a cgroup.
	case !r.crowded, r.batch != "", s.sep == 0 && r.cgroup != "" && strings.Contains(line, "  "+r.cgroup):
		s.addPerf(r)
	case isSurelyEvent(r.name):
		s.reject(r.name, twoCounts(r.name))
	default:
		return false
	}
	return ok
}

func twoCounts(name string) string {
	return name + " has a number on each side, and either could be its count; remove the numbers of the rows, or add a header"
}

// parsePerfText reads [TIME] [PART] COUNT [UNIT] EVENT [CGROUP] [# METRIC] [(+- SPREAD%)] [(SHARE%)].
func parsePerfText(line string) (row, bool) {
	timestamp, line := cutTimestamp(line, cutBlanks)
	for part, rest := range partsOf(line, cutBlanks) {
		if r, ok := parsePerfCount(rest); ok {
			r.batch, r.part = timestamp, part
			return r, true
		}
		if isPaddedPart(line, part) { // else the thread "7 cs" would pass for a count
			break
		}
	}
	return row{}, false
}

// isPaddedPart reports whether a line surely starts with part, and not with a
// row whose event or cgroup ends like a thread, as user-1000 does. perf puts
// several spaces before an event and after a part, and a thread's name has 15 bytes.
func isPaddedPart(line, part string) bool {
	name := strings.TrimRight(part, "0123456789")
	fits := len(name) <= 16 && !strings.Contains(name, "  ") || aggregateID().MatchString(part)
	return part != "" && fits && strings.HasPrefix(line[len(part):], "  ")
}

// parsePerfCount reads a row of perf's text from its count on.
func parsePerfCount(text string) (r row, ok bool) {
	beforeMetric, _, _ := strings.Cut(text, "#")
	cells := words(beforeMetric)
	if len(cells) < 2 || !isCountLike(cells[0]) {
		return r, false
	}
	value, rest := cells[0], cells[1:]
	// One space parts a count from its unit, and two or more from an event without one.
	_, afterValue, _ := strings.Cut(text, value)
	padded := strings.HasPrefix(afterValue, "  ") || strings.HasPrefix(afterValue, "\t")
	if len(rest) > 1 && isPerfEvent(rest[1]) {
		if isUnit(rest[0]) || !padded && couldBeUnit(rest[0]) && isSurelyEvent(rest[1]) {
			r.unit, rest = rest[0], rest[1:]
		}
	}
	r.name, r.values, rest = rest[0], []string{value}, rest[1:]
	sure := isSurelyEvent(strings.TrimLeft(r.name, "0123456789"))
	if !isPerfEvent(r.name) || perfMetricGroup().MatchString(r.name) || !sure && !isValue(value) {
		return r, false
	}
	if !sure && !padded && len(rest) > 0 && isName(rest[0]) { // "3 runs of the solver"
		return r, false
	}
	for i := 1; i < len(rest); i++ {
		if isValue(rest[i-1]) && isSurelyEvent(rest[i]) { // two rows on one line
			return r, false
		}
	}
	r.percentages(text)
	r.afterPerfEvent(rest)
	r.remark = strings.Join(rest, " ")
	// A paste may have lost the # before a metric, as in "4,000,000 cycles 3.2 GHz".
	metric := isLarge(value) && len(rest) > 1 && isNumber(rest[0]) && !isDigits(rest[0]) && !isLarge(rest[0]) && !isUnit(rest[1]) && !holdsCount(rest[1:])
	r.crowded = holdsCount(rest) && !metric || !sure && slices.ContainsFunc(rest, isTypicalEvent)
	return r, true
}

// holdsCount reports whether cells have a count, which a percentage is not.
func holdsCount(cells []string) bool {
	for i, cell := range cells {
		isPercentage := strings.Contains(cell, "%") || i+1 < len(cells) && strings.HasPrefix(cells[i+1], "%")
		if !isPercentage && isCountLike(strings.TrimLeft(cell, "([~=:*`")) {
			return true
		}
	}
	return false
}

// couldBeUnit reports whether a word is no count and no event. A PMU's event has two slashes, and MB/s one.
func couldBeUnit(word string) bool {
	isRate := strings.Count(word, "/") == 1 && !strings.Contains(word, ":")
	return !isValue(word) && (isRate || !isSurelyEvent(word))
}

// afterPerfEvent reads the words between an event's name and its metric.
func (r *row) afterPerfEvent(cells []string) {
	if len(cells) > 0 && cells[0] == "(msec)" {
		r.unit, cells = "msec", cells[1:]
	}
	if len(cells) > 0 && cells[0][0] == '[' && isName(strings.Trim(cells[0], "[]")) {
		r.name, cells = r.name+" "+cells[0], cells[1:]
	}
	end := slices.IndexFunc(cells, func(cell string) bool { return cell[0] == '(' || cell[0] == '[' })
	if end >= 0 {
		cells = cells[:end]
	}
	joined := strings.Join(cells, "")
	switch {
	case strings.HasSuffix(joined, "%"):
		r.share = joined
	case len(cells) == 1:
		r.cgroup = joined
	}
}

func (r *row) percentages(line string) {
	if !strings.Contains(line, "%") {
		return
	}
	spread := perfSpread().FindStringSubmatch(line)
	if spread != nil {
		r.spread = spread[1]
	}
	share := perfShare().FindStringSubmatch(line)
	if share != nil {
		r.share = share[1]
	}
}
