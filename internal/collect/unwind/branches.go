package unwind

import (
	"cmp"

	"github.com/hwprof/hwprof/sampler/record"
)

// mostBranches is the depth of the largest branch record.
const mostBranches = 32

// appendBranches adds the calls in Intel's last branch record, which in its
// call-stack mode drops each call when that returns.
func (u *Unwinder) appendBranches(stack []uint64, s *record.Sample, chain []uint64, ip uint64) []uint64 {
	// The record stops at the interrupt, or where PEBS carries it, at the event.
	if len(chain) > 0 && chain[0] != ip && u.cache.at(ip).function() != s.Branches[0].To {
		ip = chain[0]
	}
	// With no user address at all, the function that was called last is the best there is.
	stack = append(stack, cmp.Or(ip, s.Branches[0].To))
	for _, call := range s.Branches {
		stack = append(stack, call.From)
	}
	// Calls that were pushed out never come back, so a short record can lack its oldest too.
	oldest := &u.cache.at(stack[len(stack)-1]).rule
	if oldest.described() || oldest.kind != outermost && len(s.Branches) >= mostBranches {
		return u.cut(stack, BranchLimit)
	}
	return stack
}
