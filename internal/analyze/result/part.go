package result

import (
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
)

// A Part holds the counts of one interval, of one CPU, or of both.
type Part struct {
	Time    *float64 `json:"time,omitempty"` // seconds from the start to the interval's end
	CPU     *int     `json:"cpu,omitempty"`
	Counts  Figures  `json:"counts"`
	Metrics Figures  `json:"metrics"`

	Table     *counts.Table `json:"-"`
	Evaluated []Evaluated   `json:"-"`
}

// NewPart evaluates metrics on the counts of a part.
func NewPart(t *counts.Table, metrics []metric.Metric) Part {
	values := evaluate(t, metrics)
	return Part{Counts: countsOf(t), Metrics: figuresOf(values), Table: t, Evaluated: values}
}
