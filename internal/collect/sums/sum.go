package sums

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
)

// sum adds a resolved sample to one row for each event that it counts for.
func (c *Collector) sum(r *resolvedSample) {
	s, ctx := r.Sample, r.context
	c.observeCacheLines(r)
	if ctx.plain {
		traits := traitsOf(s, r.Attr)
		if ctx.lastLabels == noLabels || ctx.lastTraits != traits {
			ctx.lastTraits, ctx.lastLabels = traits, c.labelsOf(r, c.eventsOf[s.Attr][0])
		}
		c.addToRow(r, ctx.lastLabels)
		return
	}
	for _, i := range c.eventsOf[s.Attr] {
		if wants(&c.plan.Events[i], &r.Op) {
			c.addToRow(r, c.labelsOf(r, i))
		}
	}
}

func (c *Collector) addToRow(r *resolvedSample, labels int32) {
	row := c.rowOf(r.stackHash(), r.Stack, r.Space, labels)
	c.sums.rows.count(row, 1+r.Sample.Repeats, r.Sample.Period, r.Op.Latency)
	c.countContest(r, row)
	if c.throttles.threads != nil {
		c.noteSample(r.Sample, row)
	}
}

func (c *Collector) rowOf(hash uint64, stack unwind.Stack, space *addrspace.Space, labels int32) int32 {
	rows := &c.sums.rows
	slot := c.sums.stackCache.slot(hash)
	switch {
	case slot.row == 0:
		slot.row = 1 + rows.find(c.sums.stacks.find(stack, space, &c.processes.Kernel), labels)
	case slot.labels != labels:
		slot.row = 1 + rows.find(rows.rows[slot.row-1].stack, labels)
	}
	slot.labels = labels
	return slot.row - 1
}
