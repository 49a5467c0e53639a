// Package table writes tables for a terminal. Unlike text/tabwriter it aligns
// each column its own way, and leaves out the columns that stay empty.
package table

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	// foldFrom is the width of a table's figures from which its titles are folded.
	foldFrom = 80
	// foldWidth is the length up to which a title stays on one line.
	foldWidth = 7
	gap       = "  "
)

// A Column describes one column of a table.
type Column struct {
	Title string
	Left  bool   // text; numbers align to the right
	Group string // a title above this column and the numbers after it
	Apart bool   // ends the group before it
	// Width is the least width, for a table that is written a few rows at a time.
	Width int
}

// InGroup reports whether the column stands under the group title of the one before it.
func (c Column) InGroup() bool { return c.Group == "" && !c.Left && !c.Apart }

// A Table gathers rows, to write them aligned. Control characters in them are escaped.
type Table struct {
	Columns []Column
	// NoIndent starts the lines at the left margin.
	NoIndent bool

	rows [][]string
}

// Add adds a row. Cells that are left out at its end stay empty.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.Columns))
	for i, cell := range cells {
		row[i] = text.Safe(cell)
	}
	t.rows = append(t.rows, row)
}

// Write writes the titles and the rows. Errors are for w to keep, as a bufio.Writer does.
func (t *Table) Write(w io.Writer) {
	titles, widths := t.measure(false)
	var figures int
	for i, c := range t.Columns {
		if !c.Left && c.Width == 0 {
			figures += widths[i] + len(gap)
		}
	}
	if figures > foldFrom {
		titles, widths = t.measure(true)
	}
	groups := t.groupTitles(widths)
	if groups != "" {
		fmt.Fprintln(w, groups)
	}
	for _, row := range titles {
		line := t.line(row, widths)
		if line != "" {
			fmt.Fprintln(w, line)
		}
	}
	t.writeRows(w, widths)
}

// Continue writes the rows alone, below an earlier table of the same columns.
func (t *Table) Continue(w io.Writer) {
	_, widths := t.measure(false)
	t.writeRows(w, widths)
}

func (t *Table) writeRows(w io.Writer, widths []int) {
	for _, row := range t.rows {
		fmt.Fprintln(w, t.line(row, widths))
	}
}

func (t *Table) line(row []string, widths []int) string {
	var line strings.Builder
	for i, cell := range row {
		switch {
		case widths[i] == 0:
		case t.Columns[i].Left:
			fmt.Fprintf(&line, gap+"%-*s", widths[i], cell)
		default:
			fmt.Fprintf(&line, gap+"%*s", widths[i], cell)
		}
	}
	trimmed := strings.TrimRight(line.String(), " ")
	if t.NoIndent {
		return strings.TrimPrefix(trimmed, gap)
	}
	return trimmed
}

// measure returns the lines of titles and each column's width. With fold, a
// title that is wider than its cells takes several lines.
func (t *Table) measure(fold bool) (titles [][]string, widths []int) {
	widths = make([]int, len(t.Columns))
	for i, c := range t.Columns {
		widths[i] = c.Width
		for _, row := range t.rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
		if widths[i] == 0 {
			continue
		}
		lines := []string{text.Safe(c.Title)}
		if fold {
			lines = folded(lines[0], max(widths[i], foldWidth))
		}
		for len(titles) < len(lines) {
			titles = slices.Insert(titles, 0, make([]string, len(t.Columns)))
		}
		for n, line := range lines {
			titles[len(titles)-len(lines)+n][i] = line
			widths[i] = max(widths[i], utf8.RuneCountInString(line))
		}
	}
	return titles, widths
}

var titlePart = regexp.MustCompile(`[^._]*[._]|[^._]+`)

// folded breaks a title after dots and underscores, into lines of about that width.
func folded(title string, width int) []string {
	lines := []string{""}
	for _, part := range titlePart.FindAllString(title, -1) {
		last := &lines[len(lines)-1]
		if *last == "" || len(*last+strings.TrimSpace(part)) <= width {
			*last += part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}

// groupTitles returns the line above the titles. It widens the first column of
// a group whose title would run into the next.
func (t *Table) groupTitles(widths []int) string {
	var line strings.Builder
	for first, end := 0, 0; first < len(widths); first = end {
		group := t.Columns[first].Group
		end = first + 1
		for group != "" && end < len(widths) && t.Columns[end].InGroup() {
			end++
		}
		span := 0
		for _, width := range widths[first:end] {
			if width > 0 {
				span += width + len(gap)
			}
		}
		if group == "" {
			line.WriteString(strings.Repeat(" ", span))
			continue
		}
		title := text.Safe(group) + " "
		spare := span - len(gap) - utf8.RuneCountInString(title)
		if spare < 0 {
			widths[first] -= spare
		}
		line.WriteString(gap + title + strings.Repeat("─", max(spare, 0)))
	}
	return strings.TrimRight(line.String(), " ")
}

// Bar draws a share of width cells.
func Bar(share float64, width int) string {
	eighths := int(math.Round(min(max(share, 0), 1) * float64(width) * 8))
	return strings.Repeat("█", eighths/8) + strings.TrimSpace(string([]rune(" ▏▎▍▌▋▊▉")[eighths%8]))
}
