package foreign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// underHeader reads a row by the roles of its columns.
func (s *sheet) underHeader(cells []string, emptyAtEnd int) {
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
	sure := isSurelyEvent(name)
	switch {
	case isRemark(name) || !sure && (len(cells) < h.needed || !isNumber(r.values[0]) && !strings.HasPrefix(r.values[0], "<")):
	case len(cells) > len(h.roles):
		s.fail("the row of %s has %d columns and its header %d; quote the numbers that hold the separator, or write them without grouping", name, len(cells), len(h.roles))
	case len(cells)+emptyAtEnd < h.needed && (s.sep == blanks || slices.ContainsFunc(r.values, isNumber)):
		if len(cells) > 1 {
			s.fail("the row of %s has %d columns and its header %d; write n/a where a number is missing, and two spaces or more between numbers", name, len(cells), len(h.roles))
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
