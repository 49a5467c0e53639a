// Package metric computes figures such as CPI from event counts: the built-in
// ones, and those that users define. A metric is evaluated on summed counts, so
// a ratio is always the ratio of sums.
package metric

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/formula"
	"github.com/hwprof/hwprof/sampler/event"
)

// Percent is the unit of a share. Its value is a fraction of 1, and is printed as a percentage.
const Percent = "%"

// A Metric is a named formula, prepared for one machine. Get one from Builtin or Select.
type Metric struct {
	Name    string
	Formula string
	Unit    string // empty for a plain number
	About   string

	scale   float64
	program *formula.Program
	inputs  []Input
	machine *event.Machine // nil when unknown
	// named is set if the user defined it or asked for it by name, and not for its group or file.
	named bool
}

// A Value is the result of a metric.
type Value struct {
	Measured bool
	Value    float64
	// Missing names the inputs that were not measured. It is empty when all
	// were, and the formula divided by zero.
	Missing []string
	// Of is set when the inputs cover something narrower or other than the
	// program as it ran: "simulated", "kernel", "cpu_atom".
	Of string
}

// Events returns the events to measure for the metric, as specs.
func (m Metric) Events() []string {
	return slices.DeleteFunc(m.program.Needs(), func(name string) bool { return !isEvent(name) })
}

// Eval computes the metric from a table.
func (m Metric) Eval(t *counts.Table) Value { return m.Bind(t).Total() }

// A Binding is a metric whose inputs have been found in a table, so that it
// can be evaluated on many rows with that table's columns.
type Binding struct {
	metric  Metric
	table   *counts.Table
	columns []int     // for each input, an index into the table's counts, or -1
	fixed   []float64 // for each input without a column, a time or NaN
	of      string
}

// Bind finds the metric's inputs in t.
func (m Metric) Bind(t *counts.Table) Binding {
	b := Binding{metric: m, table: t}
	var kind Kind
	b.columns, kind = Locate(t, m.inputs)
	b.of = kind.String()
	for _, input := range m.inputs {
		value := math.NaN()
		// The time of a simulation says nothing about the program.
		clock := clocks[strings.ToLower(input.Name)]
		if clock != nil && clock(t) > 0 && !kind.Simulated {
			value = clock(t)
		}
		if strings.EqualFold(input.Name, "#target_cpu") {
			value = targetIsCPUs(t)
		}
		b.fixed = append(b.fixed, value)
	}
	return b
}

// targetIsCPUs answers perf's #target_cpu, by which its formulas choose cpu-clock
// or task-clock. Where a table has only one of them, that is the one to choose.
func targetIsCPUs(t *counts.Table) float64 {
	has := func(clock string) bool {
		return slices.ContainsFunc(t.Counts, func(c counts.Count) bool { return c.Event == clock })
	}
	if has("cpu-clock") && (t.WholeCPUs || !has("task-clock")) {
		return 1
	}
	return 0
}

// Total evaluates the metric on the table's own counts.
func (b Binding) Total() Value {
	row := make([]float64, len(b.table.Counts))
	for i, c := range b.table.Counts {
		row[i] = c.Value
	}
	v := Value{Of: b.of}
	v.Value, v.Measured = b.Row(row)
	if !v.Measured {
		v.Missing = b.metric.program.Missing(b.gather(row, nil))
	}
	return v
}

// Row evaluates the metric on values in the order of the table's counts, where
// NaN is a value that was not measured. Times stay those of the whole table.
func (b Binding) Row(values []float64) (value float64, measured bool) {
	var small [16]float64
	value = b.metric.scale * b.metric.program.Eval(b.gather(values, small[:0]))
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, false
	}
	return value, true
}

func (b Binding) gather(row, inputs []float64) []float64 {
	for i, column := range b.columns {
		if column < 0 {
			inputs = append(inputs, b.fixed[i])
		} else {
			inputs = append(inputs, row[column])
		}
	}
	return inputs
}

// clocks are the names of times, in seconds.
var clocks = map[string]func(*counts.Table) float64{
	"duration_time": func(t *counts.Table) float64 { return t.Elapsed },
	"elapsed":       func(t *counts.Table) float64 { return t.Elapsed },
	"cpu_time":      func(t *counts.Table) float64 { return t.CPUTime },
}

// isEvent tells an event from a time and from a fact about the machine.
func isEvent(name string) bool {
	return clocks[strings.ToLower(name)] == nil && !strings.HasPrefix(name, "#") && !strings.HasSuffix(name, ")")
}

// Format returns a value with its unit, or "not measured".
func (m Metric) Format(v Value) string {
	if !v.Measured {
		return "not measured"
	}
	s := m.FormatNumber(v.Value)
	if m.Unit != "" && m.Unit != Percent {
		s += " " + text.Safe(m.Unit)
	}
	if v.Of != "" {
		s += " (" + v.Of + ")"
	}
	return s
}

// FormatNumber returns a value for a column whose heading gives the unit.
func (m Metric) FormatNumber(value float64) string {
	if m.Unit == Percent {
		return number(100*value, 3) + Percent
	}
	return number(value, 4)
}

// number keeps about the given count of digits, and never rounds to 0.
func number(value float64, digits int) string {
	size := math.Abs(value)
	switch {
	case size == 0:
		return "0"
	case size < 0.01 || size >= 1e15:
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size >= 1000:
		return text.Count(value)
	}
	whole := len(strconv.Itoa(int(size)))
	return strconv.FormatFloat(value, 'f', digits-whole, 64)
}

// Why says what kept a metric from being measured.
func (v Value) Why() string {
	switch {
	case v.Measured:
		return ""
	case len(v.Missing) == 0:
		return "it divides by zero"
	}
	return "it needs " + text.Safe(strings.Join(v.Missing, ", "))
}
