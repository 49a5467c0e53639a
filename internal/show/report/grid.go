package report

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
)

// A column describes one column of a grid.
type column struct {
	title string
	left  bool   // text; numbers align to the right
	group string // a title above this column and the numbers after it
	apart bool   // ends the group before it
}

// A grid is a table for a terminal. Unlike text/tabwriter it aligns each
// column its own way, and leaves out the columns that stay empty.
type grid struct {
	columns []column
	rows    [][]string
}

func (g *grid) add(cells ...string) {
	row := make([]string, len(g.columns))
	for i, cell := range cells {
		row[i] = text.Safe(cell)
	}
	g.rows = append(g.rows, row)
}

func (g *grid) write(w io.Writer) {
	titles, widths := g.layout(false)
	var figures int
	for i, c := range g.columns {
		if !c.left {
			figures += widths[i] + 2
		}
	}
	if figures > foldFrom {
		titles, widths = g.layout(true)
	}
	if groups := g.groupTitles(widths); groups != "" {
		fmt.Fprintln(w, groups)
	}
	for n, row := range append(titles, g.rows...) {
		var line strings.Builder
		for i, cell := range row {
			switch {
			case widths[i] == 0:
			case g.columns[i].left:
				fmt.Fprintf(&line, "  %-*s", widths[i], cell)
			default:
				fmt.Fprintf(&line, "  %*s", widths[i], cell)
			}
		}
		if line := strings.TrimRight(line.String(), " "); line != "" || n >= len(titles) {
			fmt.Fprintln(w, line)
		}
	}
}

// layout returns the lines of titles and each column's width. With fold, a
// title that is wider than its cells takes several lines.
func (g *grid) layout(fold bool) (titles [][]string, widths []int) {
	widths = make([]int, len(g.columns))
	for i, c := range g.columns {
		for _, row := range g.rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
		if widths[i] == 0 {
			continue
		}
		lines := []string{text.Safe(c.title)}
		if fold {
			lines = folded(lines[0], max(widths[i], foldWidth))
		}
		for len(titles) < len(lines) {
			titles = slices.Insert(titles, 0, make([]string, len(g.columns)))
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
		if last := &lines[len(lines)-1]; *last == "" || len(*last+strings.TrimSpace(part)) <= width {
			*last += part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}

// groupTitles returns the line above the titles. It widens the first column of
// a group whose title would run into the next.
func (g *grid) groupTitles(widths []int) string {
	var line strings.Builder
	for i := 0; i < len(widths); {
		first, span := i, 0
		for ; i == first || i < len(widths) && g.columns[first].group != "" && g.columns[i].joins(); i++ {
			if widths[i] > 0 {
				span += widths[i] + 2
			}
		}
		if g.columns[first].group == "" {
			line.WriteString(strings.Repeat(" ", span))
			continue
		}
		title := text.Safe(g.columns[first].group) + " "
		spare := span - 2 - utf8.RuneCountInString(title)
		if spare < 0 {
			widths[first] -= spare
		}
		line.WriteString("  " + title + strings.Repeat("─", max(spare, 0)))
	}
	return strings.TrimRight(line.String(), " ")
}

func (c column) joins() bool { return c.group == "" && !c.left && !c.apart }

// bar draws a share of width cells.
func bar(share float64, width int) string {
	eighths := int(math.Round(min(max(share, 0), 1) * float64(width) * 8))
	return strings.Repeat("█", eighths/8) + strings.TrimSpace(string([]rune(" ▏▎▍▌▋▊▉")[eighths%8]))
}
