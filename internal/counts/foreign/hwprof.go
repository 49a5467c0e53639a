package foreign

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// This file reads what hwprof stat and hwprof check print. The lines of -I and
// --per-cpu are parts of the totals in the table, and are not needed.

var (
	ourTitle   = pattern(`Counts (of|from) `)
	ourHeading = pattern(`^\s*event\s+count(\s|$)`)
	ourRuns    = pattern(`, mean of (\d+) runs(, in \d+ passes)?(: [^:]*)?$`)
	ourPasses  = pattern(`, in (\d+) passes(: [^:]*)?$`)
	ourTime    = pattern(`([\d.,]+) (ms|s)(?: ± [\d.]+%)? (?:of )?(elapsed|CPU time)`)
	// ourRow has the cells of the table in their order; all but the first two may be empty.
	ourRow = pattern(`^(?P<name>.+?)\s+(?:not measured|fewer than [\d,]+|(?P<least>at least )?(?P<count>\d[\d.,]*)(?: (?P<unit>[^\s\d±]\S*))??)` +
		`(?:\s+± (?P<spread>[\d.]+)%)?(?:\s+(?P<share>[\d.]+)%)?` +
		`(?:\s+(?P<samples>[\d,]+)(?:\s+(?P<sav>[\d,]+))?\s+[\d.]+(?:\s+(?:[\d,]+ to [\d,]+|± [\d.]+%))?)?` +
		`(?:\s+(?P<levels>user\+kernel|user|kernel))?(?:\s{2,}(?P<event>[\pL_]\S*(?: \+ \S+)*))?$`)
)

// ourText reads a line of hwprof's text: the title, a heading, and rows up to an empty line.
func (s *sheet) ourText(line string) {
	line = strings.TrimSpace(line)
	switch {
	case s.inResult && (s.line == s.previousLine+1 || startsLikeRow(words(line)) && s.rows == 0):
		s.ourTextRow(line)
	case ourHeading().MatchString(line):
		if s.rows > 0 {
			s.fail("a second result of hwprof starts here; check one at a time")
		}
		s.inResult = true
	case s.rows == 0 && ourTitle().MatchString(line):
		s.ourTextTitle(line)
	default:
		s.inResult = false
		// The metrics below the table look much the same, but their names are not in lower case.
		name, _, _ := strings.Cut(line, " ")
		if s.rows > 0 && name == strings.ToLower(name) && !strings.Contains(name, "_") && startsLikeRow(words(line)) {
			s.leaveOut(line)
		}
	}
}

func (s *sheet) ourTextTitle(line string) {
	m := ourRuns().FindStringSubmatch(line)
	if m != nil {
		s.runs, _ = strconv.Atoi(m[1])
	}
	m = ourPasses().FindStringSubmatch(line)
	if m != nil {
		s.passes, _ = strconv.Atoi(m[1])
	}
	times := line[strings.LastIndex(line, ":")+1:]
	for _, m := range ourTime().FindAllStringSubmatch(times, 2) {
		s.setTime(strings.ToLower(m[3]), m[1], m[2])
	}
	s.wholeCPUs = strings.HasSuffix(times, "idle time included")
}

func (s *sheet) ourTextRow(line string) {
	m := ourRow().FindStringSubmatch(line)
	if m == nil {
		s.leaveOut(line)
		return
	}
	cell := func(name string) string { return m[ourRow().SubexpIndex(name)] }
	r := row{
		name: cell("name"), values: []string{cell("count")}, unit: cell("unit"), spread: cell("spread"), share: cell("share"),
		samples: cell("samples"), sav: cell("sav"),
		known: known{event: cell("event"), lowerBound: cell("least") != ""},
	}
	if strings.Contains(line, " fewer than ") {
		r.values[0] = "0"
	}
	levels := cell("levels")
	if levels == "user" || levels == "kernel" {
		r.known.levels = levels[:1]
	}
	s.marks.commaGroups = true
	s.add(r)
}

// readOurJSON reads the JSON that content starts with, on the given line.
func readOurJSON(content string, line int) (*counts.Table, error) {
	var printed struct {
		Events []struct {
			Name, Event, Unit, Scope string
			Count                    *float64
			LowerBound               bool    `json:"lower_bound"`
			OnCounter                float64 `json:"on_counter"`
			Spread                   float64
			Samples                  *uint64
			SAV                      uint64
		}
		CPU          string
		Runs, Passes int
		Elapsed      float64 `json:"elapsed_seconds"`
		CPUTime      float64 `json:"cpu_seconds"`
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	if err := decoder.Decode(&printed); err != nil {
		return nil, fmt.Errorf("line %d: this is not the JSON that hwprof stat writes (%w); run that again, with -o FILE", line, err)
	}
	s := &sheet{origin: counts.StatOutput, line: line, runs: printed.Runs, passes: printed.Passes}
	s.elapsed, s.cpuTime = max(printed.Elapsed, 0), max(printed.CPUTime, 0)
	if ourJSONStart().MatchString(content[decoder.InputOffset():]) {
		s.line += strings.Count(content[:decoder.InputOffset()], "\n")
		s.fail("a second result of hwprof follows; check one at a time")
	}
	// Six decimals leave no doubt about what the dot is.
	decimal := func(x float64) string { return strconv.FormatFloat(x, 'f', 6, 64) }
	for _, e := range printed.Events {
		r := row{name: e.Name, unit: e.Unit, values: []string{""}, known: known{event: e.Event, lowerBound: e.LowerBound}}
		if e.Count != nil {
			r.values[0], r.share = decimal(*e.Count), decimal(100*e.OnCounter)
			r.spread = decimal(100 * e.Spread / max(*e.Count, 1))
		}
		if e.Samples != nil {
			r.samples, r.sav = fmt.Sprint(*e.Samples), fmt.Sprint(e.SAV)
		}
		if e.Scope == "u" || e.Scope == "k" {
			r.known.levels = e.Scope
		}
		s.add(r)
	}
	table, err := s.table()
	if err == nil {
		table.CPU = printed.CPU
	}
	return table, err
}

var ourJSONStart = pattern(`\{\s*"counts":\s*\{`)

// isOurHeading knows the table without its title, by a column that no other tool has.
func isOurHeading(line string) bool {
	return strings.HasPrefix(line, "event ") && ourHeading().MatchString(line) && strings.Contains(line, " counted in")
}
