package foreign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// A role is what a column holds.
type role int

const (
	other role = iota
	nameRole
	countRole
	samplesRole
	savRole
	shareRole
	unitRole
	coreTypeRole // of a hybrid CPU
	partRole     // a CPU, or likwid's counter
	metricRole   // the name of a derived figure
	coreRole     // the count on one core
	eventRole    // the count of the event that the heading names
	ignoredTable // likwid's table of a region's calls
)

var (
	coreHeading  = pattern(`^(core|hwthread|cpu|thread) ?\d+$`)
	eventHeading = pattern(`(?i)^hardware event count:\s*(\S+?)(?::self)?(?: ?\(([KMG])\))?$`)
	dashes       = pattern(`-+`)
	wideGap      = pattern(`\s{2,}|\t`)
	duration     = pattern(`(?i)^[\W\d]*?(elapsed time|elapsed|cpu time)[\s":;,|=]+([\d.,]*\d)\s*(ms|s|sec|seconds)?\b`)
	timeFirst    = pattern(`(\d[\d.,]*) ?(ms|s) (?:of )?(elapsed|cpu time)`)
	ratio        = pattern(`(?i)^[\W\d]*?(CPI|IPC)( rate| stat)?[\s":;,|=]+(\d+(?:[.,]\d+)?)`)
)

func roleOf(heading string) role {
	heading = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(heading), "_", " ")), " ")
	switch strings.TrimSuffix(heading, ":self") {
	case "event", "events", "name", "event name", "event type", "hardware event type", "hardware event", "uncore event type":
		return nameRole
	case "count", "counts", "value", "sum", "total", "event count", "hardware event count", "uncore event count":
		return countRole
	case "samples", "sample count", "hardware event sample count":
		return samplesRole
	case "sav", "sa", "period", "events per sample", "sample after", "sample after value":
		return savRole
	case "share", "running", "on counter":
		return shareRole
	case "unit":
		return unitRole
	case "counter", "cpu", "core", "thread":
		return partRole
	case "core type":
		return coreTypeRole
	case "metric":
		return metricRole
	case "region info":
		return ignoredTable
	}
	switch {
	case coreHeading().MatchString(heading):
		return coreRole
	case strings.HasPrefix(heading, "hardware event count:"):
		return eventRole
	}
	return other
}

// A header gives the roles of a table's columns.
type header struct {
	headings []string
	roles    []role
	starts   []int // of each column, where a rule of dashes below the headings shows them
}

func (h *header) has(r role) bool { return slices.Contains(h.roles, r) }

// cell returns the first cell with a role, or "".
func (h *header) cell(cells []string, r role) string {
	if i := slices.Index(h.roles, r); i >= 0 && i < len(cells) {
		return cells[i]
	}
	return ""
}

func (s *sheet) parseHeader(headings []string) *header {
	h := &header{headings: headings}
	for _, heading := range headings {
		h.roles = append(h.roles, roleOf(heading))
	}
	if i := slices.Index(h.roles, partRole); i == 0 && !h.has(nameRole) && strings.EqualFold(headings[0], "counter") {
		h.roles[0] = nameRole
	}
	// likwid-mpirun heads each core's column with its host and rank.
	raw := len(headings) > 2 && h.roles[0] == nameRole && strings.EqualFold(headings[1], "counter")
	derived := s.origin == counts.Likwid && len(headings) > 1 && (h.roles[0] == metricRole || h.roles[0] == ignoredTable)
	for i, role := range h.roles {
		if role == other && (raw || derived) && !h.has(countRole) {
			h.roles[i] = coreRole
		}
	}
	named := h.has(nameRole) || h.has(metricRole) || h.has(ignoredTable)
	if named && (h.has(countRole) || h.has(coreRole)) || h.has(eventRole) {
		return h
	}
	return nil
}

// ruled takes the columns from a rule of dashes, one run below each heading.
func (h *header) ruled(line string) bool {
	runs := dashes().FindAllStringIndex(line, -1)
	if len(runs) != len(h.roles) || strings.Trim(line, "- ") != "" {
		return false
	}
	h.starts = nil
	for _, run := range runs {
		h.starts = append(h.starts, run[0])
	}
	return true
}

// cut splits a line at the rule's columns, which tells empty cells and names
// with spaces. It returns nil for a line that does not keep to them.
func (h *header) cut(line string) (cells []string) {
	runes := []rune(strings.TrimRight(line, " "))
	for i, start := range h.starts {
		end := len(runes)
		if i+1 < len(h.starts) {
			end = min(end, h.starts[i+1])
		}
		if start >= end {
			break
		}
		if start > 0 && runes[start-1] != ' ' {
			return nil
		}
		cells = append(cells, strings.TrimSpace(string(runes[start:end])))
	}
	return cells
}

// newHeader starts a table if the line is a header.
func (s *sheet) newHeader(line string, cells []string) bool {
	lower := strings.ToLower(line)
	if line[0] == '#' || !slices.ContainsFunc([]string{"event", "name", "counter", "metric", "region"}, func(word string) bool { return strings.Contains(lower, word) }) {
		return false
	}
	var h *header
	if s.sep == blanks {
		h = s.parseHeader(wideGap().Split(line, -1))
	}
	// Word by word, "Hardware Event Count" would pass for three headings.
	if h == nil && (s.sep != blanks || !slices.ContainsFunc(cells, func(cell string) bool { return roleOf(cell) == other })) {
		h = s.parseHeader(cells)
	}
	if h == nil {
		return false
	}
	if s.header == nil {
		s.restart()
		s.origin = counts.Plain
	}
	s.header = h
	switch {
	case strings.Contains(lower, "hardware event"):
		s.origin = counts.VTune
	case h.has(coreRole) || strings.Contains(lower, "sum") && strings.Contains(lower, "avg"):
		s.origin = counts.Likwid
	}
	return true
}

// summary reads the times and ratios that VTune and likwid print beside their counts.
func (s *sheet) summary(line string, cells []string) bool {
	lower := strings.ToLower(line)
	if strings.Contains(lower, "elapsed") || strings.Contains(lower, "cpu time") {
		for _, m := range timeFirst().FindAllStringSubmatch(lower, 2) {
			s.setTime(m[3], m[1], m[2])
		}
		if m := duration().FindStringSubmatch(lower); m != nil {
			s.setTime(m[1], m[2], m[3])
			return true
		}
	}
	if strings.HasPrefix(strings.ToLower(cells[0]), "runtime (rdtsc)") {
		s.likwidRuntime(cells, strings.Contains(lower, "stat"))
		return true
	}
	if !strings.Contains(lower, "cpi") && !strings.Contains(lower, "ipc") {
		return false
	}
	m := ratio().FindStringSubmatch(line)
	if m == nil {
		return false
	}
	printed := m[3]
	if s.sep == ',' && len(cells) > 1 && isNumber(cells[1]) {
		printed = cells[1]
	}
	// One core's ratio says nothing about the sum of all.
	if value, ok := fractional(printed); ok && (s.header == nil || !s.header.has(coreRole)) {
		name := strings.ToUpper(m[1])
		s.printed = append(slices.DeleteFunc(s.printed, func(r counts.Ratio) bool { return r.Name == name }), counts.Ratio{Name: name, Value: value})
	}
	return true
}

func (s *sheet) setTime(which, number, unit string) {
	seconds, _ := fractional(number)
	if unit == "ms" {
		seconds /= 1000
	}
	if which == "cpu time" {
		s.cpuTime = seconds
	} else {
		s.elapsed = seconds
	}
}

// likwidRuntime reads how long each core was counted, or the statistics of that, whose first is the sum.
func (s *sheet) likwidRuntime(cells []string, statistics bool) {
	var sum float64
	for _, cell := range cells {
		seconds, ok := fractional(cell)
		if sum += seconds; ok && statistics {
			break
		}
		s.elapsed = max(s.elapsed, seconds)
	}
	s.cpuTime, s.wholeCPUs = max(s.cpuTime, sum), sum > 0
}

// underHeader reads a row by the roles of its columns.
func (s *sheet) underHeader(cells []string) {
	h := s.header
	if h.has(eventRole) {
		s.wideRow(cells)
		return
	}
	name, total := cutStat(h.cell(cells, nameRole))
	if name == "" && h.has(metricRole) && s.origin != counts.Likwid {
		name = h.cell(cells, metricRole)
	}
	r := row{
		name: name, total: total, part: h.cell(cells, partRole), unit: h.cell(cells, unitRole),
		samples: h.cell(cells, samplesRole), sav: h.cell(cells, savRole), share: h.cell(cells, shareRole),
	}
	needed := 0
	for i, role := range h.roles {
		switch {
		case role == coreRole && !h.has(countRole), role == countRole && r.values == nil:
			needed = i + 1
			if i < len(cells) {
				r.values = append(r.values, cells[i])
			}
		case role == samplesRole || role == savRole:
			needed = i + 1
		}
	}
	sure := isSurelyEvent(name)
	switch {
	case isRemark(name) || !sure && (len(cells) < needed || !isNumber(r.values[0]) && !strings.HasPrefix(r.values[0], "<")):
	case len(cells) > len(h.roles):
		s.fail("the row of %s has %d columns and its header %d; quote the numbers that hold the separator, or write them without grouping", name, len(cells), len(h.roles))
	case len(cells) < needed && (s.sep == blanks || slices.ContainsFunc(r.values, isNumber)):
		if len(cells) > 1 {
			s.fail("the row of %s has %d columns and its header %d; fill it in, with two spaces or more between numbers", name, len(cells), len(h.roles))
		}
	default:
		if s.origin == counts.Likwid {
			r.onLikwidCounter()
		}
		r.name = onCoreType(r.name, h.cell(cells, coreTypeRole))
		s.add(r)
	}
}

// onLikwidCounter reads the counter's name. The counts of uncore boxes add up;
// those of two core counters are one count twice, or of two groups.
func (r *row) onLikwidCounter() {
	counter, options, changed := strings.Cut(strings.ToUpper(r.part), ":")
	if changed {
		r.name += ":" + options
	}
	switch strings.TrimRight(counter, "0123456789") {
	case "PWR":
		r.unit = "Joules"
	case "PMC", "FIXC":
		r.part = ""
	}
}

// onCoreType writes an event of one of VTune's core types as perf does.
func onCoreType(name, coreType string) string {
	if pmu, ok := map[string]string{"p-core": "cpu_core", "e-core": "cpu_atom", "lpe-core": "cpu_lowpower"}[strings.ToLower(coreType)]; ok {
		return pmu + "/" + name + "/"
	}
	return name
}

// isRemark tells a label, a rule or a spreadsheet's sum from the name of an event.
func isRemark(name string) bool {
	switch strings.ToLower(name) {
	case "total", "sum", "grand total", "table", "struct":
		return true
	}
	return strings.Trim(name, "-=+_:| ") == "" || strings.HasSuffix(name, ":")
}

var multiples = map[string]float64{"K": 1e3, "M": 1e6, "G": 1e9}

// wideRow reads one function or module of VTune's hw-events report, which has a column for each event.
func (s *sheet) wideRow(cells []string) {
	if s.sep == blanks && s.header.starts == nil {
		s.fail("this report's columns cannot be told apart; export it with -format csv")
		return
	}
	for i, heading := range s.header.headings {
		if m := eventHeading().FindStringSubmatch(heading); m != nil && i < len(cells) {
			name := onCoreType(m[1], s.header.cell(cells, coreTypeRole))
			s.add(row{name: name, batch: strconv.Itoa(s.line), values: cells[i : i+1], times: multiples[strings.ToUpper(m[2])]})
		}
	}
}

// plainRow reads a row that has no header: name and count, then perhaps samples and SAV.
func (s *sheet) plainRow(cells []string) {
	for len(cells) > 0 && cells[0] == "" {
		cells = cells[1:]
	}
	if len(cells) < 2 {
		return
	}
	name, total := cutStat(cells[0])
	sure, rest := total || isSurelyEvent(strings.TrimSuffix(name, ":")), cells[1:]
	if sure {
		name = strings.TrimSuffix(name, ":")
		if len(rest) > 1 && (rest[0] == "=" || rest[0] == ":" || total && isName(rest[0])) {
			rest = rest[1:]
		}
	}
	if !isName(name) || isRemark(name) || !isValue(rest[0]) && (!sure || !strings.ContainsAny(rest[0][:min(2, len(rest[0]))], "0123456789")) {
		return
	}
	r := row{name: name, total: total, values: rest[:1]}
	rest = rest[1:]
	if n := len(rest) - 1; n >= 0 && strings.HasSuffix(strings.Trim(rest[n], ")]"), "%") {
		r.share, rest = strings.Trim(rest[n], "()[]"), rest[:n]
	}
	numbers := 0
	for numbers < len(rest) && isNumber(rest[numbers]) {
		numbers++
	}
	switch {
	case total:
		s.origin = counts.Likwid
	case !sure && (numbers < len(rest) || !isNumber(r.values[0])):
		return
	case s.sep == ',' && numbers > 0 && !slices.ContainsFunc(rest[:numbers], func(cell string) bool { return len(cell) != 3 }):
		s.fail("the commas after %s may separate columns or group digits; quote the count, or add a header", name)
		return
	case numbers == 2:
		r.samples, r.sav = rest[0], rest[1]
	case numbers > 0:
		s.fail("%s has %d numbers; without a header a row is NAME COUNT or NAME COUNT SAMPLES SAV, with two spaces or more between numbers", name, numbers+1)
		return
	case len(rest) > 0 && isUnit(rest[0]):
		r.unit = rest[0]
	case len(rest) > 0 && len(rest[0]) == 1 && strings.Contains("kKMGBT", rest[0]):
		s.fail("the count of %s has the suffix %s; write all its digits", name, rest[0])
		return
	}
	s.add(r)
}
