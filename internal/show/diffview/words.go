// Package diffview writes a comparison as text, Markdown and a web page.
package diffview

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/profile"
)

// fewRows is how many rows a table shows although none is significant.
const fewRows = 5

// A document is a comparison in words. Text, Markdown and the page share it.
type document struct {
	Sides    []sideWords
	Sections []section
	Gates    []gateWords
	Findings []profile.Finding
}

type sideWords struct{ Title, Files, About string }

type gateWords struct {
	Outcome, Sentence string
	Passed            bool
}

type section struct {
	Title, Remark string
	// Subject heads the columns that name a row: "function", "line" or "field". It is empty for totals.
	Subject string
	Entries []entry
	// withEvent is set where the entries must name their event.
	withEvent bool
}

type entry struct {
	Event, Function, Where, Path         string
	Base, New, Change, Interval, Verdict string
	Significant                          bool
	// The page sorts and draws by these. Share is of the event, from 0 to 1.
	BaseValue, NewValue, Delta, Share float64
}

// A format says how much a document holds.
type format struct {
	// A table has up to limit significant rows, and others to make up atLeast.
	limit, atLeast int
	// published leaves out the commands' arguments, which may hold secrets.
	published bool
}

func newDocument(c *diff.Comparison, f format) document {
	switch {
	case c.Options.Limit > 0:
		f.limit, f.atLeast = c.Options.Limit, c.Options.Limit
	case c.Options.Limit < 0:
		f.limit, f.atLeast = math.MaxInt, math.MaxInt
	}
	d, sides := document{Findings: finding.Ranked(c.Findings)}, c.Sides()
	nameCommand := text.Command
	if f.published {
		nameCommand = text.Program
		d.Findings = finding.WithoutArguments(d.Findings, slices.Concat(sides[0].Runs, sides[1].Runs))
	}
	for _, s := range sides {
		d.Sides = append(d.Sides, describeSide(s, nameCommand))
	}
	totals := c.Totals(false)
	d.Sections = append(d.Sections, totalsSection("Totals", totals))
	if c.Options.Focus != nil {
		d.Sections = append(d.Sections, totalsSection("Totals under "+c.Options.Focus.String(), c.Totals(true)))
	}
	for _, t := range c.Tables {
		s := rowsSection(t, f)
		if c.Options.Cumulative {
			s.Title += ", with all that each calls"
		}
		s.withEvent = len(totals) > 1
		d.Sections = append(d.Sections, s)
	}
	for _, v := range c.Verdicts {
		d.Gates = append(d.Gates, describeGate(c, v))
	}
	return d
}

func describeSide(s diff.Side, nameCommand func(...string) string) sideWords {
	var about []string
	if len(s.Runs) > 0 && len(s.Runs[0].Command) > 0 {
		about = append(about, nameCommand(s.Runs[0].Command...))
	}
	if s.Repeats > 1 {
		about = append(about, "mean of "+text.Plural(s.Repeats, "run"))
	} else if len(s.Runs) > 1 {
		about = append(about, "sum of "+text.Plural(len(s.Runs), "run"))
	}
	return sideWords{s.Title, text.FirstFew(s.Paths), strings.Join(about, ", ")}
}

func totalsSection(title string, totals []diff.Total) section {
	s := section{Title: title, withEvent: true}
	var estimated []string
	for _, t := range totals {
		entry := newEntry(t.Event, t.Unit, t.Change)
		if t.Root != nil && t.Root.Base > 0 && t.Root.New > 0 {
			entry.Where = fmt.Sprintf("%.1f%% → %.1f%% of %s", 100*t.Base/t.Root.Base, 100*t.New/t.Root.New, t.Unit)
		}
		if t.Unattributed != nil {
			entry.Where = fmt.Sprintf("unattributed: %s → %s", text.Mean(t.Unattributed[0], t.Unit), text.Mean(t.Unattributed[1], t.Unit))
		}
		if !t.Counted && !t.Derived {
			estimated = append(estimated, t.Event)
		}
		s.Entries = append(s.Entries, entry)
	}
	counted := "exact counts"
	if slices.ContainsFunc(totals, func(t diff.Total) bool { return t.Counted && t.Mark == diff.Unknown }) {
		counted = "counts, with only one run on a side"
	}
	switch {
	case len(estimated) == len(totals):
		s.Remark = "estimates"
	case len(estimated) > 0:
		s.Remark = counted + ", but estimates for " + text.FirstFew(estimated)
	case slices.ContainsFunc(totals, func(t diff.Total) bool { return !t.Derived }):
		s.Remark = counted
	}
	return s
}

func rowsSection(t *diff.Table, f format) section {
	s := section{Title: "By " + string(t.By), Subject: string(t.By)}
	all := text.Plural(t.Len(), "row")
	switch {
	case t.Len() == 0:
		s.Remark = "no samples"
	case !t.NoiseKnown():
		s.Remark = "the largest changes in " + all + ", whose noise is unknown"
		f.atLeast = f.limit
	case t.Significant == 0:
		s.Remark = "no change beyond noise in " + all
		f.atLeast = max(f.atLeast, min(f.limit, fewRows))
	default:
		s.Remark = fmt.Sprintf("%s of %s changed beyond noise", text.Count(t.Significant), all)
		if t.Significant > f.limit {
			s.Remark += fmt.Sprintf("; these are the largest %s, and -n all shows the rest", text.Count(f.limit))
		}
	}
	rows := t.Leading(f.limit, f.atLeast)
	var names []string
	for _, r := range rows {
		names = append(names, r.Place.Name)
	}
	short := report.ShortNames(names)
	for _, r := range rows {
		entry := newEntry(r.Event, r.Unit, r.Change)
		entry.Function, entry.Path, entry.Where, entry.Share = short[r.Place.Name], r.Place.File, where(r.Place, t.By), r.Share
		if r.Field != nil {
			entry.Where = offsetWords(r.Field)
		}
		if r.Callee != "" {
			entry.Function += "  " + report.InCallee(r.Callee)
		}
		s.Entries = append(s.Entries, entry)
	}
	return s
}

// offsetWords says where a field lies, with the base's offset if it moved.
func offsetWords(f *diff.Field) string {
	switch {
	case f.Offset == nil && f.BaseOffset == nil:
		return ""
	case f.Offset == nil:
		return fmt.Sprintf("%d (base)", *f.BaseOffset)
	case f.BaseOffset == nil || *f.BaseOffset == *f.Offset:
		return fmt.Sprint(*f.Offset)
	}
	return fmt.Sprintf("%d (was %d)", *f.Offset, *f.BaseOffset)
}

// where names a row's file and line, with the base's where they differ.
func where(p align.Place, by tally.Grain) string {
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

func newEntry(event, unit string, c diff.Change) entry {
	out := entry{
		Event: event, Base: figure(c.Base, unit, c), New: figure(c.New, unit, c), Change: relative(c),
		Verdict: string(c.Mark), Significant: c.Significant(), BaseValue: c.Base, NewValue: c.New, Delta: c.New - c.Base,
	}
	switch {
	case c.Mark == diff.Unknown:
	case c.Counted && (c.Low == c.High || c.High-c.Low < 1e-9): // Low may be infinite
		out.Interval = "exact"
	case math.IsInf(c.High, 1):
		out.Interval = text.Change(c.Low) + " or more"
	default:
		out.Interval = text.Change(c.Low) + " to " + text.Change(c.High)
	}
	return out
}

// figure writes one side of a change, and keeps "no samples" apart from a count of zero.
func figure(value float64, unit string, c diff.Change) string {
	if value == 0 && c.Sampled {
		return "no samples"
	}
	return text.Mean(value, unit)
}

func relative(c diff.Change) string {
	switch {
	case c.Unsampled():
		return "?"
	case math.IsInf(c.Relative, 1):
		return "new"
	}
	return text.Change(c.Relative)
}
