package sums

import (
	"slices"

	"github.com/hwprof/hwprof/internal/collect/waits"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A labelSet is a sample's event and labels. Unused labels are 0.
type labelSet struct {
	event, attr     int32
	thread          int32 // index into labelTable.threads
	cpu             int32
	source, data    int32 // indexes into labelTable.strings
	shared          int32 // 1 + an index into Sums.shared
	period, latency uint64
	step            uint64 // the index of its step of --timeline
	restored        bool   // the row holds events that passed while the counter was throttled, and no samples
	wait            waits.State
	// These three are not stored. They keep samples apart for the passes that read Binaries.Leaf.
	exact, inKernel bool
	fault           binaries.Fault
}

// equal compares field by field. == calls memequal, whose wide loads stall on
// the narrow stores that just built the set.
func (l *labelSet) equal(o *labelSet) bool {
	return l.event == o.event && l.attr == o.attr && l.thread == o.thread && l.cpu == o.cpu &&
		l.source == o.source && l.data == o.data && l.period == o.period && l.latency == o.latency &&
		l.step == o.step && l.restored == o.restored && l.wait == o.wait && l.shared == o.shared &&
		l.exact == o.exact && l.inKernel == o.inKernel && l.fault == o.fault
}

type threadLabels struct {
	process, thread string
	pid, tid        int32
}

// A labelTable numbers the distinct label sets.
type labelTable struct {
	sets    numbering[labelSet]
	last    []int32 // by event; successive samples mostly share a set
	threads numbering[threadLabels]
	strings numbering[string]
}

func newLabelTable(events int) labelTable {
	t := labelTable{last: make([]int32, events)}
	t.strings.index("")
	return t
}

func (t *labelTable) index(l *labelSet) int32 {
	last := &t.last[l.event]
	if len(t.sets.values) == 0 || !l.equal(&t.sets.values[*last]) {
		*last = t.sets.index(*l)
	}
	return *last
}

// labelsOf returns the index of a sample's label set for one event.
func (c *Collector) labelsOf(r *resolvedSample, event int32) int32 {
	s, table := r.Sample, &c.sums.labels
	l := labelSet{
		event: event, attr: int32(s.Attr), thread: r.context.thread, period: s.Period,
		exact: s.Exact, inKernel: s.Mode == record.ModeKernel, fault: faultOf(s, r.Attr),
	}
	if s.Period != r.Attr.Period {
		l.period = roundTo(s.Period, 1)
	}
	if c.opts.CPU {
		l.cpu = s.CPU
	}
	if c.opts.Timeline > 0 {
		l.step = c.stepOf(s)
	}
	if r.Op.Outcome&record.Timed != 0 && c.labelsLatency(r, event) {
		l.latency = roundTo(r.Op.Latency, 3)
	}
	if r.Op.Source != "" {
		l.source = table.strings.index(r.Op.Source)
	}
	l.data = c.dataLabel(r.context, r.Op.Addr)
	return table.index(&l)
}

func (c *Collector) stepOf(s *record.Sample) uint64 {
	c.noteStart(s.Time)
	return (s.Time - min(s.Time, c.start)) / uint64(c.opts.Timeline)
}

// labelsLatency reports whether an event's samples get the latency label. SPE times every load, and the
// label would multiply the rows of all its events. So where one of them is a latency event, only that gets it.
func (c *Collector) labelsLatency(r *resolvedSample, event int32) bool {
	isLatency := func(i int32) bool { return c.plan.Events[i].Latency }
	return r.Attr.Ops != record.OpSPE || isLatency(event) || !slices.ContainsFunc(c.eventsOf[r.Sample.Attr], isLatency)
}

// faultOf tells a page fault on the instruction itself from one on its data, by the address that faulted.
func faultOf(s *record.Sample, attr *event.Attr) binaries.Fault {
	const longestInstruction = 15 // its end may lie on the next page
	switch {
	case s.Addr == 0 || !attr.CountsFaults():
		return binaries.UnknownFault
	case s.Addr-s.IP < longestInstruction:
		return binaries.FetchFault
	}
	return binaries.DataFault
}

// roundTo rounds n to some significant digits, which bounds the distinct values of a label.
func roundTo(n uint64, digits int) uint64 {
	limit, unit := uint64(1), uint64(1)
	for range digits {
		limit *= 10
	}
	for n/unit >= limit {
		unit *= 10
	}
	return (n/unit + n%unit*2/unit) * unit
}
