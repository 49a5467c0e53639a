package unwind

import "github.com/hwprof/hwprof/sampler/record"

// IsChainAlone reports whether a sample's stack follows from its user call chain
// and nothing else, as it does in most files of perf record -g.
func IsChainAlone(s *record.Sample) bool {
	chain := s.Callchain
	return s.RegsMask == 0 && len(s.Branches) == 0 && !s.Truncated && s.Mode == record.ModeUser && s.IP != 0 &&
		len(chain) >= 2 && len(chain) <= kernelDepth && chain[0] == record.ContextUser && chain[1] == s.IP
}

// ChainHash stands in for the Hash of the stack of a sample for which IsChainAlone
// holds. The chain begins with a marker that no Stack has, so the two can share a table.
func ChainHash(s *record.Sample, version uint64) uint64 {
	return Stack{addrs: s.Callchain}.Hash(version)
}

// CountAgain stands in for Unwind where a sample has the ChainHash of an earlier one.
// It returns false, and counts nothing, if this is one of the stacks that must be checked.
func (u *Unwinder) CountAgain() bool {
	if u.tally.checkWeight() > 0 {
		return false
	}
	u.tally.stacks++
	return true
}
