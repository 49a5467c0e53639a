package report

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
)

const (
	usualListings = 5
	// A listing has up to maxHotLines lines with samples, and contextLines around each.
	maxHotLines  = 100
	contextLines = 3
	maxLineWidth = 200
	// Without their text, a few lines say enough.
	maxBareLines = 8
)

// A listing is the source of one function beside its figures.
type listing struct {
	function tally.Row
	lines    []listedLine
	problem  string
	hasText  bool
}

type listedLine struct {
	number   int64  // 0 for code that the compiler gave no line
	file     string // set if not the function's own
	text     string
	values   []stats.Estimate // nil without samples
	afterGap bool
	waited   []waitedFor
	// in says which function of the library much of the line went into.
	in string
}

// listings reads the source of functions. lines are the rows by line, hottest first.
func (r *Report) listings(functions, lines []tally.Row) []listing {
	hot := map[tally.Place][]tally.Row{}
	for _, function := range functions {
		hot[function.Place] = nil
	}
	for _, line := range lines {
		if rows, ok := hot[functionOf(line)]; ok {
			hot[functionOf(line)] = append(rows, line)
		}
	}
	files := source.NewReader(r.profile, r.opts.SourceMap)
	waited := r.waitedRows()
	listings := make([]listing, len(functions))
	for i, function := range functions {
		if function.File == "" {
			listings[i] = listing{function: function, problem: withoutSource(function)}
			continue
		}
		var own []tally.Row
		var elsewhere []listedLine
		for _, row := range hot[function.Place] {
			if row.File == function.File {
				own = append(own, row)
			} else if len(elsewhere) < maxBareLines {
				elsewhere = append(elsewhere, listedLine{
					number: row.Line, file: row.File, text: "(in " + path.Base(row.File) + ")", values: row.Values(), afterGap: len(elsewhere) == 0,
				})
			}
		}
		listings[i] = newListing(function, own, files.Read(function.File))
		listings[i].lines = append(listings[i].lines, elsewhere...)
		r.addWaited(&listings[i], waited)
		r.addCallees(&listings[i], own)
	}
	return listings
}

func (r *Report) addCallees(l *listing, rows []tally.Row) {
	callees := map[int64]string{}
	for _, row := range rows {
		if r.isNoticeable(row.Values()) {
			callees[row.Line] = asideOf(row, r.events[:r.leading]).in()
		}
	}
	for n, line := range l.lines {
		if line.file == "" {
			l.lines[n].in = callees[line.number]
		}
	}
}

func (r *Report) isNoticeable(values []stats.Estimate) bool {
	for i, part := range values[:r.leading] {
		if ratio(part.Value, r.total(i)) >= noticeable {
			return true
		}
	}
	return false
}

// notes returns what stands under a line: where its time went, and the instructions that it waited for.
func (line *listedLine) notes() (notes []string) {
	if line.in != "" {
		notes = append(notes, indentOf(line.text)+"└ "+line.in)
	}
	for _, w := range line.waited {
		notes = append(notes, w.under(line.text))
	}
	return notes
}

func indentOf(source string) string { return source[:len(source)-len(strings.TrimLeft(source, " "))] }

func functionOf(line tally.Row) tally.Place {
	return tally.Place{Function: line.Function, File: line.Home, Object: line.Object}
}

func newListing(function tally.Row, hot []tally.Row, file source.File) listing {
	l := listing{function: function, problem: file.Problem, hasText: file.Lines != nil}
	byNumber := map[int64][]stats.Estimate{}
	want := func(from, to int64) {
		for number := max(from, 1); number <= min(to, int64(len(file.Lines))); number++ {
			if _, ok := byNumber[number]; !ok {
				byNumber[number] = nil
			}
		}
	}
	if file.Lines == nil {
		hot = hot[:min(len(hot), maxBareLines)]
	}
	start, tabWidth := startLine(function), tabWidthOf(file.Lines)
	want(start, start)
	for _, row := range hot[:min(len(hot), maxHotLines)] {
		if row.Line >= start {
			want(max(row.Line-contextLines, start), contextEnd(file.Lines, row.Line))
		}
		want(row.Line, row.Line)
		if row.Line > int64(len(file.Lines)) && l.problem == "" {
			l.problem = fmt.Sprintf("%s has changed since the build: it has no line %d", function.File, row.Line)
		}
		byNumber[row.Line] = nil
	}
	// A mark for a gap takes a line itself, so the shortest gaps are filled.
	numbers := slices.Sorted(maps.Keys(byNumber))
	for i := 1; i < len(numbers); i++ {
		if numbers[i-1] > 0 && numbers[i]-numbers[i-1] <= contextLines {
			want(numbers[i-1], numbers[i])
		}
	}
	for _, row := range hot {
		if _, ok := byNumber[row.Line]; ok {
			byNumber[row.Line] = row.Values()
		}
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		line := listedLine{number: number, values: byNumber[number]}
		if number > 0 && number <= int64(len(file.Lines)) {
			line.text = expandTabs(clip(file.Lines[number-1], maxLineWidth), tabWidth)
		} else if number <= 0 {
			line.text = "(code without a line)"
		}
		line.afterGap = l.hasText && len(l.lines) > 0 && l.lines[len(l.lines)-1].number != number-1
		l.lines = append(l.lines, line)
	}
	return l
}

// contextEnd is the last line to show after a hot one. A brace in the first
// column ends the function, and blank lines add nothing.
func contextEnd(lines []string, hot int64) int64 {
	end := hot
	for number := hot; number > 0 && number-hot <= contextLines && number <= int64(len(lines)); number++ {
		line := lines[number-1]
		if strings.TrimSpace(line) != "" {
			end = number
		}
		if strings.HasPrefix(line, "}") {
			break
		}
	}
	return end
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

// tabWidthOf is narrow unless the file also indents with spaces, as GNU's style does.
func tabWidthOf(lines []string) int {
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "      ") }) {
		return 8
	}
	return 4
}

func expandTabs(line string, tabWidth int) string {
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
	return r.listings(r.hottest(r.rows(tally.ByFunction), usualListings, r.leading), r.rows(tally.ByLine))
}
