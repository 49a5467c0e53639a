package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

const (
	usualStructs = 3
	// In a struct with more than usualMembers, leastFolded or more neighbours without a cost are folded into one
	// row.
	usualMembers, leastFolded = 32, 4
)

// chooseStructs finds those that --layout draws: the named one, or else the costliest.
func (r *Report) chooseStructs(name string) (err error) {
	all := fieldcost.Structs(r.samples, r.fields.layouts, r.events)
	if name != "" {
		r.fields.structs, err = fieldcost.Find(all, name)
		return err
	}
	all = slices.DeleteFunc(all, func(t fieldcost.Struct) bool { return t.All[0].Value == 0 })
	n := r.limit(len(all), usualStructs)
	for r.opts.Limit == 0 && n > 1 && ratio(all[n-1].All[0].Value, r.total(0)) < noticeable {
		n--
	}
	r.fields.structs, r.fields.more = all[:n], len(all)-n
	return nil
}

func (r *Report) adviser(event int) fieldcost.Adviser {
	runs := r.profile.Runs
	return fieldcost.Adviser{
		Events: r.events, Event: event, Total: r.total(event), Line: fieldcost.LineSize(runs),
		Threaded: len(runs) == 0 || slices.ContainsFunc(runs, func(run profile.Run) bool { return run.Threads != 1 }),
	}
}

// structFacts follows a struct's name.
func (r *Report) structFacts(t *fieldcost.Struct, event int) string {
	facts := text.Plural(t.Size, "byte")
	if t.Align > 0 {
		facts += fmt.Sprintf(", aligned to %d", t.Align)
	}
	if t.Array {
		facts += ", in an array"
	}
	if t.All[event].Value == 0 {
		return facts + "; no samples of " + r.events[event].Name
	}
	return fmt.Sprintf("%s; %s of %s", facts, text.Percent(ratio(t.All[event].Value, r.total(event))), r.events[event].Name)
}

// shownMembers returns a struct's rows: its members, and last what no one member has.
func (r *Report) shownMembers(t *fieldcost.Struct, event int) (rows []fieldcost.Member) {
	members := slices.DeleteFunc(slices.Clone(t.Members), func(m fieldcost.Member) bool { return m.Depth > 0 && m.All[event].Value == 0 })
	fold := len(members) > usualMembers && r.opts.Limit >= 0
	for len(members) > 0 {
		cold := slices.IndexFunc(members, func(m fieldcost.Member) bool { return m.All[event].Value > 0 })
		if cold < 0 {
			cold = len(members)
		}
		if !fold || cold < leastFolded {
			n := max(cold, 1)
			rows, members = append(rows, members[:n]...), members[n:]
			continue
		}
		run, count := members[0], 0
		for _, m := range members[:cold] {
			run.Size = max(run.Size, m.End()-run.Offset)
			if m.IsOwn() {
				count++
			}
		}
		run.Gap, run.Field = "", fields.Field{Path: "(" + text.Plural(count, "field") + ")", Offset: run.Offset, Size: run.Size}
		rows, members = append(rows, run), members[cold:]
	}
	if t.Spanning.All[event].Value > 0 {
		rows = append(rows, fieldcost.Member{Gap: spanning, Cost: t.Spanning})
	}
	return rows
}

// spanning marks the row of the accesses that no one member has.
const spanning fieldcost.Gap = "no single field"

func memberName(m fieldcost.Member) string {
	switch {
	case m.Gap != "":
		return "(" + string(m.Gap) + ")"
	case m.Bits > 0:
		return fmt.Sprintf("%s:%d", clip(m.Path, usualNameWidth), m.Bits)
	}
	return clip(m.Path, usualNameWidth)
}

func memberPlace(m fieldcost.Member) (offset, size string) {
	if m.Gap == spanning {
		return "", ""
	}
	return strconv.FormatInt(m.Offset, 10), strconv.FormatInt(m.Size, 10)
}

func (r *Report) writeLayouts(w io.Writer) {
	if len(r.fields.structs) == 0 {
		section(w, "No sample of "+r.events[0].Name+" names a field, so there is no layout to draw.")
		if r.fields.by == "" {
			_, unnamed := r.fieldRows(fieldcost.ByField)
			r.writeUnnamed(w, unnamed, fieldcost.ByField, 1)
		}
		return
	}
	adviser, few := r.adviser(0), false
	for _, t := range r.fields.structs {
		section(w, ShortName(t.Name)+": "+r.structFacts(&t, 0))
		members := r.shownMembers(&t, 0)
		r.writeMembers(w, members, adviser.Line)
		few = few || slices.ContainsFunc(members, func(m fieldcost.Member) bool { return r.restsOnFew(m.Cost, 1) })
		for _, remark := range adviser.Remarks(&t) {
			text.Paragraph(w, "  ", strings.ReplaceAll(remark.Message, "\n", `\n`))
		}
	}
	fmt.Fprintln(w)
	if r.fields.more > 0 {
		text.Paragraph(w, "  ", text.Plural(r.fields.more, "more type")+"; --layout TYPE draws one, and --by type lists them.")
	}
	text.Paragraph(w, "  ", boundaryLegend(adviser.Line))
	if few {
		text.Paragraph(w, "  ", fewLegend)
	}
}

func boundaryLegend(line int64) string {
	return fmt.Sprintf("Cache lines of %d bytes are drawn for an object that starts on one. Others start at any multiple of their alignment.", line)
}

// writeMembers writes a table with a rule above each member that starts in a later cache line.
func (r *Report) writeMembers(w io.Writer, members []fieldcost.Member, line int64) {
	e := &r.events[0]
	g := table.Table{Columns: []table.Column{{Title: "offset"}, {Title: "size"}, {Title: "field", Left: true}, {Title: "type", Left: true}}}
	g.Columns = append(g.Columns, figureColumns(e, "")...)
	g.Columns = append(g.Columns, table.Column{Title: "reads"}, table.Column{Title: "writes"}, table.Column{Title: "hottest line", Left: true})
	costs := make([]fieldcost.Cost, len(members))
	for n, m := range members {
		costs[n] = fieldcost.Cost{All: m.All[:1], Samples: m.Samples}
	}
	const typeWidth = 32
	rule := func(label string) { g.Add("──────", "────", "── "+label) }
	at := int64(-1) // the last cache line that was drawn
	for n, where := range r.lineCells(costs) {
		m := members[n]
		first, last := m.Offset/line, (m.End()-1)/line
		if first > at && m.Gap != spanning {
			rule(fmt.Sprint("cache line ", first))
			at = first
		}
		offset, size := memberPlace(m)
		cells := []string{offset, size, strings.Repeat("  ", min(m.Depth, 8)) + memberName(m), clip(shorten(m.Type, typeWidth), typeWidth)}
		if m.All[0].Value > 0 {
			cells = append(append(cells, r.costCells(m.Cost, 1)...), where)
		}
		g.Add(cells...)
		// The members nested in one that crosses a boundary draw it themselves.
		hasNested := n+1 < len(members) && members[n+1].Depth > m.Depth
		switch {
		case hasNested || last <= at:
			continue
		case last == at+1:
			rule(fmt.Sprintf("into line %d", last))
		default:
			rule(fmt.Sprintf("into lines %d–%d", at+1, last))
		}
		at = last
	}
	g.Write(w)
}
