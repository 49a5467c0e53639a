package simulate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

const (
	// exactCallers is how many callers callgrind keeps apart. Each one more
	// costs time and memory, and more than it does the one before.
	exactCallers = 4
	deepestChain = 127 // as the kernel's
	// truncated ends a call chain whose further callers are not known.
	truncated = math.MaxUint64
	// finestSplit keeps chains from multiplying: less than this part of a total is not divided.
	finestSplit = 1000
)

// A step is one level up the stack from some contexts. It has call sites only
// if one function makes all the calls to them: no caller is ever guessed.
type step struct {
	sites     []callSite
	ambiguous bool           // several functions call
	callers   []*callContext // those that hold the sites
	next      *step
}

type callSite struct {
	address     uint64 // in the process
	cost, given costs  // what callgrind saw below it, and what we have put there
}

// A chainer gives costs their callers.
type chainer struct {
	locate func(*callContext, uint64) uint64
	total  *costs
	steps  map[string]*step // by the indexes of the contexts
}

func newChainer(d *dump, locate func(*callContext, uint64) uint64) *chainer {
	return &chainer{locate: locate, total: &d.total, steps: map[string]*step{}}
}

// above returns the step to the callers of some contexts.
func (c *chainer) above(contexts ...*callContext) *step {
	var key []byte
	for _, context := range contexts {
		key = binary.AppendUvarint(key, uint64(context.index))
	}
	if c.steps[string(key)] == nil {
		c.steps[string(key)] = c.newStep(contexts)
	}
	return c.steps[string(key)]
}

func (c *chainer) newStep(contexts []*callContext) *step {
	var s step
	sites := map[uint64]int{}
	hasRoot := false
	for _, context := range contexts {
		called := false
		for i := range context.calls {
			call := &context.calls[i]
			if call.from == context { // callgrind folds direct recursion into one frame
				continue
			}
			called, s.callers = true, append(s.callers, call.from)
			if first := s.callers[0]; call.from.function != first.function || call.from.object != first.object {
				return &step{ambiguous: true}
			}
			address := c.locate(call.from, call.address)
			if _, ok := sites[address]; !ok {
				sites[address], s.sites = len(s.sites), append(s.sites, callSite{address: address})
			}
			s.sites[sites[address]].cost.add(&call.costs)
		}
		hasRoot = hasRoot || !called
	}
	if hasRoot && s.sites != nil {
		return &step{ambiguous: true}
	}
	slices.SortFunc(s.callers, func(x, y *callContext) int { return x.index - y.index })
	s.callers = slices.Compact(s.callers)
	return &s
}

// climb completes a chain from s on, and yields it with its part of n.
func (c *chainer) climb(s *step, q quantity, n uint64, chain []uint64, yield func(chain []uint64, n uint64)) {
	switch {
	case s.ambiguous || s.sites != nil && len(chain) >= deepestChain:
		yield(append(chain, truncated), n)
		return
	case s.sites == nil:
		yield(chain, n)
		return
	case s.next == nil:
		s.next = c.above(s.callers...)
	}
	through := func(site *callSite, part uint64) {
		site.given[q] += part
		// A chain holds return addresses, which the builder steps back from.
		c.climb(s.next, q, part, append(chain, site.address+1), yield)
	}
	var left uint64
	for i := range s.sites {
		left += s.sites[i].cost[q]
	}
	if len(s.sites) == 1 || left == 0 || n <= c.total[q]/finestSplit {
		through(s.furthestBehind(q), n)
		return
	}
	// Callgrind knows what each call cost, but not on which lines of the callee.
	for i := 0; n > 0; i++ {
		cost := s.sites[i].cost[q]
		part := share(n, cost, left)
		if part > 0 {
			through(&s.sites[i], part)
			n -= part
		}
		left -= cost
	}
}

// share returns n × part ÷ whole.
func share(n, part, whole uint64) uint64 {
	if part >= whole {
		return n
	}
	high, low := bits.Mul64(n, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}

// furthestBehind returns the site that has been given the smallest part of its cost.
func (s *step) furthestBehind(q quantity) *callSite {
	best, least := &s.sites[0], math.Inf(1)
	for i := range s.sites {
		if site := &s.sites[i]; site.cost[q] > 0 {
			if part := float64(site.given[q]) / float64(site.cost[q]); part < least {
				best, least = site, part
			}
		}
	}
	return best
}
