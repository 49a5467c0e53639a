package profile

import "github.com/hwprof/hwprof/internal/base/schema"

// A labelSet holds labels in pprof's form. Samples with equal labels share its maps.
type labelSet struct {
	texts   map[string][]string
	numbers map[string][]int64
	units   map[string][]string
}

func (l labelSet) text(key, value string) {
	if value != "" {
		l.texts[key] = []string{value}
	}
}

// number takes a unit because pprof drops a 0 that has none.
func (l labelSet) number(key string, value int64, unit string) {
	l.numbers[key], l.units[key] = []int64{value}, []string{unit}
}

// runLabels are those of every sample of an event, the unattributed ones too.
func (a *assembly) runLabels(event int) labelSet {
	l := labelSet{map[string][]string{}, map[string][]int64{}, map[string][]string{}}
	l.text(schema.LabelEvent, a.plan.Events[event].Name)
	if a.opts.Labels.Run {
		l.text(schema.LabelRun, a.run.ID)
	}
	if a.run.Rank != nil {
		l.number(schema.LabelRank, int64(*a.run.Rank), "count")
		l.text(schema.LabelHost, a.run.Host)
	}
	return l
}

func (a *assembly) labels(t tag) labelSet {
	l, thread := a.runLabels(int(t.event)), a.rows.threads.values[t.thread]
	l.text(schema.LabelProcess, thread.process)
	l.text(schema.LabelThread, thread.thread)
	l.text(schema.LabelCoreType, a.plan.Attrs[t.attr].CoreType)
	l.text(schema.LabelSource, a.rows.words.values[t.source])
	l.text(schema.LabelData, a.rows.words.values[t.data])
	if a.run.Source != Simulated {
		l.number(schema.LabelPeriod, int64(t.period), "count") // pprof complains of a label with two units
	}
	if t.latency != 0 {
		l.number(schema.LabelLatency, int64(t.latency), "cycles")
	}
	if a.opts.Labels.PID {
		l.number(schema.LabelPID, int64(thread.pid), "count")
	}
	if a.opts.Labels.TID {
		l.number(schema.LabelTID, int64(thread.tid), "count")
	}
	if a.opts.Labels.CPU && t.cpu >= 0 {
		l.number(schema.LabelCPU, int64(t.cpu), "count")
	}
	if a.opts.Timeline > 0 {
		l.number(schema.LabelTime, int64(t.step)*a.opts.Timeline.Milliseconds(), "milliseconds")
	}
	return l
}
