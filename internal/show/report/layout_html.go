package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
)

var (
	//go:embed layout.html
	layoutBody string
	//go:embed layout.css
	layoutStyle string
)

// These keep the page small, however large the types.
const (
	pageStructs, pageMembers = 5, 120
	pageCacheLines           = 24
)

// typesView is the section on data. It is empty where no sample names a field.
type typesView struct {
	Events []eventTypesView
	Legend string
}

type eventTypesView struct {
	Name    string
	Sampled bool
	Structs []structView
	Unnamed []reasonView
	More    int
}

type reasonView struct{ Share, Words string }

type structView struct {
	Name, Facts string
	Lines       []cacheLineView
	Members     []memberView
	Remarks     []fieldcost.Remark
}

// A cacheLineView is one row of the picture. It stands for several lines that hold one and the same member.
type cacheLineView struct {
	Title  string
	Pieces []pieceView
}

// A pieceView is the part of a member that lies in one cache line. Left and Width are parts of the line.
type pieceView struct {
	Name, Share, Tip, Link string
	Left, Width, Heat      float64
	IsGap                  bool
}

type memberView struct {
	Offset, Size, Name, Type string
	Depth                    int
	// Cost is nil for a member that has none.
	Cost          *figureView
	Reads, Writes string
	Where, Link   string
}

// typesView links each field to its hottest line, where the page lists that.
func (r *Report) typesView(where locator, links map[tally.Place]string) typesView {
	structs := r.fields.structs
	named := r.opts.Layout != nil && *r.opts.Layout != ""
	if !named {
		structs = fieldcost.Structs(r.samples, r.fields.layouts, r.events)
	}
	if len(structs) == 0 && !r.OfFields() {
		return typesView{}
	}
	_, unnamed := r.fieldRows(fieldcost.ByField)
	v := typesView{Legend: boundaryLegend(r.adviser(0).Line)}
	drawn := false
	for event := range r.shown {
		view := eventTypesView{Name: r.events[event].Name, Sampled: r.events[event].Kind == tally.Sampled}
		hot := slices.DeleteFunc(slices.Clone(structs), func(t fieldcost.Struct) bool { return !named && t.All[event].Value == 0 })
		slices.SortStableFunc(hot, func(a, b fieldcost.Struct) int { return cmp.Compare(b.All[event].Value, a.All[event].Value) })
		for n, t := range hot {
			if n == pageStructs || n > 0 && !named && ratio(t.All[event].Value, r.total(event)) < noticeable {
				break
			}
			view.Structs = append(view.Structs, r.structView(&t, event, hottestMember(hot, event), where, links))
			drawn = true
		}
		view.More = len(hot) - len(view.Structs)
		slices.SortStableFunc(unnamed, func(a, b fieldcost.Row) int { return cmp.Compare(b.All[event].Value, a.All[event].Value) })
		for _, row := range unnamed {
			if row.All[event].Value > 0 {
				view.Unnamed = append(view.Unnamed, reasonView{shareCell(row.All[event].Value, r.total(event)), string(row.Unnamed)})
			}
		}
		v.Events = append(v.Events, view)
	}
	if !drawn && !r.OfFields() {
		return typesView{}
	}
	return v
}

// hottestMember is what heat is against, so that it compares between structs.
func hottestMember(structs []fieldcost.Struct, event int) (most float64) {
	for _, t := range structs {
		for _, m := range t.Members {
			most = max(most, m.All[event].Value)
		}
	}
	return most
}

func (r *Report) structView(t *fieldcost.Struct, event int, hottest float64, where locator, links map[tally.Place]string) structView {
	adviser := r.adviser(event)
	v := structView{Name: clip(t.Name, maxNameWidth), Facts: r.structFacts(t, event), Remarks: adviser.Remarks(t)}
	members := r.shownMembers(t, event)
	picture := picture{line: adviser.Line}
	for n, m := range members {
		view := memberView{Name: memberName(m), Type: ShortName(m.Type), Depth: m.Depth}
		view.Offset, view.Size = memberPlace(m)
		piece := pieceView{Name: view.Name, IsGap: m.Gap != "", Tip: fmt.Sprintf("%s: %s at offset %d", view.Name, text.Plural(m.Size, "byte"), m.Offset)}
		if cost := m.All[event]; cost.Value > 0 {
			place := r.hottestLine(m.Cost, event).Place
			view.Cost, view.Where, view.Link = new(r.figureView(event, cost)), clip(where.of(place), maxNameWidth), links[place]
			view.Reads, view.Writes = shareCell(m.Reads[event].Value, r.total(event)), shareCell(m.Writes[event].Value, r.total(event))
			piece.Share, piece.Heat, piece.Link = text.Percent(view.Cost.Share), ratio(cost.Value, hottest), view.Link
			if view.Cost.Few {
				piece.Share += fewMark
			}
			piece.Tip += fmt.Sprintf("; %s, most at %s", piece.Share, view.Where)
		}
		if n < pageMembers || view.Cost != nil {
			v.Members = append(v.Members, view)
		}
		if m.Depth == 0 && m.Gap != spanning {
			picture.add(m.Offset, m.End(), piece)
		}
	}
	v.Lines = picture.rows()
	return v
}

// A picture lays members out in cache lines, in the order of their offsets.
type picture struct {
	line  int64
	lines []cacheLineView
	// next is the first cache line that has no row yet, and end the first byte that has no piece.
	next, end int64
}

func (p *picture) add(start, end int64, piece pieceView) {
	if end > start && end <= p.end { // one more member of a union, or bit field
		pieces := p.lines[len(p.lines)-1].Pieces
		drawn := &pieces[len(pieces)-1]
		if piece.Heat > drawn.Heat {
			drawn.Name, drawn.Share, drawn.Tip, drawn.Link, drawn.Heat = piece.Name, piece.Share, piece.Tip, piece.Link, piece.Heat
		}
		return
	}
	for at := max(start, p.end); at < end; at = p.end {
		first := at / p.line
		last := first
		if at%p.line == 0 {
			last = max(end/p.line-1, first)
		}
		if first >= p.next {
			title := fmt.Sprint("line ", first)
			if last > first {
				title = fmt.Sprintf("lines %d–%d", first, last)
			}
			p.lines, p.next = append(p.lines, cacheLineView{Title: title}), last+1
		}
		p.end = min(end, (last+1)*p.line)
		piece.Left, piece.Width = float64(at%p.line)/float64(p.line), float64(min(p.end-at, p.line))/float64(p.line)
		row := &p.lines[len(p.lines)-1]
		row.Pieces = append(row.Pieces, piece)
		piece.Share = "" // it is that of the whole member, so it stands once
	}
}

// rows keeps, of a long struct, the first cache lines and those with a cost.
func (p *picture) rows() (rows []cacheLineView) {
	for n, row := range p.lines {
		if n < pageCacheLines || slices.ContainsFunc(row.Pieces, func(piece pieceView) bool { return piece.Heat > 0 }) {
			rows = append(rows, row)
		}
	}
	return rows
}
