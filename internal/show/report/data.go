package report

import (
	"math"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// Data is the report as JSON. docs/report.md describes the fields.
type Data struct {
	Events   []profile.Event   `json:"events"`
	Findings []profile.Finding `json:"findings"`
	// Elapsed and Budget are nil where they were not measured.
	Elapsed *int64         `json:"elapsed_ns"`
	Budget  *counts.Budget `json:"budget"`
	// Time is the span that the rest is of, if not the whole run.
	Time    string              `json:"time,omitempty"`
	Totals  map[string]*Value   `json:"totals"`
	Metrics map[string]*float64 `json:"metrics,omitempty"`
	Topdown map[string]*float64 `json:"topdown,omitempty"`
	Rows    []Row               `json:"rows"`
	Memory  []MemoryRow         `json:"memory,omitempty"`
	Ranks   []Spread            `json:"ranks,omitempty"`
	Source  []Listing           `json:"source,omitempty"`
	// CacheLines is nil unless asked for, and empty where nothing is shared.
	CacheLines []CacheLine `json:"cache_lines,omitzero"`
}

// A Value is one event's figure. An event that was not measured has none.
type Value struct {
	Estimate float64 `json:"estimate"`
	// These are nil where the profile has no sample counts, and High where throttling hid an unknown number of events.
	Samples *uint64  `json:"samples"`
	Low     *float64 `json:"low"`
	High    *float64 `json:"high"`
	Few     bool     `json:"few_samples,omitempty"`
	// Restored is the part of Estimate that throttling hid, and was given back.
	Restored float64 `json:"restored,omitempty"`
}

// A Row is one function, line, address, object, thread or process.
type Row struct {
	Function    string `json:"function"`
	File        string `json:"file"`
	Line        int64  `json:"line"`
	InlinedIn   string `json:"inlined_in,omitempty"`
	Object      string `json:"object,omitempty"`
	Address     string `json:"address,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	// In is the library's function that much of the row was charged from, and Data the field or variable that leads it.
	In   string `json:"in,omitempty"`
	Data string `json:"data,omitempty"`
	// Preempted is the share of a row of WAIT in which the thread could have run.
	Preempted float64 `json:"preempted,omitempty"`

	Thread  string `json:"thread,omitempty"`
	TID     int64  `json:"tid,omitempty"`
	Process string `json:"process,omitempty"`
	PID     int64  `json:"pid,omitempty"`

	Values map[string]*Value `json:"values"`
	// Own is set where Values are cumulative.
	Own     map[string]*Value   `json:"own,omitempty"`
	Metrics map[string]*float64 `json:"metrics,omitempty"`
}

// A MemoryRow is one event's part at one data source or in one variable.
type MemoryRow struct {
	Event string `json:"event"`
	Label string `json:"label"`
	Name  string `json:"name"`
	*Value
	MeanLatency float64 `json:"mean_latency,omitempty"`
}

// A Listing is the source of a hot function.
type Listing struct {
	Function string       `json:"function"`
	File     string       `json:"file"`
	Problem  string       `json:"problem,omitempty"`
	Lines    []SourceLine `json:"lines"`
}

// A SourceLine has values only if it has samples.
type SourceLine struct {
	Line   int64             `json:"line"`
	File   string            `json:"file,omitempty"` // set if not the function's own
	Text   string            `json:"text"`
	Values map[string]*Value `json:"values,omitempty"`
	// Instructions are those that hold much of a hot line.
	Instructions []SourceInstruction `json:"instructions,omitempty"`
}

// A SourceInstruction is one that a line waited for.
type SourceInstruction struct {
	Text   string            `json:"text"`
	Does   string            `json:"does,omitempty"`
	Values map[string]*Value `json:"values"`
}

// Data returns the report for scripts. It has all rows unless a limit was set.
func (r *Report) Data() Data {
	d := Data{Events: []profile.Event{}, Findings: r.findings, Totals: r.values(r.totals), Rows: r.dataRows(), Ranks: r.spreads()}
	d.Elapsed, d.Budget = elapsedOf(r.profile.Runs), counts.BudgetOf(r.profile.Runs)
	d.CacheLines = r.cacheLines()
	for _, a := range r.accounts {
		d.Events = append(d.Events, a.Event)
	}
	if r.opts.Window != nil {
		d.Time = r.opts.Window.String()
	}
	d.Metrics = map[string]*float64{}
	for _, m := range r.metrics.ofRun() {
		d.Metrics[m.name] = m.total.number()
	}
	if r.tree != nil {
		d.Topdown = r.tree.shares()
	}
	for _, b := range r.breakdowns() {
		for _, part := range b.parts {
			e := &r.events[b.event]
			d.Memory = append(d.Memory, MemoryRow{e.Name, b.label, part.name, newValue(e, part.count), part.meanLatency()})
		}
	}
	if !r.opts.Source {
		return d
	}
	for _, l := range r.hotListings() {
		listed := Listing{Function: l.function.Function, File: l.function.File, Problem: l.problem, Lines: []SourceLine{}}
		for _, line := range l.lines {
			var waited []SourceInstruction
			for _, w := range line.waited {
				waited = append(waited, SourceInstruction{w.Text, w.Does, r.values(w.values)})
			}
			listed.Lines = append(listed.Lines, SourceLine{line.number, line.file, line.text, r.values(line.values), waited})
		}
		d.Source = append(d.Source, listed)
	}
	return d
}

func (r *Report) dataRows() []Row {
	rows := r.rows(r.opts.By)
	rows = rows[:r.limit(len(rows), len(rows))]
	instructions, _ := r.instructions(rows)
	metrics := r.metrics.ofPlaces()
	data := make([]Row, len(rows))
	for n, row := range rows {
		data[n] = Row{
			Function: row.Function, File: row.File, Line: row.Line, InlinedIn: row.InlinedIn, Object: row.Object,
			Address: instructions[n].address, Instruction: instructions[n].text,
			Thread: row.Task.Thread, TID: row.Task.TID, Process: row.Task.Process, PID: row.Task.PID,
			Values: r.values(row.Values()), Metrics: map[string]*float64{},
		}
		if r.opts.By.InCode() {
			a := asideOf(row, r.events[:r.shown])
			data[n].In, data[n].Data, data[n].Preempted = a.callee, a.data, a.preempted
		}
		if r.opts.Cumulative {
			data[n].Own = r.values(row.Own)
		}
		for _, m := range metrics {
			data[n].Metrics[m.name] = m.of(row.Values()).number()
		}
	}
	return data
}

// exported reports whether JSON and CSV have an event: those shown, and with
// Topdown its categories.
func (r *Report) exported(event int) bool {
	return event < r.shown || r.opts.Topdown && r.events[event].Derived
}

func (r *Report) values(parts []stats.Estimate) map[string]*Value {
	values := map[string]*Value{}
	for i, part := range parts {
		if r.exported(i) {
			values[r.events[i].Name] = newValue(&r.events[i], part)
		}
	}
	return values
}

func newValue(e *tally.Event, part stats.Estimate) *Value {
	switch e.Kind {
	case tally.NotMeasured:
		return nil
	case tally.Plain:
		return &Value{Estimate: part.Value}
	case tally.Simulated: // there are no samples to count
		return &Value{Estimate: part.Value, Low: &part.Value, High: &part.Value}
	}
	low, high := e.Bounds(part)
	v := &Value{Estimate: part.Value, Samples: &part.Samples, Low: new(math.Floor(low)), Few: e.Few(part), Restored: part.Restored}
	if !math.IsInf(high, 1) {
		v.High = new(math.Ceil(high))
	}
	return v
}
