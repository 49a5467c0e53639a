// Package countview writes the result of stat and check for a terminal.
package countview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/show/table"
)

const notMeasured = "not measured"

// A View is a result that can write itself as text. Its JSON is the result's.
type View struct{ *result.Result }

// Write prints the result for a terminal. Intervals are left out: they were printed as they came.
func (r View) Write(w io.Writer) error {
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
	case r.Table.Origin != counts.Stat:
		fmt.Fprintln(out, "\nNo findings.")
	}
	return out.Flush()
}

func (r View) title() string {
	t := r.Table
	title := "Counts from " + string(t.Origin)
	command := text.Command(t.Command...)
	switch {
	case t.Target != "" && command != "":
		title = "Counts of " + text.Safe(t.Target) + " during " + command
	case t.Target != "" || command != "":
		title = "Counts of " + text.Safe(t.Target) + command
	}
	name := cmp.Or(r.Machine.Name, r.Machine.CPU)
	if name != "" && t.Origin != counts.Stat {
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
	s := c.Sampling
	switch {
	case !c.Measured:
		return notMeasured
	case s != nil && !s.Counted && s.Estimate.Samples == 0 && s.Weight() > 0 && !c.LowerBound:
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

func (r View) writeCounts(w io.Writer) {
	t := table.Table{Columns: []table.Column{
		{Title: "event", Left: true}, {Title: "count"}, {Title: "spread"}, {Title: "on a counter"}, {Title: "samples"},
		{Title: "SAV"}, {Title: "scale"}, {Title: "95% interval"}, {Title: "counted in"}, {Title: "stands for", Left: true},
	}}
	for i, c := range r.Table.Counts {
		e := r.Events[i]
		row := make([]string, len(t.Columns))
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
		if r.Table.Origin == counts.Stat || r.Table.Origin == counts.Recorded {
			row[8] = levelNames[e.Scope]
		}
		if !strings.HasPrefix(strings.ToUpper(c.Name), strings.ToUpper(c.Event)) {
			row[9] = c.Event
		}
		t.Add(row...)
	}
	t.Write(w)
}

func (r View) writeMetrics(w io.Writer) {
	t := table.Table{Columns: []table.Column{{Left: true}, {}, {Left: true}}}
	for _, m := range r.Evaluated {
		about := m.About
		if !m.Value.Measured {
			about = m.Value.Why()
		}
		t.Add(m.Name, m.Format(m.Value), about)
	}
	if len(r.Evaluated) > 0 {
		fmt.Fprintln(w)
		t.Write(w)
	}
}

func (r View) writeTree(w io.Writer) {
	if r.Tree == nil {
		return
	}
	fmt.Fprintf(w, "\n%s, as shares of all %s\n", r.Model.Title, r.Model.Unit)
	t := table.Table{Columns: []table.Column{{Left: true}, {}}}
	for _, n := range r.Nodes() {
		name := strings.Repeat("  ", n.Level-1) + n.Name[strings.LastIndex(n.Name, ".")+1:]
		share := notMeasured
		if n.Measured {
			share = fmt.Sprintf("%.1f%%", 100*n.Share)
		}
		t.Add(name, share)
	}
	t.Write(w)
	for _, note := range r.Model.Notes {
		fmt.Fprintln(w, note)
	}
}
