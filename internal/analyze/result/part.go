package result

import (
	"bufio"
	"fmt"
	"io"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
)

// A Part holds the counts of one interval, of one CPU, or of both.
type Part struct {
	Time    *float64 `json:"time,omitempty"` // seconds from the start to the interval's end
	CPU     *int     `json:"cpu,omitempty"`
	Counts  Figures  `json:"counts"`
	Metrics Figures  `json:"metrics"`

	table   *counts.Table
	metrics []evaluated
}

// NewPart evaluates metrics on the counts of a part.
func NewPart(t *counts.Table, metrics []metric.Metric) Part {
	values := evaluate(t, metrics)
	return Part{Counts: countsOf(t), Metrics: figuresOf(values), table: t, metrics: values}
}

// A PartWriter prints parts as they come, a line each, in columns of fixed width.
type PartWriter struct {
	W      io.Writer
	headed bool
}

// Write prints the parts, after the headings if they are the first.
func (pw *PartWriter) Write(parts ...Part) error {
	out := bufio.NewWriter(pw.W)
	for _, part := range parts {
		columns := part.columns()
		if !pw.headed {
			pw.headed = true
			for _, c := range columns {
				fmt.Fprintf(out, "  %*s", c.width, text.Safe(c.heading))
			}
			fmt.Fprintln(out)
		}
		for _, c := range columns {
			fmt.Fprintf(out, "  %*s", max(c.width, len(c.heading)), c.value)
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

// End sets the parts off from what follows.
func (pw *PartWriter) End() error {
	_, err := fmt.Fprintln(pw.W)
	return err
}

type column struct {
	heading, value string
	width          int
}

func (p Part) columns() (columns []column) {
	if p.Time != nil {
		columns = append(columns, column{"time", fmt.Sprintf("%.3f", *p.Time), 8})
	}
	if p.CPU != nil {
		columns = append(columns, column{"cpu", fmt.Sprint(*p.CPU), 3})
	}
	for _, c := range p.table.Counts {
		value := formatCount(c)
		if c.Measured && c.Share > 0 {
			value += fmt.Sprintf(" (%.0f%%)", 100*c.Share)
		}
		width := 14
		if c.Hardware {
			width = 21
		}
		columns = append(columns, column{c.Name, value, width})
	}
	for _, m := range p.metrics {
		columns = append(columns, column{m.Name, m.Format(m.value), 12})
	}
	return columns
}
