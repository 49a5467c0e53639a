package report

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

// WriteHotLines writes the n hottest lines of the first event that has any,
// under a heading. It writes nothing for a profile without samples.
func WriteHotLines(w io.Writer, p *profile.Profile, n int) error {
	out := bufio.NewWriter(w)
	view := tally.ViewOf(p, tally.ChargeOwn, nil)
	for _, e := range tally.Events(p) {
		events := []tally.Event{e}
		rows := view.Sum(p.Pprof.Sample, events, tally.ByLine, false)
		if len(rows) == 0 {
			continue
		}
		rows = rows[:min(n, len(rows))]
		fmt.Fprintf(out, "Hottest lines by %s:\n", text.Safe(e.Name))
		g := table.Table{Columns: append(figureColumns(&e, ""), subjectColumns(tally.ByLine)...)}
		where := newLocator(rows)
		few := false
		for _, row := range rows {
			few = few || e.Few(row.Own[0])
			g.Add(append(figureCells(&e, row.Own[0], e.Total()), subjectCells(row, tally.ByLine, events, where)...)...)
		}
		g.Write(out)
		if few {
			text.Paragraph(out, "  ", fewLegend)
		}
		advice := callerWithoutSource(rows[0], p.Runs)
		if advice != "" && !e.Few(rows[0].Own[0]) {
			text.Paragraph(out, "  ", advice+".")
		}
		break
	}
	return out.Flush()
}

var fewLegend = fewMark + " rests on fewer than " + strconv.Itoa(stats.FewSamples) + " samples, so it is rough."

// valueTitle heads the column of an event's values.
func valueTitle(e *tally.Event) string {
	if e.Kind.Whole() {
		return "count"
	}
	return "estimate"
}

// simulatedColumn is the one column of a simulated event. Those of a table share a heading.
func simulatedColumn(e *tally.Event, before []table.Column) table.Column {
	c := table.Column{Title: strings.TrimSuffix(e.Name, schema.SimulatedSuffix), Group: "simulated"}
	for _, other := range slices.Backward(before) {
		if !other.InGroup() {
			if other.Group == c.Group {
				c.Group = ""
			}
			break
		}
	}
	return c
}

func figureColumns(e *tally.Event, group string) []table.Column {
	return []table.Column{{Title: "share", Group: group}, {Title: valueTitle(e)}, {Title: "95% interval"}, {Title: "samples "}}
}

func figureCells(e *tally.Event, part stats.Estimate, total float64) []string {
	f := describe(e, part)
	return []string{shareCell(part.Value, total), f.estimate, f.interval, f.markedSamples()}
}

// shareCell is blank for nothing, but keeps its column.
func shareCell(part, total float64) string {
	if part == 0 || total <= 0 {
		return " "
	}
	return text.Percent(part / total)
}

// A locator names files briefly: with their folder only where two share a name.
type locator map[string]string

func newLocator(rows []tally.Row) locator {
	short := locator{}
	first := map[string]string{}
	for _, row := range rows {
		base := path.Base(row.File)
		if other, ok := first[base]; !ok {
			first[base] = row.File
		} else if other != row.File {
			for _, file := range []string{other, row.File} {
				short[file] = path.Join(path.Base(path.Dir(file)), base)
			}
			if short[other] == short[row.File] {
				short[other], short[row.File] = other, row.File
			}
		}
	}
	return short
}

// of returns "file.c:12", or the name of the object where the file is unknown.
func (l locator) of(place tally.Place) string {
	name, ok := l[place.File]
	switch {
	case place.File == "" && place.Object == "":
		return "?"
	case place.File == "":
		return path.Base(place.Object)
	case !ok:
		name = path.Base(place.File)
	}
	if place.Line == 0 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, place.Line)
}
