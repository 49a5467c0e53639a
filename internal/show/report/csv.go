package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
)

// WriteCSV writes the rows, with four columns for each event.
func (r *Report) WriteCSV(w io.Writer) error {
	if r.OfFields() {
		return r.writeFieldCSV(w)
	}
	header := csvSubjectTitles(r.opts.By)
	var events []string
	for i, e := range r.events {
		if r.exported(i) {
			events = append(events, e.Name)
			name := csvText(e.Name)
			header = append(header, name, name+" samples", name+" low", name+" high")
			if r.opts.Cumulative {
				header = append(header, name+" own")
			}
		}
	}
	metrics := r.metrics.ofPlaces()
	for _, m := range metrics {
		header = append(header, csvText(m.name))
	}
	records := [][]string{header}
	for _, row := range r.dataRows() {
		record := row.csvSubject(r.opts.By)
		for _, name := range events {
			record = append(record, row.Values[name].cells()...)
			if r.opts.Cumulative {
				record = append(record, row.Own[name].cells()[0])
			}
		}
		for _, m := range metrics {
			cell := csvNumber(row.Metrics[m.name])
			if m.impossible {
				cell = notMeasured
			}
			record = append(record, cell)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func csvSubjectTitles(by tally.Grain) []string {
	switch by {
	case tally.ByThread:
		return []string{"thread", "tid", "process", "pid"}
	case tally.ByProcess:
		return []string{"process", "pid"}
	case tally.ByObject:
		return []string{"object"}
	case tally.ByAddress:
		return []string{"function", "file", "line", "object", "address", "instruction"}
	}
	return []string{"function", "file", "line"}
}

func (row *Row) csvSubject(by tally.Grain) (record []string) {
	cells := map[string]string{
		"function": row.Function, "file": row.File, "line": idCell(row.Line), "object": row.Object, "address": row.Address, "instruction": row.Instruction,
		"thread": row.Thread, "tid": idCell(row.TID), "process": row.Process, "pid": idCell(row.PID),
	}
	for _, title := range csvSubjectTitles(by) {
		record = append(record, csvText(cells[title]))
	}
	return record
}

// cells leaves the estimate empty where there is only an upper bound.
func (v *Value) cells() []string {
	switch {
	case v == nil:
		return []string{notMeasured, "", "", ""}
	case v.Samples == nil:
		return []string{csvNumber(&v.Estimate), "", csvNumber(v.Low), csvNumber(v.High)}
	}
	cells := []string{csvNumber(&v.Estimate), strconv.FormatUint(*v.Samples, 10), csvNumber(v.Low), csvNumber(v.High)}
	if v.Estimate == 0 && (v.High == nil || *v.High > 0) {
		cells[0] = ""
	}
	return cells
}

func csvNumber(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'f', -1, 64)
}

// csvText keeps a spreadsheet from running a name as a formula, and a terminal
// from acting on it.
func csvText(s string) string {
	s = text.Safe(s)
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}
