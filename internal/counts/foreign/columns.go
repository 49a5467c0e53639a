package foreign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// underHeader reads a row by the roles of its columns.
func (s *sheet) underHeader(line string, cells []string, emptyAtEnd int) {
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
	for _, i := range h.values {
		if i >= len(cells) {
			break
		}
		r.values = append(r.values, cells[i])
	}
	r.remark = h.remark(cells)
	sure := isSurelyEvent(name)
	switch {
	case name == "" && h.has(nameRole) && slices.ContainsFunc(r.values, isNumber):
		s.afterLastRow.add(unusedLine{s.line, line}) // at the end, it is a spreadsheet's sum
	case isRemark(name):
		if isTypicalEvent(name) {
			s.leaveOut(line)
		} else {
			s.skip(line, cells)
		}
	case !sure && (len(cells) < h.needed || !isNumber(r.values[0]) && !strings.HasPrefix(r.values[0], "<")):
		s.skip(line, cells)
	case len(cells) > len(h.roles):
		s.fail("the row of %s has %d columns and its header %d; quote the numbers that hold the separator, or write them without grouping", name, len(cells), len(h.roles))
	case len(cells)+emptyAtEnd < h.needed && (s.sep == blanks || slices.ContainsFunc(r.values, isNumber)):
		if len(cells) > 1 {
			s.fail("the row of %s has %d columns and its header %d; write n/a where a number is missing, and two spaces or more between numbers", name, len(cells), len(h.roles))
		} else {
			s.skip(line, cells)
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

var vtuneCoreTypes = map[string]string{"p-core": "cpu_core", "e-core": "cpu_atom", "lpe-core": "cpu_lowpower", "lp e-core": "cpu_lowpower"}

// onCoreType writes an event of one of VTune's core types as perf does.
func onCoreType(name, coreType string) string {
	if pmu, ok := vtuneCoreTypes[strings.ToLower(coreType)]; ok {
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

// wideRow reads one function or module of VTune's hw-events report, which has a column for each event.
func (s *sheet) wideRow(cells []string) {
	if s.sep == blanks && s.header.starts == nil {
		s.fail("this report's columns cannot be told apart; export it with -format csv")
		return
	}
	for _, column := range s.header.events {
		if column.index >= len(cells) {
			break
		}
		name := onCoreType(column.name, s.header.cell(cells, coreTypeRole))
		s.add(row{name: name, batch: strconv.Itoa(s.line), values: []string{cells[column.index]}, times: column.times})
	}
}

// perfPart is a CPU or an aggregate, which starts the rows of perf stat --metric-only.
var perfPart = pattern(`^(CPU\d+|S\d+(-[A-Z]+\d+)*|N\d+)$`)

// plusMinus matches a row's last percentage where it is a spread, and not the time on a counter.
var plusMinus = pattern(`(?:±|\+/?-) *([\d.,]+) *%[)\]]?$`)

// plainRow reads a row that has no header: name and count, then perhaps samples and SAV.
// It returns false for a line that is none.
func (s *sheet) plainRow(cells []string) bool {
	for len(cells) > 0 && cells[0] == "" {
		cells = cells[1:]
	}
	if len(cells) < 2 {
		return false
	}
	name, total := cutStat(cells[0])
	// The name "cycles;3" is what is left of cycles;3,4 when it is split at the wrong sign.
	if strings.ContainsAny(name, ";|") || strings.HasSuffix(name, "=") {
		return false
	}
	sure, rest := total || isSurelyEvent(strings.TrimSuffix(name, ":")), cells[1:]
	if sure {
		name = strings.TrimSuffix(name, ":")
		if len(rest) > 1 && (rest[0] == "=" || rest[0] == ":" || total && isName(rest[0])) {
			rest = rest[1:]
		}
	}
	for i := 1; i+1 < len(rest); i++ {
		if isNumber(rest[i+1]) && isTypicalEvent(rest[i]) { // two rows on one line
			return false
		}
	}
	if !isName(name) || isRemark(name) || perfPart().MatchString(name) || !isValue(rest[0]) && (!sure || !strings.ContainsAny(rest[0][:min(2, len(rest[0]))], "0123456789")) {
		return false
	}
	r := row{name: name, total: total, values: rest[:1]}
	rest = rest[1:]
	last := len(rest) - 1
	if last >= 0 && rest[last] != "%" && strings.HasSuffix(strings.Trim(rest[last], ")]"), "%") {
		r.share, rest = strings.Trim(rest[last], "()[]"), rest[:last]
		if spread := plusMinus().FindStringSubmatch(strings.Join(cells, " ")); spread != nil {
			r.share, r.spread = "", spread[1]
		}
	}
	numbers := 0
	for numbers < len(rest) && isNumber(rest[numbers]) {
		numbers++
	}
	switch {
	case total:
		s.origin = counts.Likwid
	case !sure && (numbers < len(rest) || !isNumber(r.values[0])):
		return false
	case s.sep == ',' && numbers > 0 && !slices.ContainsFunc(rest[:numbers], func(cell string) bool { return len(cell) != 3 }):
		s.fail("the commas after %s may separate columns or group digits; quote the count, or add a header", name)
		return true
	case numbers == 2:
		r.samples, r.sav = rest[0], rest[1]
	case numbers > 0:
		s.fail("%s has %d numbers; without a header a row is NAME COUNT or NAME COUNT SAMPLES SAV, with two spaces or more between numbers", name, numbers+1)
		return true
	case len(rest) == 0:
	case isUnit(rest[0]) || isTimeUnit(rest[0]):
		r.unit = rest[0]
	case len(rest[0]) == 1 && strings.Contains("kKMGBT%", rest[0]):
		s.fail("the count of %s has the suffix %s; write all its digits", name, rest[0])
		return true
	}
	r.remark = strings.Join(rest[numbers:], string(s.sep))
	s.add(r)
	return true
}
