package sums

import "github.com/hwprof/hwprof/internal/base/schema"

// RunLabels are the labels that every sample of a run has. Empty ones are left out.
type RunLabels struct {
	ID   string
	Rank *int
	Host string // only with Rank
	// NoPeriod leaves out the period label, for events that are not sampled.
	NoPeriod bool
}

// pprofLabels holds labels in pprof's form. Samples with equal labels share its maps.
type pprofLabels struct {
	texts   map[string][]string
	numbers map[string][]int64
	units   map[string][]string
}

func (l pprofLabels) text(key, value string) {
	if value != "" {
		l.texts[key] = []string{value}
	}
}

// number takes a unit because pprof drops a 0 that has none.
func (l pprofLabels) number(key string, value int64, unit string) {
	l.numbers[key], l.units[key] = []int64{value}, []string{unit}
}

// eventLabels are those of every sample of an event, the unattributed ones too.
func (a *Assembly) eventLabels(event int) pprofLabels {
	l := pprofLabels{map[string][]string{}, map[string][]int64{}, map[string][]string{}}
	l.text(schema.LabelEvent, a.sums.plan.Events[event].Name)
	l.text(schema.LabelRun, a.run.ID)
	if a.run.Rank != nil {
		l.number(schema.LabelRank, int64(*a.run.Rank), "count")
		l.text(schema.LabelHost, a.run.Host)
	}
	return l
}

func (a *Assembly) sampleLabels(set labelSet) pprofLabels {
	table, opts := &a.sums.labels, &a.sums.opts
	l, thread := a.eventLabels(int(set.event)), table.threads.values[set.thread]
	l.text(schema.LabelProcess, thread.process)
	l.text(schema.LabelThread, thread.thread)
	l.text(schema.LabelCoreType, a.sums.plan.Attrs[set.attr].CoreType)
	l.text(schema.LabelSource, table.strings.values[set.source])
	l.text(schema.LabelData, table.strings.values[set.data])
	l.text(schema.LabelWait, waitStateNames[set.wait])
	if set.restored {
		l.text(schema.LabelRestored, "throttled")
	} else if !a.run.NoPeriod && !a.sums.plan.Attrs[set.attr].Wait {
		l.number(schema.LabelPeriod, int64(set.period), "count") // pprof complains of a label with two units
	}
	if set.latency != 0 {
		l.number(schema.LabelLatency, int64(set.latency), "cycles")
	}
	if set.shared != 0 {
		l.addShared(a.sums.shared[set.shared-1].Shared)
	}
	if opts.PID {
		l.number(schema.LabelPID, int64(thread.pid), "count")
	}
	if opts.TID {
		l.number(schema.LabelTID, int64(thread.tid), "count")
	}
	if opts.CPU && set.cpu >= 0 {
		l.number(schema.LabelCPU, int64(set.cpu), "count")
	}
	if opts.Timeline > 0 {
		l.number(schema.LabelTime, int64(set.step)*opts.Timeline.Milliseconds(), "milliseconds")
	}
	return l
}
