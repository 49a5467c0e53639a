package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/sharing"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

const (
	usualCacheLines = 10
	usualAccesses   = 16 // of one line
	sharingLegend   = "False sharing is of different bytes, and padding ends it. True sharing is of the same bytes: " +
		"give each thread its own copy, or write less often. The figures are of the samples taken while another thread used the line."
)

// A CacheLine is one that several threads used at the same time, or the sum of several that are alike.
type CacheLine struct {
	Kind   fields.Sharing    `json:"kind"`
	Data   string            `json:"data"`
	Lines  int               `json:"lines"`
	Values map[string]*Value `json:"values"`
	// HITM is nil where the hardware did not say where loads were served.
	HITM     *uint64      `json:"hitm"`
	Advice   string       `json:"advice,omitempty"`
	Accesses []LineAccess `json:"accesses"`
}

// A LineAccess is what one source line does at one offset of a cache line.
type LineAccess struct {
	Offset   int64             `json:"offset"`
	Field    string            `json:"field"`
	Variable string            `json:"variable,omitempty"`
	Access   fields.Kind       `json:"access"`
	Function string            `json:"function"`
	File     string            `json:"file"`
	Line     int64             `json:"line"`
	Threads  []sharing.Thread  `json:"threads"`
	Values   map[string]*Value `json:"values"`
	HITM     *uint64           `json:"hitm"`
}

// sharedLines returns the lines that hold some of the shown events, hottest first.
func (r *Report) sharedLines() []*sharing.Line {
	return slices.DeleteFunc(sharing.Lines(r.profile.Pprof, r.samples, r.events, r.view), func(l *sharing.Line) bool {
		return r.leadingEventOf(l) < 0
	})
}

// leadingEventOf returns the first shown event that has samples on a line, or -1.
func (r *Report) leadingEventOf(l *sharing.Line) int {
	for i, value := range l.Values[:r.shown] {
		if value.Value > 0 {
			return i
		}
	}
	return -1
}

func adviceFor(l *sharing.Line) string {
	c := l.Conflict()
	if c != nil {
		return c.Advice()
	}
	return ""
}

func hitmOf(s *sharing.Sums) *uint64 {
	if s.Loads == 0 {
		return nil
	}
	return &s.HITM
}

// cacheLines is nil unless they were asked for.
func (r *Report) cacheLines() []CacheLine {
	if !r.opts.Sharing {
		return nil
	}
	data, lines := []CacheLine{}, r.sharedLines()
	for _, l := range lines[:r.limit(len(lines), len(lines))] {
		line := CacheLine{Kind: l.Kind, Data: l.Data(), Lines: l.Alike, Values: r.values(l.Values), HITM: hitmOf(&l.Sums), Advice: adviceFor(l)}
		for _, a := range l.Accesses {
			line.Accesses = append(line.Accesses, LineAccess{
				Offset: a.Offset, Field: cmp.Or(a.Data.Name(), a.Name()), Variable: a.Variable + a.Member, Access: a.Data.Kind,
				Function: a.Row.Function, File: a.Row.File, Line: a.Row.Line,
				Threads: a.Threads, Values: r.values(a.Values), HITM: hitmOf(&a.Sums),
			})
		}
		data = append(data, line)
	}
	return data
}

// A sharedLineView is a line in words. Text and page share it.
type sharedLineView struct {
	Title, Advice string
	HasHITM       bool
	Accesses      []accessView
	Omitted       int

	event int
}

type accessView struct {
	Offset                                           int64
	Name, Kind, Where, Link, Function, Threads, HITM string
	figureView

	access *sharing.Access
}

// sharedLineViews returns the lines to show, and how many are left out. links may be nil.
func (r *Report) sharedLineViews(links map[tally.Place]string) (views []sharedLineView, omitted int) {
	lines := r.sharedLines()
	shown := lines[:r.limit(len(lines), usualCacheLines)]
	var rows []tally.Row
	for _, l := range shown {
		for _, a := range l.Accesses {
			rows = append(rows, *a.Row)
		}
	}
	where := newLocator(rows)
	for _, l := range shown {
		event := r.leadingEventOf(l)
		view := sharedLineView{Title: r.cacheLineTitle(l, event), Advice: adviceFor(l), HasHITM: l.Loads > 0, event: event}
		accesses := slices.DeleteFunc(slices.Clone(l.Accesses), func(a *sharing.Access) bool { return a.Values[event].Value == 0 && a.Loads == 0 })
		if len(accesses) > usualAccesses && r.opts.Limit >= 0 {
			slices.SortStableFunc(accesses, func(a, b *sharing.Access) int { return cmp.Compare(b.Values[event].Value, a.Values[event].Value) })
			view.Omitted, accesses = len(accesses)-usualAccesses, accesses[:usualAccesses]
			slices.SortStableFunc(accesses, func(a, b *sharing.Access) int { return cmp.Compare(a.Offset, b.Offset) })
		}
		for _, a := range accesses {
			row := accessView{
				Offset: a.Offset, Name: ShortName(cmp.Or(a.Name(), "?")), Kind: cmp.Or(string(a.Data.Kind), "?"),
				Where: where.of(a.Row.Place), Link: links[a.Row.Place], Function: ShortName(a.Row.Function), Threads: threadList(a.Threads),
				figureView: r.figureView(event, a.Values[event]), access: a,
			}
			if a.Loads > 0 {
				row.HITM = text.Count(a.HITM) + " of " + text.Count(a.Loads)
			}
			view.Accesses = append(view.Accesses, row)
		}
		views = append(views, view)
	}
	return views, len(lines) - len(shown)
}

func (r *Report) cacheLineTitle(l *sharing.Line, event int) string {
	title := "True sharing"
	if l.Kind == fields.FalseSharing {
		title = "False sharing"
	}
	data := ShortName(l.Data())
	if data != "" {
		title += " in " + data
	}
	if l.Alike > 1 {
		title += fmt.Sprintf(" (%s alike)", text.Plural(l.Alike, "line"))
	}
	return fmt.Sprintf("%s, %s of %s", title, text.Percent(ratio(l.Values[event].Value, r.total(event))), r.events[event].Name)
}

func threadList(threads []sharing.Thread) string {
	const spelledOut = 2
	if threads[0].TID == 0 {
		return "many"
	}
	if len(threads) > spelledOut {
		return text.Plural(len(threads), "thread")
	}
	var names []string
	for _, t := range threads {
		names = append(names, t.Name+"/"+strconv.FormatInt(t.TID, 10))
	}
	return strings.Join(names, " ")
}

func (r *Report) writeSharing(w io.Writer) {
	views, omitted := r.sharedLineViews(nil)
	if len(views) == 0 {
		fmt.Fprintln(w)
		text.Paragraph(w, "", r.whyNoSharing())
		return
	}
	for _, view := range views {
		section(w, view.Title+":")
		e := &r.events[view.event]
		g := table.Table{Columns: append(figureColumns(e, ""), table.Column{Title: "HITM"}, table.Column{Title: "offset"})}
		for _, title := range []string{"field", "access", "line", "function", "threads"} {
			g.Columns = append(g.Columns, table.Column{Title: title, Left: true})
		}
		for _, a := range view.Accesses {
			cells := figureCells(e, a.access.Values[view.event], r.total(view.event))
			g.Add(append(cells, a.HITM, text.Count(a.Offset), a.Name, a.Kind, a.Where, a.Function, a.Threads)...)
		}
		g.Write(w)
		if view.Omitted > 0 {
			text.Paragraph(w, "  ", text.Count(view.Omitted)+" more; -n all shows them.")
		}
		if view.Advice != "" {
			text.Paragraph(w, "  ", view.Advice)
		}
	}
	fmt.Fprintln(w)
	if omitted > 0 {
		text.Paragraph(w, "", text.Plural(omitted, "colder cache line")+" left out; -n all shows all.")
	}
	text.Paragraph(w, "", sharingLegend)
}

// whyNoSharing tells a run in which nothing was shared from one that could not have shown it.
func (r *Report) whyNoSharing() string {
	runs := r.profile.Runs
	none := "No cache line was seen to be used by several threads at the same time while one of them wrote."
	switch {
	case len(runs) > 0 && !slices.ContainsFunc(runs, func(run profile.Run) bool { return run.Source != profile.Simulated }):
		return "Sharing was not measured: in a simulation, threads take turns on one core. Record without --simulate."
	case !slices.ContainsFunc(runs, func(run profile.Run) bool { return run.DataAddresses }):
		return "Sharing was not measured: no sample had a data address. That takes hwprof record without --call-graph on amd64, " +
			"perf record -e cpu-clock --call-graph dwarf --sample-cpu, or an event such as LOAD_LATENCY."
	case !slices.ContainsFunc(runs, func(run profile.Run) bool { return run.CPUs != 1 }):
		none = "No cache line was shared: the program ran on one CPU."
	}
	budget := counts.BudgetOf(runs)
	if budget != nil && budget.CPUWait > budget.OnCPU {
		return none + " But the threads mostly waited for a CPU, so more may show on an idle machine."
	}
	return none
}

// A sharingView is the page's section.
type sharingView struct {
	Lines   []sharedLineView
	Omitted int
	Legend  string
}

func (r *Report) sharingView(links map[tally.Place]string) *sharingView {
	lines, omitted := r.sharedLineViews(links)
	if len(lines) == 0 {
		return nil
	}
	return &sharingView{lines, omitted, sharingLegend}
}
