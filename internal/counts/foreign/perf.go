package foreign

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/counts"
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	perfRuns    = pattern(`\((\d+) runs\)`)
	perfSeconds = pattern(`^([\d.,]+)\s+(?:\+-\s+[\d.,]+\s+)?seconds\s+(time elapsed|user|sys)`)
	perfSpread  = pattern(`\(\s*\+-\s*([\d.,]+)\s*%\s*\)`)
	jsonComma   = pattern(`(" : \d+),(\d)`)
	perfShare   = pattern(`[(\[]\s*([\d.,]+)\s*%\s*[)\]]$`)
	// A CPU, a socket, die, cluster, cache or core, a node, or a thread.
	perfPlace = pattern(`(?i)^(CPU\d+|S\d+(-[A-Z]+\d+)*|N\d+|.+-\d+|summary)$`)
)

// perfRemark reads the lines of perf's text that hold no count.
func (s *sheet) perfRemark(line string) bool {
	lower := strings.ToLower(line)
	switch {
	case strings.Contains(lower, "performance counter stats for"):
		if s.rows >= decisive && !s.timed { // the program's own output settled the separator
			s.sep = blanks
		}
		if s.titled && s.rows > 0 {
			s.fail("a second result of perf stat starts here; check one at a time")
		} else if !s.timed {
			s.restart()
		}
		s.titled, s.origin, s.header = true, counts.PerfStat, nil
		s.wholeCPUs = strings.Contains(lower, "for 'system wide'") || strings.Contains(lower, "for 'cpu(s) ")
		if m := perfRuns().FindStringSubmatch(lower); m != nil {
			s.runs, _ = strconv.Atoi(m[1])
		}
	case strings.Contains(lower, "seconds") && perfSeconds().MatchString(lower):
		m := perfSeconds().FindStringSubmatch(lower)
		s.marks.learn(m[1])
		if seconds, _ := fractional(m[1]); m[2] == "time elapsed" {
			s.elapsed = seconds
		} else {
			s.userAndSystemTime += seconds
		}
	case line[0] == '#' && s.rows > 0 && s.origin == counts.PerfStat && s.lastEnd == s.line-1:
		// An event with two metrics has its percentages after the second.
		s.lastEnd = s.line
		s.last.percentages(line)
	default:
		return false
	}
	return true
}

func (r *row) percentages(line string) {
	if !strings.Contains(line, "%") {
		return
	}
	if m := perfSpread().FindStringSubmatch(line); m != nil {
		r.spread = m[1]
	}
	if m := perfShare().FindStringSubmatch(line); m != nil {
		r.share = m[1]
	}
}

// perfRow reads [time] [place [CPUs]] count [unit] event, and what follows it.
func (s *sheet) perfRow(line string, cells []string) bool {
	var r row
	if s.sep == ',' {
		cells = joinDecimals(cells)
	}
	if len(cells) > 2 && isTimestamp(cells[0]) {
		r.timed, r.batch = true, cells[0]
		seconds, _ := fractional(cells[0])
		s.marks.learn(cells[0])
		s.elapsed, cells = max(s.elapsed, seconds), cells[1:]
	}
	if len(cells) > 2 && !isValue(cells[0]) && isValue(cells[1]) && perfPlace().MatchString(cells[0]) {
		r.part, cells = cells[0], cells[1:]
		if isDigits(cells[0]) && cells[1] != "" && isValue(cells[1]) {
			cells = cells[1:]
		}
	}
	if len(cells) < 2 || cells[0] == "" || cells[0] == "-" || isName(cells[0]) {
		return false
	}
	value, rest := cells[0], cells[1:]
	if len(rest) > 1 && isName(rest[1]) && s.startsWithUnit(rest) {
		r.unit, rest = rest[0], rest[1:]
	}
	switch {
	case s.sep == ',' && isDigits(value) && isDigits(rest[0]) && slices.ContainsFunc(rest, isSurelyEvent):
		s.fail("commas stand both between the columns and inside a number; run perf stat with -x';' or with LC_ALL=C")
		return true
	case !isName(rest[0]), !isSurelyEvent(rest[0]) && (!isValue(value) || isProse(rest[1:])):
		return false
	case !isValue(value) && !strings.ContainsAny(value, "0123456789"):
		return false
	}
	// perf does not quote the commas in pmu/term,term/.
	n := 1
	for slashes := strings.Count(rest[0], "/"); s.sep == ',' && slashes == 1 && n < len(rest) && !isValue(rest[n]) && !strings.HasPrefix(rest[0], "mem:"); n++ {
		slashes += strings.Count(rest[n], "/")
	}
	r.name, r.values, rest = strings.Join(rest[:n], ","), []string{value}, rest[n:]
	s.perfTail(&r, line, rest)
	s.origin = counts.PerfStat
	s.add(r)
	return true
}

// joinDecimals mends what -x, prints in a locale with decimal commas, where the
// two decimals of a time, a spread or a share stand in a cell of their own.
func joinDecimals(cells []string) []string {
	const widest = 64 // of perf's rows
	named := false
	for i := 1; i < len(cells) && len(cells) <= widest; i++ {
		decimals, spread := strings.CutSuffix(cells[i], "%")
		if named = named || isSurelyEvent(cells[i-1]) && i > 2; len(decimals) != 2 || !isDigits(decimals) || !isDigits(cells[i-1]) {
			continue
		}
		share := named && isDigits(cells[i-2])
		value := !named && i+2 < len(cells) && isUnit(cells[i+1]) && cells[i+1] != "ns"
		if spread && named || share || value {
			cells = slices.Concat(cells[:i-1], []string{cells[i-1] + "," + cells[i]}, cells[i+1:])
			if i--; share {
				break
			}
		}
	}
	return cells
}

// startsWithUnit also knows a unit by its place, since a PMU may name any.
func (s *sheet) startsWithUnit(cells []string) bool {
	switch {
	case cells[0] == "" || isUnit(cells[0]):
		return true
	case s.sep == blanks:
		return s.titled && !strings.Contains(cells[0], "/") && strings.HasSuffix(cells[1], "/") && !strings.HasPrefix(cells[1], "/")
	}
	return len(cells) > 3 && isSurelyEvent(cells[1]) && isDigits(cells[2]) && !strings.Contains(cells[0], "/")
}

// isProse tells "3 runs of the solver" from a count of an event with a plain name.
func isProse(rest []string) bool { return len(rest) > 0 && isName(rest[0]) }

// perfTail reads what follows the event: [cgroup] [spread] time share with -x,
// and in text a comment and percentages.
func (s *sheet) perfTail(r *row, line string, rest []string) {
	if len(rest) > 0 && rest[0] == "(msec)" {
		r.unit, rest = "msec", rest[1:]
	}
	if len(rest) > 0 && (isName(rest[0]) || strings.HasPrefix(rest[0], "/")) {
		r.part, rest = r.part+" "+rest[0], rest[1:]
	}
	switch {
	case len(rest) == 1 && strings.HasSuffix(rest[0], "%"):
		r.share = rest[0]
	case s.sep == blanks && len(rest) == 2 && rest[1] == "%":
		r.share = rest[0]
	case s.sep == blanks:
		r.percentages(line)
	case len(rest) > 2 && strings.HasSuffix(rest[0], "%"):
		r.spread, r.share = rest[0], rest[2]
	case len(rest) > 1:
		r.share = rest[1]
	}
	s.marks.learn(strings.TrimSuffix(r.share, "%"))
}

// isTimestamp accepts the seconds of -I, which have nine decimals.
func isTimestamp(cell string) bool {
	mark := strings.IndexAny(cell, ".,")
	return mark > 0 && len(cell)-mark == 10 && isDigits(cell[:mark]) && isDigits(cell[mark+1:])
}

func isUnit(cell string) bool {
	return slices.Contains([]string{"msec", "ms", "ns", "us", "s", "joules", "mib", "mb", "kb", "bytes", "c", "mwatts", "watts", "mhz", "rpm"}, strings.ToLower(cell))
}

// clockUnit tells the unit of a clock that perf printed without one: old
// versions give milliseconds with six decimals, and some new ones nanoseconds.
func clockUnit(r row, origin counts.Origin) string {
	name, _, _ := strings.Cut(r.name, ":")
	if name != "task-clock" && name != "cpu-clock" || len(r.values) != 1 {
		return ""
	}
	switch n, _ := parseNumeral(r.values[0]); {
	case n.decimal != 0 && n.value != math.Trunc(n.value):
		return "msec"
	case origin == counts.PerfStat && n.decimal == 0:
		return "ns"
	}
	return ""
}

// A jsonText is a value that one version of perf quotes and another does not.
type jsonText string

func (t *jsonText) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		*t = jsonText(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

func (s *sheet) perfJSON(line string) {
	var fields struct {
		Value                                                        jsonText `json:"counter-value"`
		Share                                                        jsonText `json:"pcnt-running"`
		Event, Unit, Variance, Interval                              jsonText
		CPU, Core, Cache, Cluster, Die, Socket, Node, Thread, Cgroup jsonText
	}
	err := json.Unmarshal([]byte(line), &fields)
	if err != nil { // perf writes decimal commas even here
		err = json.Unmarshal([]byte(jsonComma().ReplaceAllString(line, "$1.$2")), &fields)
	}
	if err != nil {
		if strings.Contains(line, "counter-value") || s.origin == counts.PerfStat {
			s.fail("it is not the JSON that perf stat -j writes (%v); run that again, with -o FILE", err)
		}
		return
	}
	if fields.Event == "" { // a further metric of the event before
		return
	}
	s.origin = counts.PerfStat
	if seconds, ok := fractional(string(fields.Interval)); ok {
		s.elapsed = max(s.elapsed, seconds)
	}
	s.add(row{
		name: string(fields.Event), unit: string(fields.Unit), values: []string{string(fields.Value)},
		batch: string(fields.Interval), part: string(fields.CPU + fields.Core + fields.Cache + fields.Cluster + fields.Die + fields.Socket + fields.Node + fields.Thread + fields.Cgroup),
		timed: fields.Interval != "", share: string(fields.Share), spread: string(fields.Variance),
	})
}
