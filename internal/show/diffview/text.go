package diffview

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/show/table"
)

// usualRows bounds a table for a terminal or a review.
const usualRows = 20

// WriteText writes the comparison for a terminal.
func WriteText(w io.Writer, c *diff.Comparison) error {
	d, out := newDocument(c, format{limit: usualRows}), bufio.NewWriter(w)
	for _, s := range d.Sides {
		fmt.Fprintln(out, text.Safe(fmt.Sprintf("%-4s  %s", s.Title, s.Files+inBrackets(s.About))))
	}
	for _, s := range d.Sections {
		fmt.Fprintf(out, "\n%s\n", text.Safe(s.heading()))
		s.writeText(out)
	}
	if len(d.Findings) > 0 {
		fmt.Fprintln(out)
		_ = report.WriteFindings(out, d.Findings) // Flush returns it
	}
	for i, g := range d.Gates {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s: %s\n", g.Outcome, text.Safe(g.Sentence))
	}
	return out.Flush()
}

func inBrackets(s string) string {
	if s == "" {
		return ""
	}
	return " (" + s + ")"
}

func (s section) heading() string { return strings.TrimSuffix(s.Title+": "+s.Remark, ": ") }

// figureColumns is how many columns of a section hold figures. Names follow them.
const figureColumns = 4

// cells returns the titles and then the cells of a section, without the columns that stay empty.
func (s section) cells() [][]string {
	rows := [][]string{{"base", "new", "change", "95% interval", "", "event", s.Subject, "function"}}
	detail := map[string]string{"function": "file", "field": "offset"}[s.Subject]
	if detail != "" {
		rows[0][7] = detail
	}
	for _, e := range s.Entries {
		row := []string{e.Base, e.New, e.Change, e.Interval, e.Verdict, e.Event, e.Where, e.Function}
		if detail != "" {
			row[6], row[7] = row[7], row[6]
		}
		if !s.withEvent {
			row[5] = ""
		}
		rows = append(rows, row)
	}
	for column := len(rows[0]) - 1; column >= figureColumns; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

func (s section) writeText(w io.Writer) {
	rows := s.cells()
	var t table.Table
	for i, title := range rows[0] {
		t.Columns = append(t.Columns, table.Column{Title: title, Left: i >= figureColumns})
	}
	for _, row := range rows[1:] {
		t.Add(row...)
	}
	t.Write(w)
}
