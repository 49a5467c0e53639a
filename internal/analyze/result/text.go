package result

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/topdown"
)

const notMeasured = "not measured"

// Write prints the result for a terminal. Intervals are left out: they were printed as they came.
func (r *Result) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s\n\n", r.title())
	if len(r.PerCPU) > 0 {
		if err := (&PartWriter{W: out}).Write(r.PerCPU...); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	r.writeCounts(out)
	r.writeMetrics(out)
	r.writeTree(out)
	switch {
	case len(r.Findings) > 0:
		fmt.Fprintln(out)
		if err := report.WriteFindings(out, r.Findings); err != nil {
			return err
		}
	case r.table.Origin != counts.Stat:
		fmt.Fprintln(out, "\nNo findings.")
	}
	return out.Flush()
}

func (r *Result) title() string {
	t := r.table
	title := "Counts from " + string(t.Origin)
	switch command := text.Command(t.Command...); {
	case t.Target != "" && command != "":
		title = "Counts of " + text.Safe(t.Target) + " during " + command
	case t.Target != "" || command != "":
		title = "Counts of " + text.Safe(t.Target) + command
	}
	if name := cmp.Or(r.machine.Name, r.machine.CPU); name != "" && t.Origin != counts.Stat {
		title += " on " + text.Safe(name)
	}
	if t.Runs > 1 {
		title += fmt.Sprintf(", mean of %d runs", t.Runs)
	}
	if t.Passes > 1 {
		title += fmt.Sprintf(", in %d passes", t.Passes)
	}
	var times []string
	if t.Elapsed > 0 {
		elapsed := text.Seconds(t.Elapsed)
		if t.ElapsedSpread > 0 {
			elapsed += fmt.Sprintf(" ± %.1f%%", 100*t.ElapsedSpread/t.Elapsed)
		}
		times = append(times, elapsed+" elapsed")
	}
	if t.CPUTime > 0 {
		times = append(times, text.Seconds(t.CPUTime)+" of CPU time")
	}
	if t.WholeCPUs {
		times = append(times, "idle time included")
	}
	return strings.TrimSuffix(title+": "+strings.Join(times, ", "), ": ")
}

func formatCount(c counts.Count) string {
	switch s := c.Sampling; {
	case !c.Measured:
		return notMeasured
	case s != nil && !s.Counted && s.Estimate.Samples == 0 && s.Weight() > 0:
		_, high := s.Estimate.Bounds(s.Weight())
		return "fewer than " + text.Count(high)
	case c.LowerBound:
		return "at least " + formatValue(c)
	}
	return formatValue(c)
}

func formatValue(c counts.Count) string {
	switch c.Unit {
	case "":
		return text.Count(c.Value)
	case counts.Nanoseconds:
		return fmt.Sprintf("%.2f ms", c.Value/1e6)
	}
	return fmt.Sprintf("%.2f %s", c.Value, text.Safe(c.Unit))
}

var levelNames = map[string]string{"u": "user", "k": "kernel", "uk": "user+kernel"}

func (r *Result) writeCounts(w io.Writer) {
	rows := [][]string{{"event", "count", "spread", "on a counter", "samples", "SAV", "scale", "95% interval", "counted in", "stands for"}}
	for i, c := range r.table.Counts {
		e := r.Events[i]
		row := make([]string, len(rows[0]))
		row[0], row[1] = c.Name, formatCount(c)
		if e.Spread != nil && c.Value > 0 {
			row[2] = fmt.Sprintf("± %.2f%%", 100*c.Spread/c.Value)
		}
		if e.OnCounter != nil && (c.Hardware || c.Share > 0) {
			row[3] = fmt.Sprintf("%.1f%%", 100**e.OnCounter)
		}
		if e.Samples != nil {
			row[4], row[6] = text.Count(*e.Samples), fmt.Sprintf("%.3g", e.Scale)
		}
		if e.SAV > 0 {
			row[5] = text.Count(e.SAV)
		}
		if e.Low != nil {
			row[7] = text.Count(*e.Low) + " to " + text.Count(*e.High)
			if *e.Samples >= 100 && c.Value > 0 {
				row[7] = fmt.Sprintf("± %.1f%%", 100*(*e.High-c.Value)/c.Value)
			}
		}
		if r.table.Origin == counts.Stat || r.table.Origin == counts.Recorded {
			row[8] = levelNames[e.Scope]
		}
		if !strings.HasPrefix(strings.ToUpper(c.Name), strings.ToUpper(c.Event)) {
			row[9] = c.Event
		}
		rows = append(rows, row)
	}
	writeColumns(w, rows, true)
}

func (r *Result) writeMetrics(w io.Writer) {
	var rows [][]string
	for _, m := range r.metrics {
		about := m.About
		if !m.value.Measured {
			about = m.value.Why()
		}
		rows = append(rows, []string{m.Name, m.Format(m.value), about})
	}
	if rows != nil {
		fmt.Fprintln(w)
		writeColumns(w, rows, false)
	}
}

func (r *Result) writeTree(w io.Writer) {
	if r.tree == nil {
		return
	}
	fmt.Fprintf(w, "\n%s, as shares of all %s\n", r.model.Title, r.model.Unit)
	var rows [][]string
	visit(r.tree, func(n *topdown.Node) {
		name := strings.Repeat("  ", n.Level-1) + n.Name[strings.LastIndex(n.Name, ".")+1:]
		share := notMeasured
		if n.Measured {
			share = fmt.Sprintf("%.1f%%", 100*n.Share)
		}
		rows = append(rows, []string{name, share, ""})
	})
	writeColumns(w, rows, false)
	for _, note := range r.model.Notes {
		fmt.Fprintln(w, note)
	}
}

// writeColumns aligns the first and last columns left and the others right,
// and leaves out those that hold nothing below their heading.
func writeColumns(w io.Writer, rows [][]string, headed bool) {
	body := rows
	if headed {
		body = rows[1:]
	}
	lines := make([]string, len(rows))
	for column := range rows[0] {
		if !slices.ContainsFunc(body, func(row []string) bool { return row[column] != "" }) {
			continue
		}
		width := 0
		for _, row := range rows {
			row[column] = text.Safe(row[column])
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		if column == 0 || column == len(rows[0])-1 {
			width = -width
		}
		for i, row := range rows {
			lines[i] += fmt.Sprintf("  %*s", width, row[column])
		}
	}
	for _, line := range lines {
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}
