package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

const (
	usualRows = 20
	// usualEvents is how many sampled events stand side by side unless the user
	// names them. Those without intervals take half the room.
	usualEvents = 3
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	title, about := r.heading(text.Command)
	fmt.Fprintf(out, "%s\n\n", text.Safe(strings.TrimSuffix(title+": "+about, ": ")))
	lines := budgetLines(r.profile.Runs)
	if lines != nil {
		fmt.Fprintf(out, "%s\n\n", strings.Join(lines, "\n"))
	}
	writeAccounts(out, r.profile.Runs, r.accounts, r.events)
	if len(r.findings) > 0 {
		fmt.Fprintln(out)
		if err := WriteFindings(out, r.findings); err != nil {
			return err
		}
	}
	r.writeWindow(out)
	for _, remark := range r.filterRemarks() {
		section(out, remark)
	}
	r.writeMetrics(out)
	if r.opts.Topdown {
		r.writeTree(out)
	}
	if r.opts.Source {
		r.writeSource(out)
	}
	r.writeFields(out)
	if r.opts.Sharing {
		r.writeSharing(out)
	}
	if !r.opts.Topdown && !r.opts.Source && !r.opts.Sharing && !r.OfFields() {
		if r.tree != nil {
			text.Paragraph(out, "  ", "This profile has a top-down tree; --topdown shows it.")
		}
		r.writeRows(out)
		r.writeMemory(out)
		r.writeRanks(out)
		r.writeThreads(out)
	}
	return out.Flush()
}

// heading names what was recorded, and says where and for how long.
func (r *Report) heading(nameCommand func(...string) string) (title, about string) {
	p, runs := r.profile.Pprof, r.profile.Runs
	title = "profile"
	if len(runs) > 0 && len(runs[0].Command) > 0 {
		title = clip(nameCommand(runs[0].Command...), 200)
	} else if len(p.Mapping) > 0 && p.Mapping[0].File != "" {
		title = path.Base(p.Mapping[0].File)
	}
	var facts []string
	if p.DurationNanos > 0 {
		facts = append(facts, text.Brief(float64(p.DurationNanos), schema.Nanoseconds, math.Round))
		if len(runs) > 1 {
			facts[0] += " in all"
		}
	}
	if len(runs) > 1 {
		facts = append(facts, text.Plural(len(runs), "run")+" summed")
	}
	if len(runs) > 0 {
		if runs[0].CPU != "" {
			facts = append(facts, runs[0].CPU)
		}
		switch runs[0].Source {
		case profile.Imported:
			facts = append(facts, "imported")
		case profile.Simulated:
			facts = append(facts, "simulated")
		}
	}
	if p.TimeNanos > 0 {
		facts = append(facts, time.Unix(0, p.TimeNanos).Format("2006-01-02 15:04 MST"))
	}
	return title, strings.Join(facts, ", ")
}

// clip shortens text to n characters.
func clip(s string, n int) string {
	for i := range s {
		n--
		if n < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

func section(w io.Writer, title string) { fmt.Fprintf(w, "\n%s\n", text.Safe(title)) }

func (r *Report) windowTitle() string {
	if r.opts.Window.To == openEnd {
		return fmt.Sprintf("From %s to the end", r.opts.Window.From)
	}
	return fmt.Sprintf("From %s to %s", r.opts.Window.From, r.opts.Window.To)
}

const windowRemark = "The counts and findings above are of the whole run; all that follows is of this span alone."

func (r *Report) writeWindow(w io.Writer) {
	if r.opts.Window == nil {
		return
	}
	section(w, r.windowTitle()+":")
	g := table.Table{Columns: append([]table.Column{{Title: "event", Left: true}}, figureColumns(&r.events[0], "")...)}
	for i := range r.shown {
		e := &r.events[i]
		g.Add(append([]string{e.Name}, figureCells(e, r.totals[i], e.Total())...)...)
	}
	g.Write(w)
	text.Paragraph(w, "  ", windowRemark)
}

// writeRows writes the main table, with the events side by side.
func (r *Report) writeRows(w io.Writer) {
	events := r.leading
	if len(r.opts.Events) == 0 {
		events = r.fitting()
	}
	all := r.rows(r.opts.By)
	if len(all) == 0 {
		section(w, "There are no samples to show.")
		return
	}
	rows := r.hottest(all, usualRows, events)
	instructions, problems := r.instructions(rows)
	metrics := r.metrics.ofPlaces()

	var g table.Table
	for i := range events {
		if r.countAlone(i) {
			g.Columns = append(g.Columns, simulatedColumn(&r.events[i], g.Columns))
			continue
		}
		g.Columns = append(g.Columns, figureColumns(&r.events[i], r.events[i].Name)...)
		if r.opts.Cumulative {
			g.Columns = append(g.Columns, table.Column{Title: "own"})
		}
	}
	for i, m := range metrics {
		g.Columns = append(g.Columns, table.Column{Title: m.name + " "})
		if i == 0 {
			g.Columns[len(g.Columns)-1].Group = "metrics"
		}
	}
	for _, title := range []string{"address", "instruction"} {
		g.Columns = append(g.Columns, table.Column{Title: title, Left: true})
	}
	g.Columns = append(g.Columns, subjectColumns(r.opts.By)...)
	where := newLocator(rows)
	few := false
	for n, row := range rows {
		var cells []string
		for i, part := range row.Values()[:events] {
			if r.countAlone(i) {
				cells = append(cells, text.Count(part.Value))
				continue
			}
			few = few || part.Samples > 0 && r.events[i].Few(part)
			cells = append(cells, figureCells(&r.events[i], part, r.total(i))...)
			if r.opts.Cumulative {
				cells = append(cells, shareCell(row.Own[i].Value, r.total(i)))
			}
		}
		for _, m := range metrics {
			cells = append(cells, m.of(row.Values()).marked())
		}
		cells = append(cells, instructions[n].address, instructions[n].text)
		g.Add(append(cells, subjectCells(row, r.opts.By, r.events[:events], where)...)...)
	}
	title := "By " + string(r.opts.By)
	if r.opts.Cumulative {
		title += ", with all that each calls"
	}
	section(w, title+":")
	g.Write(w)

	if len(rows) < len(all) {
		text.Paragraph(w, "  ", fmt.Sprintf("%s more; -n all shows them.", text.Count(len(all)-len(rows))))
	}
	r.writeLegend(w, events, few)
	remark := taskRemark(rows, r.opts.By)
	if remark != "" {
		text.Paragraph(w, "  ", remark)
	}
	for _, problem := range problems {
		text.Paragraph(w, "  ", problem+".")
	}
}

// countAlone reports whether an event's column has only the count, without a share. That saves room in a
// simulation, which has many events.
func (r *Report) countAlone(event int) bool {
	return event > 0 && r.events[event].Kind == tally.Simulated
}

// fitting returns how many of the leading events a table has room for.
func (r *Report) fitting() int {
	room := 2 * usualEvents
	for i, e := range r.events[:r.leading] {
		room--
		if e.Kind == tally.Sampled {
			room--
		}
		if room < 0 {
			return i
		}
	}
	return r.leading
}

// writeLegend explains a table or listing of the first events.
func (r *Report) writeLegend(w io.Writer, events int, few bool) {
	if events < r.shown {
		text.Paragraph(w, "  ", fmt.Sprintf("%s not shown; -e picks the columns.", text.Plural(r.shown-events, "event")))
	}
	if few {
		text.Paragraph(w, "  ", fewLegend)
	}
	remark := unattributedRemark(r.events[:events])
	if remark != "" {
		text.Paragraph(w, "  ", remark)
	}
}

// noticeable is the share of an event from which a part of it is worth a remark.
const noticeable = 0.01

// unattributedRemark says why shares fall short of 100% and upper ends are high.
func unattributedRemark(events []tally.Event) string {
	var sentences []string
	say := func(before, after string, part func(tally.Event) float64) {
		var shares []string
		for _, e := range events {
			if share := ratio(part(e), e.Total()); share >= noticeable {
				shares = append(shares, text.Percent(share)+" of "+e.Name)
			}
		}
		if shares != nil {
			sentences = append(sentences, before+strings.Join(shares, ", ")+after)
		}
	}
	say("Unattributed: ", ". It may belong to any line, so every upper end allows for it.", func(e tally.Event) float64 {
		if e.Kind != tally.Sampled {
			return 0
		}
		return e.Unplaced()
	})
	say("Kernel time, which is in no row: ", ".", func(e tally.Event) float64 { return float64(e.Causes.KernelTime) })
	say("Time for which the hypervisor held the CPU, which is in no row: ", ".", func(e tally.Event) float64 { return float64(e.Causes.StolenTime) })
	if slices.ContainsFunc(events, func(e tally.Event) bool { return e.Attributed.Restored > 0 }) {
		sentences = append(sentences, restoredMark+" includes events that throttling hid, so its interval is wider.")
	}
	return strings.Join(sentences, " ")
}

func placeTitle(by tally.Grain) string {
	if by == tally.ByFunction {
		return "file"
	}
	return "line"
}
