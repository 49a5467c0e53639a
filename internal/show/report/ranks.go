package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
)

const unevenFunctions = 5

// A Spread says how one event, or one function's part of it, differs between ranks.
type Spread struct {
	Event    string `json:"event"`
	Function string `json:"function,omitempty"`

	Least     float64 `json:"least"`
	LeastRank int64   `json:"least_rank"`
	Mean      float64 `json:"mean"`
	Most      float64 `json:"most"`
	MostRank  int64   `json:"most_rank"`
	// Imbalance is Most ÷ Mean − 1.
	Imbalance float64 `json:"imbalance"`
	// Significant is set when sampling alone would rarely give such a Most.
	Significant bool `json:"significant"`

	unit string
}

// byRank splits the samples among the ranks, some of which may have none. It
// is nil with fewer than two.
func (r *Report) byRank() map[int64][]*pprof.Sample {
	ranks := groupBy(r.samples, func(s *pprof.Sample) (int64, bool) { return pprofio.NumLabel(s, schema.LabelRank) })
	if len(ranks) == 0 {
		return nil
	}
	for _, run := range r.profile.Runs {
		if run.Rank != nil && ranks[int64(*run.Rank)] == nil {
			ranks[int64(*run.Rank)] = nil
		}
	}
	if len(ranks) < 2 {
		return nil
	}
	return ranks
}

// spreads compares the ranks' totals of each shown event, then the functions
// that put the most extra of the first event on one rank, if that is noticeable.
func (r *Report) spreads() []Spread {
	groups := r.byRank()
	if groups == nil {
		return nil
	}
	ranks := slices.Sorted(maps.Keys(groups))
	var spreads []Spread
	for i := range r.shown {
		e := &r.events[i]
		totals := make([]stats.Estimate, len(ranks))
		for n, rank := range ranks {
			for _, s := range groups[rank] {
				e.AddTo(&totals[n], s)
			}
			if e.Exact && r.opts.Window == nil {
				totals[n].Variance = 0
			}
		}
		spread := newSpread(e, ranks, totals, 1)
		if spread.Most > 0 {
			spreads = append(spreads, spread)
		}
	}

	functions := map[string][]stats.Estimate{}
	for n, rank := range ranks {
		for _, row := range r.view.Sum(groups[rank], r.events[:1], tally.ByFunction, r.opts.Cumulative) {
			if functions[row.ShortName] == nil {
				functions[row.ShortName] = make([]stats.Estimate, len(ranks))
			}
			sum := &functions[row.ShortName][n]
			sum.Value += row.Values()[0].Value
			sum.Variance += row.Values()[0].Variance
		}
	}
	var uneven []Spread
	for function, parts := range functions {
		spread := newSpread(&r.events[0], ranks, parts, len(functions))
		spread.Function = function
		if spread.Most-spread.Mean >= noticeable*r.totals[0].Value/float64(len(ranks)) {
			uneven = append(uneven, spread)
		}
	}
	slices.SortFunc(uneven, func(a, b Spread) int {
		return cmp.Or(cmp.Compare(b.Most-b.Mean, a.Most-a.Mean), strings.Compare(a.Function, b.Function))
	})
	return append(spreads, uneven[:min(len(uneven), unevenFunctions)]...)
}

// newSpread compares parts, one for each rank. The largest of many is high by
// chance, so its test allows for the number of ranks and of rows looked at.
func newSpread(e *tally.Event, ranks []int64, parts []stats.Estimate, rows int) Spread {
	s := Spread{Event: e.Name, unit: e.Unit, Least: math.Inf(1), Most: math.Inf(-1)}
	var variance float64
	for n, part := range parts {
		s.Mean += part.Value / float64(len(parts))
		if part.Value < s.Least {
			s.Least, s.LeastRank = part.Value, ranks[n]
		}
		if part.Value > s.Most {
			s.Most, s.MostRank, variance = part.Value, ranks[n], part.Variance
		}
	}
	s.Imbalance = max(ratio(s.Most, s.Mean)-1, 0)
	z := math.Sqrt2 * math.Erfinv(1-2*0.05/float64(len(parts)*rows))
	s.Significant = s.Most > s.Least && s.Most-s.Mean > z*math.Sqrt(variance*(1-1/float64(len(parts))))
	return s
}

// A spreadLine is a Spread in words.
type spreadLine struct{ Name, Least, Mean, Most, Imbalance, Verdict string }

func (s Spread) line() spreadLine {
	l := spreadLine{
		Name:      s.Event,
		Least:     fmt.Sprintf("%s (rank %d)", text.Amount(s.Least, s.unit), s.LeastRank),
		Mean:      text.Amount(s.Mean, s.unit),
		Most:      fmt.Sprintf("%s (rank %d)", text.Amount(s.Most, s.unit), s.MostRank),
		Imbalance: fmt.Sprintf("+%.1f%%", 100*s.Imbalance),
	}
	if s.Function != "" {
		l.Name += " in " + s.Function
	}
	if s.Least == 0 && s.Function != "" {
		l.Least = fmt.Sprintf("no samples (rank %d)", s.LeastRank)
	}
	if !s.Significant {
		l.Verdict = "within noise"
	}
	return l
}

const imbalanceRemark = "Imbalance is most ÷ mean − 1. Ranks that spin while they wait have even totals, and show it in their functions."

func (r *Report) writeRanks(w io.Writer) {
	spreads := r.spreads()
	if len(spreads) == 0 {
		return
	}
	section(w, "Between ranks:")
	g := table.Table{Columns: []table.Column{{Title: "least"}, {Title: "mean"}, {Title: "most"}, {Title: "imbalance"}, {Left: true}, {Title: "of", Left: true}}}
	for _, spread := range spreads {
		l := spread.line()
		g.Add(l.Least, l.Mean, l.Most, l.Imbalance, l.Verdict, l.Name)
	}
	g.Write(w)
	text.Paragraph(w, "  ", imbalanceRemark)
}
