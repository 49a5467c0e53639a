package countview

import (
	"bufio"
	"fmt"
	"io"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/show/table"
)

// A PartWriter prints parts as they come, a line each, in columns of fixed width.
type PartWriter struct {
	W      io.Writer
	headed bool
}

// Write prints the parts, after the headings if they are the first.
func (pw *PartWriter) Write(parts ...result.Part) error {
	out := bufio.NewWriter(pw.W)
	for _, part := range parts {
		if pw.headed {
			tableOf(part).Continue(out)
		} else {
			tableOf(part).Write(out)
		}
		pw.headed = true
	}
	return out.Flush()
}

// End sets the parts off from what follows.
func (pw *PartWriter) End() error {
	_, err := fmt.Fprintln(pw.W)
	return err
}

// tableOf returns a part as a table of one row.
func tableOf(p result.Part) *table.Table {
	var t table.Table
	var cells []string
	add := func(title, cell string, width int) {
		t.Columns = append(t.Columns, table.Column{Title: title, Width: width})
		cells = append(cells, cell)
	}
	if p.Time != nil {
		add("time", fmt.Sprintf("%.3f", *p.Time), 8)
	}
	if p.CPU != nil {
		add("cpu", fmt.Sprint(*p.CPU), 3)
	}
	for _, c := range p.Table.Counts {
		value := formatCount(c)
		if c.Measured && c.Share > 0 {
			value += fmt.Sprintf(" (%.0f%%)", 100*c.Share)
		}
		width := 14
		if c.Hardware {
			width = 21
		}
		add(c.Name, value, width)
	}
	for _, m := range p.Evaluated {
		add(m.Name, m.Format(m.Value), 12)
	}
	t.Add(cells...)
	return &t
}
