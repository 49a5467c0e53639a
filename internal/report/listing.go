package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/interval"
	"github.com/hwprof/hwprof/internal/source"
	"github.com/hwprof/hwprof/internal/tally"
	"github.com/hwprof/hwprof/internal/text"
)

const (
	usualListings = 5
	// A listing has up to maxHotLines lines with samples, and contextLines around each.
	maxHotLines  = 100
	contextLines = 3
	maxLineWidth = 200
	tabWidth     = 4
)

// A listing is the source of one function beside its figures.
type listing struct {
	function tally.Row
	lines    []listedLine
	problem  string
}

type listedLine struct {
	number   int64 // 0 for code that the compiler gave no line
	text     string
	values   []interval.Estimate // nil without samples
	afterGap bool
}

// listings reads the source of functions. lines are the rows by line, hottest first.
func (r *Report) listings(functions, lines []tally.Row) []listing {
	hot := map[tally.Place][]tally.Row{}
	for _, function := range functions {
		hot[function.Place] = nil
	}
	for _, line := range lines {
		if rows, ok := hot[functionOf(line.Place)]; ok {
			hot[functionOf(line.Place)] = append(rows, line)
		}
	}
	files := source.NewReader(r.profile, r.opts.SourceMap)
	listings := make([]listing, len(functions))
	for i, function := range functions {
		if function.File == "" {
			listings[i] = listing{function: function, problem: cmp.Or(function.Object, "this code") + " has no source lines; build it with -g, or install its debug package"}
			continue
		}
		listings[i] = newListing(function, hot[function.Place], files.Read(function.File))
	}
	return listings
}

func functionOf(line tally.Place) tally.Place {
	line.Line = 0
	return line
}

func newListing(function tally.Row, hot []tally.Row, file source.File) listing {
	l := listing{function: function, problem: file.Problem}
	byNumber := map[int64][]interval.Estimate{}
	want := func(from, to int64) {
		for number := max(from, 1); number <= min(to, int64(len(file.Lines))); number++ {
			if _, ok := byNumber[number]; !ok {
				byNumber[number] = nil
			}
		}
	}
	start := startLine(function)
	want(start, start)
	for _, row := range hot[:min(len(hot), maxHotLines)] {
		if row.Line >= start {
			want(max(row.Line-contextLines, start), row.Line+contextLines)
		}
		want(row.Line, row.Line)
		if row.Line > int64(len(file.Lines)) && l.problem == "" {
			l.problem = fmt.Sprintf("%s has changed since the build: it has no line %d", function.File, row.Line)
		}
		byNumber[row.Line] = nil
	}
	for _, row := range hot {
		if _, ok := byNumber[row.Line]; ok {
			byNumber[row.Line] = row.Values()
		}
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		line := listedLine{number: number, values: byNumber[number]}
		if number > 0 && number <= int64(len(file.Lines)) {
			line.text = expandTabs(clip(file.Lines[number-1], maxLineWidth))
		} else if number <= 0 {
			line.text = "(code without a line)"
		}
		line.afterGap = len(l.lines) > 0 && l.lines[len(l.lines)-1].number != number-1
		l.lines = append(l.lines, line)
	}
	return l
}

// startLine is where the function is declared, or 0.
func startLine(function tally.Row) int64 {
	for _, line := range function.Location.Line {
		if line.Function != nil && line.Function.Name == function.Function {
			return line.Function.StartLine
		}
	}
	return 0
}

func expandTabs(line string) string {
	var expanded []rune
	for _, c := range line {
		if c == '\t' {
			expanded = append(expanded, []rune(strings.Repeat(" ", tabWidth-len(expanded)%tabWidth))...)
		} else {
			expanded = append(expanded, c)
		}
	}
	return string(expanded)
}

func (r *Report) hotListings() []listing {
	return r.listings(r.hottest(r.rows(tally.ByFunction), usualListings, r.shown), r.rows(tally.ByLine))
}

func (r *Report) writeSource(w io.Writer) {
	listings := r.hotListings()
	if len(listings) == 0 {
		section(w, "There are no samples to show.")
		return
	}
	metrics := r.metrics.ofPlaces()
	few := false
	for _, l := range listings {
		section(w, strings.TrimSpace(l.function.Function+"  "+l.function.File))
		if l.problem != "" {
			paragraph(w, "  ", l.problem+".")
		}
		var g grid
		for _, e := range r.events[:r.shown] {
			g.columns = append(g.columns, column{title: e.Name + " "})
		}
		for _, m := range metrics {
			g.columns = append(g.columns, column{title: m.name + " "})
		}
		g.columns = append(g.columns, column{title: "line"}, column{left: true})
		add := func(values []interval.Estimate, number, code string) {
			cells := make([]string, r.shown+len(metrics))
			if values != nil {
				for i, part := range values[:r.shown] {
					few = few || part.Samples > 0 && r.events[i].Few(part)
					cells[i] = compact(&r.events[i], part)
				}
				for i, m := range metrics {
					cells[r.shown+i] = m.of(values).marked()
				}
			}
			g.add(append(cells, number, code)...)
		}
		add(l.function.Values(), "all", "│ "+r.shares(l.function.Values()))
		for _, line := range l.lines {
			if line.afterGap {
				add(nil, "…", "│")
			}
			add(line.values, strconv.FormatInt(line.number, 10), "│ "+line.text)
		}
		g.write(w)
	}
	fmt.Fprintln(w)
	paragraph(w, "  ", r.compactLegend())
	if few {
		paragraph(w, "  ", fewLegend)
	}
}

// shares says how much of each shown event the values hold.
func (r *Report) shares(values []interval.Estimate) string {
	var shares []string
	for i, part := range values[:min(r.shown, usualEvents)] {
		if part.Value > 0 && r.total(i) > 0 {
			shares = append(shares, percent(part.Value/r.total(i))+" of "+r.events[i].Name)
		}
	}
	return strings.Join(shares, ", ")
}

// compact writes a figure in one cell: "60.0k ±9% (600)", with the longer arm of the interval.
func compact(e *tally.Event, part interval.Estimate) string {
	low, high := e.Bounds(part)
	switch {
	case e.Kind != tally.Sampled:
		return describe(e, part).estimate + " "
	case part.Samples == 0:
		return "<" + brief(high, e.Unit, math.Ceil) + " "
	}
	arm := math.Ceil(100 * max(high-part.Value, part.Value-low) / part.Value)
	cell := fmt.Sprintf("%s ±%s%% (%s)", brief(part.Value, e.Unit, math.Round), text.Count(arm), text.Count(part.Samples))
	if e.Few(part) {
		return cell + fewMark
	}
	return cell + " "
}

// compactLegend says what the cells of a listing mean, the blank ones too.
func (r *Report) compactLegend() string {
	var bounds []string
	for i := range r.shown {
		if e := &r.events[i]; e.Kind == tally.Sampled {
			bounds = append(bounds, describe(e, interval.Estimate{}).estimate+" "+e.Name)
		}
	}
	if len(bounds) == 0 {
		return "A line without figures had no events."
	}
	return "Each figure is an estimate ± its 95% interval (samples). A line without samples had " + strings.Join(bounds, ", ") + "."
}
