package report

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/internal/show/table"
)

// A boundMetric is a metric whose inputs have been found among a report's events.
type boundMetric struct {
	name  string
	about string // or why it was not measured
	total metricCell
	// eval takes a value for each event, or NaN.
	eval   func([]float64) (value float64, measured bool)
	format func(float64) string
	events []tally.Event
	inputs []int
	// runOnly is set if the metric has a value for the whole run but not for a line or function, and impossible if
	// it has none at all.
	runOnly, impossible bool
	// category is the event of a top-down category, whose total the tree shows.
	category *int
}

type metricSet []boundMetric

// A metricCell is a metric's value for one place.
type metricCell struct {
	text     string
	value    float64
	measured bool
	few      bool
}

// newMetricSet binds the user's metrics, or else the built-in ones that the events allow.
func (r *Report) newMetricSet() metricSet {
	metrics, chosen := r.opts.Metrics, len(r.opts.Metrics) > 0
	if !chosen {
		metrics = metric.Builtin(r.opts.Machine)
	}
	table := r.countTable()
	// A line has no time of its own, so the built-in rates belong to the whole run alone.
	ofPlace := *table
	if !chosen {
		ofPlace.Elapsed, ofPlace.CPUTime = 0, 0
	}
	set := append(r.categories(), r.meanLatencies()...)
	for _, m := range metrics {
		total := m.Eval(table)
		if !total.Measured && !chosen {
			continue
		}
		b := boundMetric{name: m.Name, about: m.About, eval: m.Bind(&ofPlace).Row, format: m.FormatNumber, events: r.events}
		b.total = metricCell{text: m.Format(total), value: total.Value, measured: total.Measured}
		if !total.Measured {
			b.about = total.Why()
		}
		b.inputs = b.inputsIn(table)
		b.impossible = len(total.Missing) > 0
		if !r.sameWork(b.inputs) {
			if !chosen {
				continue
			}
			b.total, b.about, b.impossible = metricCell{text: notMeasured}, "its events were measured in different numbers of runs", true
		}
		// Picking events also picks the built-in metrics that use one of them.
		b.runOnly = !chosen && !slices.ContainsFunc(b.inputs, func(i int) bool { return i < r.shown })
		set = append(set, b)
	}
	return set
}

// meanLatencies returns the cycles per load of each event that times loads.
func (r *Report) meanLatencies() (set metricSet) {
	for loads, e := range r.events {
		cycles := tally.LatencySum(r.events, e.Name)
		if cycles < 0 {
			continue
		}
		m := boundMetric{
			name: e.Name + ".mean", about: "cycles per timed load", events: r.events, inputs: []int{loads, cycles},
			eval: func(values []float64) (float64, bool) {
				return values[cycles] / values[loads], values[loads] > 0 && values[cycles] >= 0
			},
			format: func(mean float64) string { return strconv.FormatFloat(mean, 'f', 1, 64) },
		}
		m.total = m.of(r.totals)
		if m.total.measured {
			set = append(set, m)
		}
	}
	return set
}

// countTable has one count for each of the report's events, in their order.
func (r *Report) countTable() *counts.Table {
	recorded := counts.FromRuns(r.profile.Runs, r.opts.Machine)
	table := &counts.Table{CPUTime: recorded.CPUTime}
	table.Elapsed = cmp.Or(recorded.Elapsed, time.Duration(r.profile.Pprof.DurationNanos).Seconds())
	for i, e := range r.events {
		count := counts.Count{Name: e.Name, Measured: true, Value: r.total(i)}
		n := slices.IndexFunc(recorded.Counts, func(c counts.Count) bool { return c.Name == e.Name })
		if n >= 0 {
			count = recorded.Counts[n]
			if count.Sampling.Estimate.Samples < e.Attributed.Samples {
				count.Value = r.total(i) // another tool's samples were summed in
			}
		}
		if r.opts.Window != nil {
			count.Value = r.total(i)
			count.Measured = count.Measured && !unsampled(&e, r.totals[i])
		}
		table.Counts = append(table.Counts, count)
	}
	if w := r.opts.Window; w != nil {
		// Runs that were summed each spent that time in the window.
		table.Elapsed, table.CPUTime = 0, 0
		if len(r.profile.Runs) == 1 {
			table.Elapsed = max(min(w.To, time.Duration(r.profile.Runs[0].Elapsed))-w.From, 0).Seconds()
		}
	}
	return table
}

// unsampled reports whether a part's value of 0 is not known to be zero.
func unsampled(e *tally.Event, part stats.Estimate) bool {
	return e.Kind == tally.NotMeasured || e.Kind == tally.Sampled && part.Samples == 0
}

// inputsIn returns the counts without which a metric has no value.
func (m *boundMetric) inputsIn(table *counts.Table) (inputs []int) {
	values := make([]float64, len(table.Counts))
	for i, count := range table.Counts {
		values[i] = count.Value
	}
	if _, ok := m.eval(values); !ok {
		return nil
	}
	for i, value := range values {
		values[i] = math.NaN()
		if _, ok := m.eval(values); !ok {
			inputs = append(inputs, i)
		}
		values[i] = value
	}
	return inputs
}

// ofPlaces returns the metrics that a line or function can have.
func (set metricSet) ofPlaces() metricSet {
	return slices.DeleteFunc(slices.Clone(set), func(m boundMetric) bool { return m.runOnly })
}

// ofRun returns the metrics whose totals the top-down tree does not give.
func (set metricSet) ofRun() metricSet {
	return slices.DeleteFunc(slices.Clone(set), func(m boundMetric) bool { return m.category != nil })
}

// of evaluates the metric on a place's sums. An input without samples there is
// unknown, not zero.
func (m *boundMetric) of(parts []stats.Estimate) metricCell {
	if m.impossible {
		return metricCell{text: notMeasured}
	}
	values := make([]float64, len(parts))
	for i, part := range parts {
		values[i] = part.Value
		if unsampled(&m.events[i], part) {
			values[i] = math.NaN()
		}
	}
	value, ok := m.eval(values)
	if !ok {
		return metricCell{text: "-"}
	}
	// The clock of a hybrid CPU's other core type may have no samples here.
	few := slices.ContainsFunc(m.inputs, func(i int) bool { return parts[i].Samples > 0 && m.events[i].Few(parts[i]) })
	return metricCell{m.format(value), value, true, few}
}

func (c metricCell) marked() string {
	if c.few {
		return c.text + fewMark
	}
	return c.text + " "
}

func (c metricCell) number() *float64 {
	if !c.measured {
		return nil
	}
	return &c.value
}

func (r *Report) writeMetrics(w io.Writer) {
	metrics := r.metrics
	if r.opts.Topdown {
		metrics = metrics.ofRun()
	}
	if len(metrics) == 0 {
		return
	}
	section(w, "Metrics:")
	g := table.Table{Columns: []table.Column{{Left: true}, {Left: true}, {Left: true}}}
	for _, m := range metrics {
		g.Add(m.name, m.total.text, m.about)
	}
	g.Write(w)
}

// sameWork reports whether the events were measured in equally many runs.
func (r *Report) sameWork(events []int) bool {
	var runs []int
	for _, i := range events {
		n := r.events[i].Recorded.Measured
		if n > 0 { // a derived event is in no run's list
			runs = append(runs, n)
		}
	}
	return len(slices.Compact(runs)) <= 1
}
