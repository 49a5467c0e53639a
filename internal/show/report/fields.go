package report

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
)

// A fieldView is what a report shows of the data that samples touched.
type fieldView struct {
	layouts *fields.Layouts
	// by is empty unless the rows are fields, types or variables.
	by tally.Grain
	// structs are those that --layout draws, and more is how many it leaves out.
	structs []fieldcost.Struct
	more    int
}

// OfFields reports whether the report is of data, not code, so that FieldData is its JSON.
func (r *Report) OfFields() bool { return r.fields.by != "" || r.opts.Layout != nil }

func (r *Report) prepareFields() error {
	r.fields.layouts = fields.Read(r.profile.Pprof)
	if fieldcost.IsGrain(r.opts.By) {
		r.fields.by, r.opts.By = r.opts.By, tally.ByLine // which is what the rest of a page has
	}
	samples := r.profile.Pprof.Sample
	hasSamples := slices.ContainsFunc(r.totals, isPositive)
	switch {
	case !r.OfFields():
		return nil
	case r.opts.Layout != nil && (r.opts.By != tally.ByLine || r.opts.Cumulative || r.opts.Source || r.opts.Topdown):
		return errors.New("--layout draws types, not code; leave out --cum, --source, --topdown and any --by but field, type or data")
	case slices.ContainsFunc(r.events[:r.shown], func(e tally.Event) bool { return e.Derived }):
		return errors.New("top-down categories are known for code, not for data; give -e an event that was sampled")
	case hasSamples && !fieldcost.Examined(samples, r.fields.by):
		return errors.New("the profile has no fields: it is from another tool or an earlier hwprof, or of events that no instruction causes, " +
			"such as WAIT and tracepoints; record it again with a clock, a counter or --simulate")
	case r.opts.Layout != nil:
		return r.chooseStructs(*r.opts.Layout)
	}
	return nil
}

// fieldRows returns the rows that hold some of the shown events: those with a name, and the reasons for the rest.
func (r *Report) fieldRows(by tally.Grain) (named, unnamed []fieldcost.Row) {
	for _, row := range fieldcost.Sum(r.samples, r.fields.layouts, r.events[:r.shown], by) {
		if row.Unnamed == "" {
			named = append(named, row)
		} else {
			unnamed = append(unnamed, row)
		}
	}
	return named, unnamed
}

// hottestLine returns the line that has most of some data's cost in one event.
func (r *Report) hottestLine(cost fieldcost.Cost, event int) tally.Row {
	lines := r.view.Sum(cost.Samples, r.events[event:event+1], tally.ByLine, false)
	if len(lines) == 0 {
		return tally.Row{}
	}
	return lines[0]
}

// lineCells names the hottest line of each cost, by the first event that it has.
func (r *Report) lineCells(costs []fieldcost.Cost) []string {
	lines, cells := make([]tally.Row, len(costs)), make([]string, len(costs))
	for n, cost := range costs {
		event := slices.IndexFunc(cost.All, isPositive)
		if event >= 0 {
			lines[n] = r.hottestLine(cost, event)
		}
	}
	where := newLocator(lines)
	for n, line := range lines {
		if line.Own != nil {
			cells[n] = where.of(line.Place)
		}
	}
	return cells
}

func (r *Report) writeFields(w io.Writer) {
	if r.fields.by != "" {
		r.writeFieldRows(w)
	}
	if r.opts.Layout != nil {
		r.writeLayouts(w)
	}
}

func (r *Report) writeFieldRows(w io.Writer) {
	by, events := r.fields.by, r.leading
	if len(r.opts.Events) == 0 {
		events = r.fitting()
	}
	all, unnamed := r.fieldRows(by)
	if len(all)+len(unnamed) == 0 {
		section(w, "There are no samples to show.")
		return
	}
	rows := leadingRows(r, all, usualRows, events, func(row fieldcost.Row) []stats.Estimate { return row.All })
	var costs []fieldcost.Cost
	var names []string
	for _, row := range rows {
		costs, names = append(costs, row.Cost), append(names, row.Name)
	}
	short := ShortNames(names)
	g := table.Table{Columns: append(r.costColumns(events),
		table.Column{Title: "offset", Apart: true}, table.Column{Title: "size"},
		table.Column{Title: "hottest line", Left: true}, table.Column{Title: string(by), Left: true})}
	for n, line := range r.lineCells(costs) {
		offset, size := placeCells(rows[n].Subject, by)
		g.Add(append(r.costCells(rows[n].Cost, events), offset, size, line, short[rows[n].Name])...)
	}
	if len(rows) > 0 {
		section(w, "By "+string(by)+":")
		g.Write(w)
	}
	if len(rows) < len(all) {
		text.Paragraph(w, "  ", text.Count(len(all)-len(rows))+" more; -n all shows them.")
	}
	r.writeUnnamed(w, unnamed, by, events)
	few := slices.ContainsFunc(slices.Concat(rows, unnamed), func(row fieldcost.Row) bool { return r.restsOnFew(row.Cost, events) })
	r.writeLegend(w, events, few)
}

func (r *Report) restsOnFew(cost fieldcost.Cost, events int) bool {
	for i, part := range cost.All[:events] {
		if part.Samples > 0 && r.events[i].Few(part) {
			return true
		}
	}
	return false
}

// costColumns gives the first event its reads and writes.
func (r *Report) costColumns(events int) (columns []table.Column) {
	for i := range events {
		if r.countAlone(i) {
			columns = append(columns, simulatedColumn(&r.events[i], columns))
			continue
		}
		columns = append(columns, figureColumns(&r.events[i], r.events[i].Name)...)
		if i == 0 {
			columns = append(columns, table.Column{Title: "reads"}, table.Column{Title: "writes"})
		}
	}
	return columns
}

func (r *Report) costCells(cost fieldcost.Cost, events int) (cells []string) {
	for i, part := range cost.All[:events] {
		if r.countAlone(i) {
			cells = append(cells, text.Count(part.Value))
			continue
		}
		cells = append(cells, figureCells(&r.events[i], part, r.total(i))...)
		if i == 0 {
			cells = append(cells, shareCell(cost.Reads[i].Value, r.total(i)), shareCell(cost.Writes[i].Value, r.total(i)))
		}
	}
	return cells
}

func placeCells(s fieldcost.Subject, by tally.Grain) (offset, size string) {
	if !s.Placed {
		return "", ""
	}
	if by == fieldcost.ByField {
		offset = strconv.FormatInt(s.Offset, 10)
	}
	return offset, strconv.FormatInt(s.Size, 10)
}

// waysOut say how to get a name for what has none.
var waysOut = map[fields.Reason]string{
	fields.NoDebugInfo:        "build with -g, or install the debug package",
	fields.UnknownInstruction: "a precise event or --simulate knows it",
	fieldcost.OnlyVariable:    "see --by data",
	fieldcost.OnlyField:       "see --by field",
}

// typelessSource matches the source of code that has lines but never types: assembly, and Rust's standard library.
var typelessSource = regexp.MustCompile(`\.(S|s|asm)$|^/rustc/`)

// isMostlyTypeless reports whether most of a row's cost lies in code that no build would give types.
func (r *Report) isMostlyTypeless(row fieldcost.Row) bool {
	var typeless stats.Estimate
	for _, s := range row.Samples {
		if len(s.Location) == 0 || len(s.Location[0].Line) == 0 {
			continue
		}
		lines := s.Location[0].Line
		compiled := lines[len(lines)-1].Function
		if compiled != nil && typelessSource.MatchString(compiled.Filename) {
			r.events[0].AddTo(&typeless, s)
		}
	}
	return typeless.Value > row.All[0].Value/2
}

func (r *Report) reasonWords(row fieldcost.Row) string {
	reason := row.Unnamed
	switch {
	case reason == fields.NoDebugInfo && r.isMostlyTypeless(row):
		return string(reason) + " (mostly assembly or Rust's library, which have no types)"
	case reason == fields.UnknownInstruction && r.events[0].Kind == tally.Simulated:
		return string(reason) + " (counted by line, on a line that touches different data)"
	case waysOut[reason] == "":
		return string(reason)
	}
	return fmt.Sprintf("%s (%s)", reason, waysOut[reason])
}

func (r *Report) writeUnnamed(w io.Writer, unnamed []fieldcost.Row, by tally.Grain, events int) {
	if len(unnamed) == 0 {
		return
	}
	noun := string(by)
	if by == fieldcost.ByData {
		noun = "variable"
	}
	section(w, "Without a "+noun+":")
	g := table.Table{Columns: append(r.costColumns(events), table.Column{Title: "reason", Left: true})}
	for _, row := range unnamed {
		g.Add(append(r.costCells(row.Cost, events), r.reasonWords(row))...)
	}
	g.Write(w)
}

// writeFieldCSV writes the named rows and then the reasons, with six columns for each event.
func (r *Report) writeFieldCSV(w io.Writer) error {
	if r.opts.Layout != nil {
		return errors.New("--layout has no CSV; give --json, or --by field --csv for the offsets and costs")
	}
	titles := map[tally.Grain][]string{
		fieldcost.ByField: {"type", "field", "offset", "size", "unnamed"},
		fieldcost.ByType:  {"type", "size", "unnamed"},
		fieldcost.ByData:  {"data", "unnamed"},
	}[r.fields.by]
	header := slices.Clone(titles)
	for _, e := range r.events[:r.shown] {
		name := csvText(e.Name)
		header = append(header, name, name+" samples", name+" low", name+" high", name+" reads", name+" writes")
	}
	records := [][]string{header}
	named, unnamed := r.fieldRows(r.fields.by)
	for _, row := range slices.Concat(named[:r.limit(len(named), len(named))], unnamed) {
		offset, size := placeCells(row.Subject, r.fields.by)
		cells := map[string]string{"type": row.Type, "offset": offset, "size": size, "unnamed": string(row.Unnamed)}
		cells[string(r.fields.by)] = row.Name
		var record []string
		for _, title := range titles {
			record = append(record, csvText(cells[title]))
		}
		for i := range r.shown {
			e := &r.events[i]
			record = append(record, newValue(e, row.All[i]).cells()...)
			record = append(record, newValue(e, row.Reads[i]).cells()[0], newValue(e, row.Writes[i]).cells()[0])
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}
