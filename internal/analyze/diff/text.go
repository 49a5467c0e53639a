package diff

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/report"
)

// usualRows bounds a table for a terminal or a review.
const usualRows = 20

// WriteText writes the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error {
	d, out := c.document(usualRows, 0), bufio.NewWriter(w)
	for _, s := range d.Sides {
		fmt.Fprintln(out, text.Safe(fmt.Sprintf("%-4s  %s", s.Title, s.Files+inBrackets(s.About))))
	}
	for _, s := range d.Sections {
		fmt.Fprintf(out, "\n%s\n", text.Safe(s.heading()))
		s.writeText(out, len(c.shown) > 1)
	}
	if len(d.Findings) > 0 {
		fmt.Fprintln(out)
		_ = report.WriteFindings(out, d.Findings) // Flush returns it
	}
	for i, g := range d.Gates {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s: %s\n", g.Outcome(), text.Safe(g.Sentence))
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

// Outcome is for the page's template too.
func (g gateWords) Outcome() string {
	if g.Failed {
		return "FAIL"
	}
	return "pass"
}

// figureColumns is how many columns of a section hold figures. Names follow them.
const figureColumns = 4

// grid returns the titles and then the cells of a section, without the columns that stay empty.
func (s section) grid(withEvent bool) [][]string {
	rows := [][]string{{"base", "new", "change", "95% interval", "", "event", s.Subject, "function"}}
	if s.Subject == "function" {
		rows[0][6], rows[0][7] = "function", "file"
	}
	for _, e := range s.Entries {
		row := []string{e.Base, e.New, e.Change, e.Interval, e.Verdict, e.Event, e.Where, e.Function}
		if s.Subject == "function" {
			row[6], row[7] = row[7], row[6]
		}
		if s.Subject != "" && !withEvent {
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

func (s section) writeText(w io.Writer, withEvent bool) {
	if len(s.Entries) == 0 {
		return
	}
	rows := s.grid(withEvent)
	var widths [figureColumns]int
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var table strings.Builder
	names := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = text.Safe(cell); i < figureColumns {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			}
		}
		fmt.Fprintln(names, "  "+strings.Join(row, "\t"))
	}
	_ = names.Flush() // a strings.Builder cannot fail
	for line := range strings.Lines(table.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}
