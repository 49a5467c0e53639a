// Package report presents a profile: as text, JSON, CSV and a web page.
package report

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// Options choose what a report shows.
type Options struct {
	By         tally.Grain
	Cumulative bool
	// Charge may be empty, for the one that suits By.
	Charge tally.Charge
	// Focus keeps the stacks with a frame that matches, and Hide charges such frames to their callers. Both may be nil.
	Focus, Hide *regexp.Regexp
	// Events names the events to show, the first of which orders the rows. None means all.
	Events []string
	Window *Window
	// Limit is the number of rows, or of functions with Source. 0 leaves it to
	// the format, and a negative one means all.
	Limit int

	Source, Topdown bool
	// Layout, unless nil, names the type to draw. An empty name means the costliest.
	Layout *string
	// Sharing shows the cache lines that threads contend for.
	Sharing bool
	// Metrics replaces the built-in metrics that the events allow.
	Metrics []metric.Metric
	// Machine is the one that was recorded.
	Machine *event.Machine

	SourceMap  source.Map
	SymbolDirs []string
}

// A Report is a profile made ready to be written in any format.
type Report struct {
	opts    Options
	profile *profile.Profile
	samples []*pprof.Sample // those in the window and in focus
	view    *tally.View

	// events has the shown ones first. The rest feed metrics and top-down.
	events []tally.Event
	shown  int
	// leading is how many of the shown events stand side by side: all but the
	// inputs of top-down, whose categories say more in less room.
	leading int
	// totals holds each event's attributed sum over samples.
	totals []stats.Estimate

	accounts []tally.Account
	findings []profile.Finding
	metrics  metricSet
	tree     *tree // nil without top-down events
	fields   fieldView
}

// New prepares a report.
func New(p *profile.Profile, opts Options) (*Report, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	if len(p.Pprof.SampleType) == 0 {
		return nil, errors.New("the profile holds no events; record it again")
	}
	r := &Report{opts: opts, profile: p, samples: p.Pprof.Sample, events: tally.Events(p)}
	r.accounts = tally.Accounts(p, r.events)
	r.findings = finding.OfProfile(p.Runs)

	if opts.Window != nil {
		var err error
		r.opts.Window = new(*opts.Window)
		r.samples, err = r.opts.Window.cut(p)
		if err != nil {
			return nil, err
		}
	}
	if err := r.applyFocus(); err != nil {
		return nil, err
	}
	r.view = tally.ViewOf(p, opts.charge(), opts.Hide)
	if err := r.deriveTopdown(); err != nil {
		return nil, err
	}
	r.auditAgain()
	r.findings = finding.Ranked(r.findings)
	if err := r.choose(opts.Events); err != nil {
		return nil, err
	}
	r.totals = r.sum(r.samples)
	r.limitClocks()
	if err := r.prepareFields(); err != nil {
		return nil, err
	}
	ofMetrics, err := metric.CheckEvents(opts.Metrics, r.countTable())
	if err != nil {
		return nil, err
	}
	r.findings = finding.Ranked(append(r.findings, ofMetrics...))
	r.metrics = r.newMetricSet()
	return r, nil
}

// choose moves the events to show to the front.
func (r *Report) choose(names []string) error {
	names = slices.Clone(names)
	for i, name := range names {
		found := tally.Find(r.events, name)
		if found < 0 {
			return fmt.Errorf("the profile has no event %q%s", name, tally.Choices(r.events, name, "it has"))
		}
		names[i] = r.events[found].Name
	}
	var inputs []string
	if len(names) == 0 {
		for _, e := range r.events {
			if r.tree.onlyFeeds(e.Name) {
				inputs = append(inputs, e.Name)
			} else if !e.Derived {
				names = append(names, e.Name)
			}
		}
	}
	// A top-down category has no samples of its own, so its clock stands beside it.
	if r.tree != nil && slices.ContainsFunc(names, topdown.IsDerived) {
		names = slices.Concat(names, r.tree.root.Events)
	}
	for _, name := range slices.Concat(names, inputs) {
		i := tally.Index(r.events, name)
		if i >= r.shown {
			e := r.events[i]
			r.events = slices.Insert(slices.Delete(r.events, i, i+1), r.shown, e)
			r.shown++
		}
	}
	if r.shown == 0 {
		r.shown = len(r.events)
	}
	r.leading = max(r.shown-len(inputs), 1)
	return nil
}

// sum adds up each event over the attributed ones of samples.
func (r *Report) sum(samples []*pprof.Sample) []stats.Estimate {
	sums := make([]stats.Estimate, len(r.events))
	for _, s := range samples {
		if !pprofio.IsUnattributed(s) {
			for i := range r.events {
				r.events[i].AddTo(&sums[i], s)
			}
		}
	}
	return sums
}

// total is what shares of an event are taken of: its whole count, as in pprof,
// or in a window what was sampled there.
func (r *Report) total(event int) float64 {
	if r.opts.Window != nil {
		return r.totals[event].Value
	}
	return r.events[event].Total()
}

// rows returns the places that hold some of the shown events, hottest first.
func (r *Report) rows(by tally.Grain) []tally.Row {
	return slices.DeleteFunc(r.view.Sum(r.samples, r.events, by, r.opts.Cumulative), func(row tally.Row) bool {
		return !slices.ContainsFunc(row.Values()[:r.shown], func(part stats.Estimate) bool { return part.Value != 0 })
	})
}

// limit returns how many of n things to show, given the format's usual number.
func (r *Report) limit(n, usual int) int {
	switch {
	case r.opts.Limit < 0:
		return n
	case r.opts.Limit == 0:
		return min(n, usual)
	}
	return min(n, r.opts.Limit)
}

// standsOut is the share of another event that keeps a row beyond the usual number.
const standsOut = 0.05

// leadingRows returns the first rows and, unless the user set their number, those
// that matter to another of the first events. sums returns a row's sum of each event.
func leadingRows[R any](r *Report, rows []R, usual, events int, sums func(R) []stats.Estimate) []R {
	n := r.limit(len(rows), usual)
	kept := slices.Clone(rows[:n])
	if r.opts.Limit != 0 {
		return kept
	}
	for _, row := range rows[n:] {
		values := sums(row)
		for i := 1; i < events; i++ {
			if ratio(values[i].Value, r.total(i)) >= standsOut {
				kept = append(kept, row)
				break
			}
		}
	}
	return kept
}

// hottest is leadingRows for the rows of code.
func (r *Report) hottest(rows []tally.Row, usual, events int) []tally.Row {
	return leadingRows(r, rows, usual, events, func(row tally.Row) []stats.Estimate { return row.Own })
}
