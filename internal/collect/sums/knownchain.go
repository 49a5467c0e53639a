package sums

import (
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/sampler/record"
)

// sumKnownChain is the short cut for a sample that has the call chain and the labels of
// an earlier one, and so its row. It saves a third of the time of importing a file of perf record -g.
// It returns false, and adds nothing, where the sample must be resolved.
func (c *Collector) sumKnownChain(s *record.Sample) bool {
	if !unwind.IsChainAlone(s) || !c.feedsEvents(s.Attr) || c.throttles.threads != nil {
		return false
	}
	attr := &c.plan.Attrs[s.Attr]
	if attr.FilterLater { // a sample that is dropped must not note its thread
		return false
	}
	ctx := c.contextOf(s)
	if ctx.lastLabels == noLabels || ctx.lastTraits != traitsOf(s, attr) {
		return false
	}
	row, known := c.sums.stackCache.rowOf(unwind.ChainHash(s, ctx.space.Version), ctx.lastLabels)
	if !known || !c.unwinder.CountAgain() {
		return false
	}
	c.sums.Attrs[s.Attr].addSamples(s, 1+s.Repeats)
	c.sums.rows.count(row, 1+s.Repeats, s.Period, 0)
	return true
}

// stackHash is the key of a sample's stack in the stackCache: one that sumKnownChain can find, where possible.
func (r *resolvedSample) stackHash() uint64 {
	if r.context.plain && unwind.IsChainAlone(r.Sample) {
		return unwind.ChainHash(r.Sample, r.Space.Version)
	}
	return r.Stack.Hash(r.Space.Version)
}
