package sums

import (
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/cachelines"
	"github.com/hwprof/hwprof/sampler/record"
)

// observeCacheLines passes a sample to the search for shared cache lines, if its process has several threads.
func (c *Collector) observeCacheLines(r *resolvedSample) {
	r.contest = cachelines.Contest{}
	if !cachelines.CanLocate(r.Sample, r.Attr, &r.Op) {
		return
	}
	c.sums.DataAddresses = true
	if r.context.process.HasThreads() {
		r.contest = c.sums.lines.Observe(r.Sample, r.Attr, &r.Op, r.context.process)
	}
}

// observeRepeat is observeCacheLines for a sample that is only counted. Its address and time are its own.
func (c *Collector) observeRepeat(s *record.Sample, same *repeat) {
	r := &c.resolved
	r.Sample, r.Attr, r.context = s, &c.plan.Attrs[s.Attr], c.contextOf(s)
	if c.sums.DataAddresses && !r.context.process.HasThreads() {
		return
	}
	r.Op, _ = s.Operation(record.OpSPE)
	c.observeCacheLines(r)
	if !r.contest.Happened() {
		return
	}
	for _, row := range c.repeats.rows[same.first:same.end] {
		c.countContest(r, row)
	}
}

// countContest notes what a sample added to a row, if its line was contested.
func (c *Collector) countContest(r *resolvedSample, row int32) {
	if r.contest.Happened() {
		period := r.Sample.Period
		c.sums.lines.Count(r.contest, row, cachelines.Amount{Samples: 1, Period: period, Cycles: period * r.Op.Latency})
	}
}

// splitShared moves the samples that fell on shared cache lines into rows of
// their own. Which lines are shared is only known at the end, and rows for all
// lines would grow with the program's memory.
func (s *Sums) splitShared() {
	s.shared = s.lines.Finish()
	for i, part := range s.shared {
		whole := &s.rows.rows[part.Row]
		whole.samples -= part.Samples
		whole.period -= part.Period
		whole.cycles -= part.Cycles
		labels := s.labels.sets.values[whole.labels]
		labels.shared = int32(i + 1)
		added := s.rows.find(whole.stack, s.labels.index(&labels))
		row := &s.rows.rows[added]
		row.samples, row.period, row.cycles = part.Samples, part.Period, part.Cycles
	}
}

func (l pprofLabels) addShared(shared fields.Shared) {
	l.text(schema.LabelSharing, string(shared.Sharing))
	l.text(schema.LabelCacheLine, shared.Line)
	l.number(schema.LabelLineOffset, shared.Offset, "bytes")
	if shared.Rival != fields.NoRival {
		l.number(schema.LabelRivalOffset, shared.Rival, "bytes")
	}
	if shared.Thread != 0 {
		l.number(schema.LabelSharer, shared.Thread, "count")
	}
}
