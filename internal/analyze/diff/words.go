package diff

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

const (
	nanoseconds = "nanoseconds"
	fewRows     = 5
)

// A document is a comparison in words. Text, Markdown and the page share it.
type document struct {
	Sides    []sideWords
	Sections []section
	Gates    []gateWords
	Findings []profile.Finding
}

type sideWords struct{ Title, Files, About string }

type gateWords struct {
	Failed   bool
	Sentence string
}

type section struct {
	Title, Remark string
	// Subject heads the columns that name a row: "function" or "line". It is empty for totals.
	Subject string
	Entries []entry
}

type entry struct {
	Event, Function, Where, Path         string
	Base, New, Change, Interval, Verdict string
	Significant                          bool
	// The page sorts and draws by these. Share is of the event, from 0 to 1.
	BaseValue, NewValue, Delta, Share float64
}

// document lists up to limit significant rows in each table, and others to
// make up atLeast. A table without significant rows shows a few all the same.
func (c *Comparison) document(limit, atLeast int) document {
	switch {
	case c.opts.Limit > 0:
		limit, atLeast = c.opts.Limit, c.opts.Limit
	case c.opts.Limit < 0:
		limit, atLeast = math.MaxInt, math.MaxInt
	}
	d := document{Findings: c.findings}
	for _, s := range c.sides {
		d.Sides = append(d.Sides, s.words())
	}
	d.Sections = append(d.Sections, c.totals("Totals", func(e *event) change { return e.total }))
	if c.opts.Focus != nil {
		d.Sections = append(d.Sections, c.totals("Totals under "+c.opts.Focus.String(), func(e *event) change { return *e.focus }))
	}
	for _, t := range c.tables {
		d.Sections = append(d.Sections, t.words(limit, atLeast))
	}
	for _, v := range c.verdicts {
		d.Gates = append(d.Gates, gateWords{v.failed, c.explain(v)})
	}
	return d
}

func (s *side) words() sideWords {
	var about []string
	if runs := s.ledger.Runs; len(runs) > 0 && len(runs[0].Command) > 0 {
		about = append(about, text.Command(runs[0].Command...))
	}
	if len(s.repeats) > 1 {
		about = append(about, "mean of "+text.Plural(len(s.repeats), "run"))
	} else if len(s.ledger.Runs) > 1 {
		about = append(about, "sum of "+text.Plural(len(s.ledger.Runs), "run"))
	}
	return sideWords{s.title, firstFew(s.paths), strings.Join(about, ", ")}
}

func (c *Comparison) totals(title string, of func(*event) change) section {
	s := section{Title: title}
	var estimated []string
	for _, e := range c.shown {
		total := of(e)
		entry := e.entry(total, total.beyondNoise(intervalTail))
		if total.twoCounts() {
			entry.Verdict, entry.Significant = "", false
		}
		if root := e.root; root != nil && root != e && of(root).base.mean() > 0 && of(root).next.mean() > 0 {
			entry.Where = fmt.Sprintf("%.1f%% → %.1f%% of %s", 100*total.base.mean()/of(root).base.mean(), 100*total.next.mean()/of(root).next.mean(), e.unit)
		}
		if c.opts.Focus == nil && e.root == nil {
			entry.Where = e.unattributed()
		}
		if total.noise != noNoise && !e.base.derived {
			estimated = append(estimated, e.name)
		}
		s.Entries = append(s.Entries, entry)
	}
	switch {
	case len(estimated) == len(c.shown):
		s.Remark = "estimates"
	case len(estimated) > 0:
		s.Remark = "exact counts, but estimates for " + firstFew(estimated)
	case slices.ContainsFunc(c.shown, func(e *event) bool { return !e.base.derived }):
		s.Remark = "exact counts"
	}
	return s
}

// unattributed says how much of the totals is in no row, if that is worth saying.
func (e *event) unattributed() string {
	base, next := e.base.total.mean()-e.base.attributed.mean(), e.next.total.mean()-e.next.attributed.mean()
	if max(base, next) <= notableSlack*e.size() {
		return ""
	}
	return fmt.Sprintf("unattributed: %s → %s", e.format(base), e.format(next))
}

func (t *table) words(limit, atLeast int) section {
	s := section{Title: "By " + string(t.by), Subject: string(t.by)}
	rows := t.leading(limit, atLeast)
	switch {
	case len(t.rows) == 0:
		s.Remark = "no samples"
	case !slices.ContainsFunc(t.rows, func(r *row) bool { return r.known() }):
		s.Remark = "the largest changes in " + text.Plural(len(t.rows), "row") + ", whose noise is unknown"
		rows = t.leading(limit, limit)
	case t.significant == 0:
		s.Remark = "no change beyond noise in " + text.Plural(len(t.rows), "row")
		rows = t.leading(limit, max(atLeast, min(limit, fewRows)))
	default:
		s.Remark = fmt.Sprintf("%s of %s changed beyond noise", text.Count(t.significant), text.Plural(len(t.rows), "row"))
		if t.significant > limit {
			s.Remark += fmt.Sprintf("; these are the largest %s, and -n all shows the rest", text.Count(limit))
		}
	}
	for _, r := range rows {
		entry := r.event.entry(r.change, r.significant)
		entry.Function, entry.Path, entry.Where, entry.Share = r.place.Name, r.place.File, r.where(t.by), r.share()
		s.Entries = append(s.Entries, entry)
	}
	return s
}

// where names a row's file and line, with the base's where they differ.
func (r *row) where(by tally.Grain) string {
	p := r.place
	if p.File == "" {
		return ""
	}
	file, baseFile := path.Base(p.File), path.Base(cmp.Or(p.BaseFile, p.File))
	switch {
	case by == tally.ByFunction || p.Line == 0 && p.BaseLine == 0:
		return file
	case p.Line == 0:
		return fmt.Sprintf("%s:%d (base)", baseFile, p.BaseLine)
	case p.BaseLine == 0 || p.BaseLine == p.Line:
		return fmt.Sprintf("%s:%d", file, p.Line)
	}
	return fmt.Sprintf("%s:%d (was %d)", file, p.Line, p.BaseLine)
}

func (e *event) entry(c change, significant bool) entry {
	out := entry{
		Event: e.name, Base: e.formatAmount(c.base, c.noise), New: e.formatAmount(c.next, c.noise), Change: c.words(),
		Verdict: "noise", Significant: significant, BaseValue: c.base.mean(), NewValue: c.next.mean(), Delta: c.delta(),
	}
	switch {
	case !c.known(), c.unsampled():
		out.Verdict = "unknown"
		return out
	case significant && c.delta() > 0:
		out.Verdict = "more"
	case significant:
		out.Verdict = "less"
	case c.noise == noNoise && c.delta() == 0:
		out.Verdict = "same"
	}
	switch low, high := c.bounds(); {
	case c.noise == noNoise && (low == high || high-low < 1e-9): // low may be infinite
		out.Interval = "exact"
	case math.IsInf(high, 1):
		out.Interval = text.Change(low) + " or more"
	default:
		out.Interval = text.Change(low) + " to " + text.Change(high)
	}
	return out
}

// formatAmount keeps "no samples" apart from a count of zero.
func (e *event) formatAmount(a amount, n noise) string {
	if a.sum.Value == 0 && n == poissonNoise {
		return "no samples"
	}
	return e.format(a.mean())
}

func (c change) words() string {
	switch {
	case c.unsampled():
		return "?"
	case math.IsInf(c.relative(), 1):
		return "new"
	}
	return text.Change(c.relative())
}

func (e *event) format(value float64) string { return text.Mean(value, e.unit) }
