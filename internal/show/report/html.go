package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/page"
	"github.com/hwprof/hwprof/profile"
)

var (
	//go:embed report.html
	pageBody string
	//go:embed report.css
	pageStyle string
	//go:embed report.js
	pageScript string
)

// pageView is what report.html shows.
type pageView struct {
	Findings   []profile.Finding
	Budget     budgetView
	Accounts   []accountLine
	Remarks    []string
	Metrics    []metricView
	Tree       *branch
	TreeTitle  string
	Events     []eventView
	Cumulative bool
	// Sampled is false where no event has samples, SAVs or intervals to show.
	Sampled     bool
	Types       typesView
	Memory      []memoryView
	Sharing     *sharingView
	Spreads     []spreadLine
	Columns     []columnView // of every listing
	Listings    []listingView
	Legend      struct{ Few, Unattributed, Listings, Unmoved, Imbalance string }
	ViewCommand string
}

type metricView struct{ Name, Value, About string }

// An eventView is what changes when an event is picked.
type eventView struct {
	Name            string
	Tables          []tableView
	Timeline, Ranks *chart
}

type memoryView struct {
	Title, Noun string
	Sampled     bool
	Chart       *chart
	Rows        []memoryRowView
}

type memoryRowView struct {
	Name string
	figureView
	Mean, LatencyShare cellView
}

// Page returns the report as a web page. paths are the profiles that it is of.
func (r *Report) Page(paths []string) (page.Page, error) {
	if r.opts.By == tally.ByAddress {
		return page.Page{}, errors.New("the page has lines and functions, not addresses; leave out one of --html and --by address")
	}
	if slices.Contains([]tally.Grain{tally.ByThread, tally.ByProcess, tally.ByObject}, r.opts.By) {
		return page.Page{}, fmt.Errorf("the page has lines and functions; leave out one of --html and --by %s", r.opts.By)
	}
	v := pageView{
		Findings: finding.WithoutArguments(r.findings, r.profile.Runs),
		Remarks:  remarks(r.profile.Runs, r.accounts, r.events), Cumulative: r.opts.Cumulative,
		Budget:      r.budgetView(),
		ViewCommand: clip(text.Command(append([]string{"hwprof", "view"}, paths...)...), 500),
	}
	v.Legend.Few, v.Legend.Unattributed = fewLegend, unattributedRemark(r.events[:r.leading])
	v.Legend.Listings, v.Legend.Imbalance = blankLegend(r.events[:r.leading]), imbalanceRemark
	for _, a := range r.accounts {
		v.Sampled = v.Sampled || a.Kind != profile.KindSimulated && !a.Plain
		v.Accounts = append(v.Accounts, accountLines(a)...)
	}
	if r.opts.Window != nil {
		v.Remarks = append(v.Remarks, r.windowTitle()+". "+windowRemark)
	}
	v.Remarks = append(v.Remarks, r.filterRemarks()...)
	for _, m := range r.metrics.ofRun() {
		v.Metrics = append(v.Metrics, metricView{m.name, m.total.text, m.about})
	}
	for _, spread := range r.spreads() {
		v.Spreads = append(v.Spreads, spread.line())
	}
	v.Memory = r.memoryViews()
	r.addPlaces(&v)
	r.addCharts(v.Events)

	body := template.Must(template.New("report").Funcs(template.FuncMap{
		"safe": text.Safe, "safeLines": text.SafeLines, "percent": text.Percent, "breakCommand": breakCommand, "breakable": v.breakable,
		"hundredths":  func(share float64) string { return fmt.Sprintf("%.1f", 100*min(max(share, 0), 1)) },
		"thousandths": func(share float64) string { return fmt.Sprintf("%.3f", 100*share) },
	}).Parse(pageBody + layoutBody))
	var html strings.Builder
	err := body.Execute(&html, v)
	title, about := r.heading(text.Program)
	return page.Page{
		Title: title, Subtitle: about,
		Body: template.HTML(html.String()), Style: template.CSS(pageStyle + layoutStyle), Script: template.JS(pageScript),
	}, err
}

// breakable lets a long title wrap after its dots and underscores. Where all events are simulated it drops that
// suffix, since the page says so once, above.
func (v *pageView) breakable(title string) template.HTML {
	if !v.Sampled {
		title = strings.TrimSuffix(title, schema.SimulatedSuffix)
	}
	escaped := template.HTMLEscapeString(text.Safe(title))
	if len(title) > 12 {
		escaped = strings.NewReplacer(".", ".<wbr>", "_", "_<wbr>").Replace(escaped)
	}
	return template.HTML(escaped)
}

func (r *Report) addCharts(events []eventView) {
	spans, samples := r.timeline()
	ranks := r.byRank()
	for i := range events {
		if r.totals[i].Value <= 0 {
			continue
		}
		if spans != nil {
			events[i].Timeline = new(r.timelineChart(i, spans, samples))
		}
		// A bar for each of a thousand ranks, for each event, would swamp the page.
		if ranks != nil && (i == 0 || len(ranks) <= maxBars) {
			events[i].Ranks = new(r.rankChart(i, ranks))
		}
	}
}

func (r *Report) memoryViews() []memoryView {
	var views []memoryView
	for _, b := range r.breakdowns() {
		view := memoryView{Title: r.events[b.event].Name + " by " + b.noun, Noun: b.noun, Sampled: r.events[b.event].Kind == tally.Sampled}
		if histogram, ok := r.latencyChart(b); ok {
			view.Chart = &histogram
		}
		for _, part := range b.parts[:r.limit(len(b.parts), 2*usualParts)] {
			mean, share := r.latencyCells(b, part)
			view.Rows = append(view.Rows, memoryRowView{
				clip(part.name, maxNameWidth), r.figureView(b.event, part.count),
				cellView{Text: mean, Value: part.meanLatency()}, cellView{Text: share, Value: part.cycles},
			})
		}
		views = append(views, view)
	}
	return views
}
