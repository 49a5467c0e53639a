package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

const usualParts = 10

// A breakdown splits one event by a label of memory samples.
type breakdown struct {
	event       int
	label, noun string
	parts       []memoryPart // the most cycles first, or else the most events
}

type memoryPart struct {
	name    string
	count   stats.Estimate
	cycles  float64 // Σ latency × period; 0 where loads were not timed
	samples []*pprof.Sample
}

func (p memoryPart) meanLatency() float64 { return ratio(p.cycles, p.count.Value) }

// breakdowns splits each shown event that has the labels by source and by variable.
func (r *Report) breakdowns() []breakdown {
	var breakdowns []breakdown
	labels := []breakdown{{label: schema.LabelSource, noun: "data source"}, {label: schema.LabelData, noun: "variable"}}
	for _, by := range labels {
		groups := groupBy(r.samples, func(s *pprof.Sample) (string, bool) {
			if values := s.Label[by.label]; len(values) > 0 {
				return values[0], true
			}
			return "", false
		})
		byEvent := make([][]memoryPart, r.shown)
		for name, samples := range groups {
			sums := r.sum(samples)
			for i, count := range sums[:r.shown] {
				part := memoryPart{name: name, count: count, samples: samples}
				cycles := tally.LatencySum(r.events, r.events[i].Name)
				if cycles >= 0 {
					part.cycles = sums[cycles].Value
				}
				if count.Value > 0 && !tally.IsLatencySum(r.events, r.events[i].Name) {
					byEvent[i] = append(byEvent[i], part)
				}
			}
		}
		for i, parts := range byEvent {
			slices.SortFunc(parts, func(a, b memoryPart) int {
				return cmp.Or(cmp.Compare(b.cycles, a.cycles), cmp.Compare(b.count.Value, a.count.Value), strings.Compare(a.name, b.name))
			})
			if len(parts) > 0 && (by.label == schema.LabelSource || mayHaveAddresses(&r.events[i])) {
				breakdowns = append(breakdowns, breakdown{i, by.label, by.noun, parts})
			}
		}
	}
	slices.SortStableFunc(breakdowns, func(a, b breakdown) int { return a.event - b.event })
	return breakdowns
}

// mayHaveAddresses is false where an event's variables are only those few that its instructions
// name. A table of them would mislead, and --by data accounts for the rest.
func mayHaveAddresses(e *tally.Event) bool {
	return e.Unit != schema.Nanoseconds && e.Kind != tally.Simulated && e.Recorded.Blame != profile.BlameStalled
}

// latencyCells gives a part's mean latency and its share of all latency.
func (r *Report) latencyCells(b breakdown, part memoryPart) (mean, share string) {
	if part.cycles == 0 {
		return "", ""
	}
	all := r.totals[tally.LatencySum(r.events, r.events[b.event].Name)].Value
	return fmt.Sprintf("%.1f", part.meanLatency()), shareCell(part.cycles, all)
}

func (r *Report) writeMemory(w io.Writer) {
	for _, b := range r.breakdowns() {
		e := &r.events[b.event]
		section(w, e.Name+" by "+b.noun+":")
		g := table.Table{Columns: append(figureColumns(e, ""), table.Column{Title: "mean cycles"}, table.Column{Title: "of all latency"}, table.Column{Title: b.noun, Left: true})}
		n := r.limit(len(b.parts), usualParts)
		for _, part := range b.parts[:n] {
			mean, share := r.latencyCells(b, part)
			g.Add(append(figureCells(e, part.count, r.total(b.event)), mean, share, part.name)...)
		}
		g.Write(w)
		if n < len(b.parts) {
			text.Paragraph(w, "  ", text.Count(len(b.parts)-n)+" more; -n all shows them.")
		}
	}
}
