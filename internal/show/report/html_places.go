package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

// These keep the page small, however large the profile. The events share each budget.
const (
	pageRows, pageRowsPerTable  = 1200, 200
	pageListings, pageOpenLines = 40, 30
	pageListingCells            = 40000
	maxNameWidth                = 200
)

type tableView struct {
	By      tally.Grain
	Sampled bool
	Place   string   // the title of the place's column
	Others  []string // titles of the columns after the event's own
	Rows    []rowView
	Omitted string
}

type rowView struct {
	Where, File, Function, Name, InlinedIn, Link string
	// In says which function of the library the time went into, and Data names the leading field.
	In, Data string
	figureView
	Others []cellView
}

type figureView struct {
	Share, Value                float64
	Samples                     uint64
	Low                         float64
	Estimate, Interval, Counted string
	Few                         bool
}

type cellView struct {
	Text, Detail, Tip   string
	Value, Heat         float64
	Few, Aside, Sampled bool
}

// A columnView is a column of the listings. One that is Aside shows only while its event is picked.
type columnView struct {
	Title          string
	Aside, Sampled bool
}

func (r *Report) cellView(event int, part stats.Estimate) cellView {
	e := &r.events[event]
	short, full := compact(e, part), describe(e, part)
	cell := cellView{Text: short.estimate, Tip: full.estimate, Value: part.Value, Few: short.few, Sampled: e.Kind == tally.Sampled}
	if short.interval != "" {
		cell.Detail = short.interval + " (" + short.samples + ")"
		cell.Tip += "; 95% interval " + full.interval + "; samples: " + full.samples
	}
	return cell
}

type listingView struct {
	ID, Function, Where, Shares, Problem string
	Open                                 bool
	Lines                                []lineView
}

type lineView struct {
	ID, Text string
	Number   int64
	AfterGap bool
	Waited   []string
	Cells    []cellView
}

func (r *Report) figureView(event int, part stats.Estimate) figureView {
	f := describe(&r.events[event], part)
	low, _ := r.events[event].Bounds(part)
	return figureView{ratio(part.Value, r.total(event)), part.Value, part.Samples, low, f.estimate, f.interval, f.samples, f.few}
}

// hottestIn returns the rows that hold some of one event, the most first.
func hottestIn(rows []tally.Row, event int) []tally.Row {
	type ranked struct {
		value float64
		index int
	}
	var order []ranked // rows are too large to move about
	for i := range rows {
		if rows[i].Values()[event].Value != 0 {
			order = append(order, ranked{rows[i].Rank()[event].Value, i})
		}
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.value, a.value), a.index-b.index) })
	hot := make([]tally.Row, len(order))
	for i, row := range order {
		hot[i] = rows[row.index]
	}
	return hot
}

// addPlaces adds each event's tables, and the listings that they link to.
func (r *Report) addPlaces(v *pageView) {
	lines, functions := r.rows(tally.ByLine), r.rows(tally.ByFunction)
	hotFunctions := make([][]tally.Row, r.shown)
	for i := range r.shown {
		hotFunctions[i] = hottestIn(functions, i)
	}
	// The events take turns, so that each has the source of its hottest functions.
	var listed []tally.Row
	for n := 0; n < pageListings && len(listed) < pageListings; n++ {
		for _, hot := range hotFunctions {
			if n < len(hot) && hot[n].File != "" && !slices.ContainsFunc(listed, func(row tally.Row) bool { return row.Place == hot[n].Place }) {
				listed = append(listed, hot[n])
			}
		}
	}
	where := newLocator(lines)
	links := r.addListings(v, r.listings(listed, lines), where)
	v.Types = r.typesView(where, links)

	for i := range r.shown {
		tables := []tableView{
			r.tableView(i, tally.ByLine, hottestIn(lines, i), where, links),
			r.tableView(i, tally.ByFunction, hotFunctions[i], where, links),
		}
		v.Events = append(v.Events, eventView{Name: r.events[i].Name, Tables: tables})
	}
	v.Sharing = r.sharingView(links)
	if r.tree != nil {
		v.Tree = new(r.branches(lines, links))
		v.TreeTitle = r.tree.Title
	}
}

func (r *Report) tableView(event int, by tally.Grain, rows []tally.Row, where locator, links map[tally.Place]string) tableView {
	t := tableView{By: by, Sampled: r.events[event].Kind == tally.Sampled, Place: placeTitle(by)}
	n := r.limit(len(rows), min(pageRowsPerTable, pageRows/r.shown))
	if n < len(rows) {
		t.Omitted = text.Count(len(rows) - n)
	}
	var others []int
	for i := range r.shown {
		if i != event && i < r.leading && len(others) < usualEvents-1 {
			others = append(others, i)
			t.Others = append(t.Others, r.events[i].Name)
		}
	}
	if r.opts.Cumulative {
		t.Others = append(t.Others, "own")
	}
	metrics := r.metrics.ofPlaces()
	for _, m := range metrics {
		t.Others = append(t.Others, m.name)
	}
	for _, row := range rows[:n] {
		view := rowView{
			Where: clip(where.of(row.Place), maxNameWidth), File: clip(row.File, maxNameWidth),
			Function: ShortName(row.Function), Name: clip(row.Function, maxNameWidth), InlinedIn: ShortName(row.InlinedIn),
			Link: links[row.Place], figureView: r.figureView(event, row.Values()[event]),
		}
		a := asideIn(row, &r.events[event], event)
		view.In = a.in()
		if a.callee != "" {
			view.InlinedIn = ""
		}
		if by == tally.ByLine {
			view.Data = dataTitle(a.data)
		}
		for _, i := range others {
			view.Others = append(view.Others, r.cellView(i, row.Values()[i]))
		}
		if own := row.Own[event].Value; r.opts.Cumulative {
			view.Others = append(view.Others, cellView{Text: shareCell(own, r.total(event)), Value: own})
		}
		view.Others = append(view.Others, r.metricViews(metrics, row.Values())...)
		t.Rows = append(t.Rows, view)
	}
	return t
}

// metricViews gives a top-down category the heat of its share of all slots.
func (r *Report) metricViews(metrics metricSet, parts []stats.Estimate) (cells []cellView) {
	for _, m := range metrics {
		cell := m.of(parts)
		view := cellView{Text: cell.text, Value: cell.value, Few: cell.few}
		if m.category != nil {
			share := ratio(parts[*m.category].Value, r.tree.root.Value)
			view.Heat, view.Tip = math.Sqrt(share), text.Percent(share)+" "+m.about
		}
		cells = append(cells, view)
	}
	return cells
}

// addListings returns the id of each function and line that it put on the page.
func (r *Report) addListings(v *pageView, listings []listing, where locator) map[tally.Place]string {
	metrics := r.metrics.ofPlaces()
	v.Legend.Unmoved = r.unmovedRemark()
	for i, e := range r.events[:r.shown] {
		v.Columns = append(v.Columns, columnView{e.Name, i >= r.leading, e.Kind == tally.Sampled})
	}
	for _, m := range metrics {
		v.Columns = append(v.Columns, columnView{Title: m.name})
	}
	// Heat is against the hottest line of all, so that it compares between functions.
	hottest := make([]float64, r.shown)
	for _, l := range listings {
		for _, line := range l.lines {
			for i := range min(len(line.values), r.shown) {
				hottest[i] = max(hottest[i], line.values[i].Value)
			}
		}
	}
	links := map[tally.Place]string{}
	budget, openLines := pageListingCells, 0
	for n, l := range listings {
		budget -= len(l.lines) * (len(v.Columns) + 2)
		if budget < 0 && n > 0 {
			break
		}
		place := l.function.Place
		view := listingView{
			ID: fmt.Sprint("f", n), Function: functionTitle(l.function), Where: clip(where.of(place), maxNameWidth),
			Shares: r.shares(l.function.Values()), Problem: l.problem,
		}
		view.Open = l.hasText && openLines < pageOpenLines
		if view.Open {
			openLines += len(l.lines) + 3
		}
		links[place] = view.ID
		for _, line := range l.lines {
			listed := lineView{Text: line.text, Number: line.number, AfterGap: line.afterGap, Cells: make([]cellView, len(v.Columns))}
			if line.values != nil {
				listed.ID = fmt.Sprintf("%s-%d", view.ID, line.number)
				if line.file != "" {
					listed.ID += fmt.Sprint("-", len(view.Lines))
				}
				place.File, place.Line = cmp.Or(line.file, l.function.File), line.number
				links[place] = listed.ID
				for i, part := range line.values[:r.shown] {
					listed.Cells[i] = r.cellView(i, part)
					listed.Cells[i].Heat = ratio(part.Value, hottest[i])
				}
				copy(listed.Cells[r.shown:], r.metricViews(metrics, line.values))
			}
			listed.Waited = line.notes()
			for i, c := range v.Columns {
				listed.Cells[i].Aside = c.Aside
			}
			view.Lines = append(view.Lines, listed)
		}
		v.Listings = append(v.Listings, view)
	}
	return links
}
