package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
)

func (r *Report) writeSource(w io.Writer) {
	listings := r.hotListings()
	if len(listings) == 0 {
		section(w, "There are no samples to show.")
		return
	}
	few := false
	for _, l := range listings {
		section(w, strings.TrimSpace(functionTitle(l.function)+"  "+l.function.File))
		if l.problem != "" {
			text.Paragraph(w, "  ", l.problem+".")
		}
		few = r.writeListing(w, l) || few
	}
	fmt.Fprintln(w)
	text.Paragraph(w, "  ", blankLegend(r.events[:r.leading]))
	remark := r.unmovedRemark()
	if remark != "" {
		text.Paragraph(w, "  ", remark)
	}
	if !r.opts.Cumulative && slices.ContainsFunc(listings, func(l listing) bool { return l.function.InlinedIn != "" }) {
		text.Paragraph(w, "  ", "Inlined code is listed on its own; --cum adds it to the line that calls it.")
	}
	if r.leading > r.fitting() && len(r.opts.Events) == 0 {
		text.Paragraph(w, "  ", "For a narrower listing, pick events with -e.")
	}
	r.writeLegend(w, r.leading, few)
}

// writeListing reports whether it marked a figure as resting on few samples.
func (r *Report) writeListing(w io.Writer, l listing) (few bool) {
	events, metrics := r.events[:r.leading], r.metrics.ofPlaces()
	var g table.Table
	for _, e := range events {
		switch e.Kind {
		case tally.Sampled:
			g.Columns = append(g.Columns, table.Column{Group: e.Name}, table.Column{Title: "95%"}, table.Column{Title: "samples "})
		case tally.Simulated:
			g.Columns = append(g.Columns, simulatedColumn(&e, g.Columns), table.Column{}, table.Column{})
		default:
			g.Columns = append(g.Columns, table.Column{Title: e.Name, Apart: true}, table.Column{}, table.Column{})
		}
	}
	for _, m := range metrics {
		g.Columns = append(g.Columns, table.Column{Title: m.name + " ", Apart: true})
	}
	g.Columns = append(g.Columns, table.Column{Title: "line", Apart: true}, table.Column{Left: true})
	add := func(values []stats.Estimate, number, code string) {
		cells := make([]string, 0, len(g.Columns))
		if values != nil {
			for i := range events {
				f := compact(&events[i], values[i])
				few = few || f.few
				cells = append(cells, f.estimate, f.interval, f.markedSamples())
			}
			for _, m := range metrics {
				cells = append(cells, m.of(values).marked())
			}
		}
		g.Add(append(cells[:len(g.Columns)-2], number, "│ "+code)...)
	}
	add(l.function.Values(), "all", r.shares(l.function.Values()))
	for _, line := range l.lines {
		if line.afterGap {
			add(nil, "…", "")
		}
		add(line.values, strconv.FormatInt(line.number, 10), line.text)
		for _, note := range line.notes() {
			add(nil, "", note)
		}
	}
	g.Write(w)
	return few
}

// shares says how much of each of the first events the values hold.
func (r *Report) shares(values []stats.Estimate) string {
	var shares []string
	for i, part := range values[:min(r.leading, usualEvents)] {
		if part.Value > 0 && r.total(i) > 0 {
			shares = append(shares, text.Percent(part.Value/r.total(i))+" of "+r.events[i].Name)
		}
	}
	return strings.Join(shares, ", ")
}

// blankLegend says what the blank cells of a listing mean.
func blankLegend(events []tally.Event) string {
	var bounds []string
	for i := range events {
		e := &events[i]
		_, high := e.Bounds(stats.Estimate{})
		if math.IsInf(high, 1) {
			bounds = append(bounds, "an unknown amount of "+e.Name)
		} else if e.Kind == tally.Sampled {
			bounds = append(bounds, describe(e, stats.Estimate{}).estimate+" "+e.Name)
		}
	}
	if len(bounds) == 0 {
		return "A line without figures had no events."
	}
	return "A line without samples had " + strings.Join(bounds, ", ") + "."
}
