package unwind

import "slices"

// Keep makes s a copy of a stack, which outlives the next call of Unwind. It reuses the memory of s.
func (s *Stack) Keep(other Stack) {
	addrs := append(s.addrs[:0], other.addrs...)
	*s = other
	s.addrs = addrs
}

// Whole reports whether no caller is known to be missing.
func (s Stack) Whole() bool {
	return !slices.Contains(s.addrs, truncated) && !slices.Contains(s.addrs, gap)
}
