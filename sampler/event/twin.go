package event

import "slices"

// addTwins marks, in the order given, the sampled events that can be counted a
// second time on a counter that would otherwise stay free.
func (p *planner) addTwins(drafts []draftAttr) {
	if p.use != sampling {
		return
	}
	taken := slices.Clone(drafts)
	for i := range drafts {
		s := &drafts[i]
		// Load latency counts only while it samples.
		if s.core == nil || !s.Hardware || s.Auxiliary || s.IBS || s.isLoadLatency() {
			continue
		}
		twin := *s
		twin.Precise = 0
		with := append(slices.Clone(taken), twin)
		if !slices.ContainsFunc(p.crowded(with), func(other draftAttr) bool { return other.PMU == s.PMU }) {
			s.Twin, s.Steady, taken = true, s.countsCycles(), with
		}
	}
}

// countsCycles reports whether s counts core cycles, reference cycles or pipeline slots.
func (s draftAttr) countsCycles() bool {
	code := s.core.code(s)
	g, _ := findGeneric("cycles")
	if cycles, ok := s.core.generic(g); ok && code == s.core.code(cycles) {
		return true
	}
	const coreFixed, referenceFixed, slotsFixed, reference, slots = 0x200, 0x300, 0x400, 0x13c, 0x1a4
	return s.core.FixedCounters && slices.Contains([]uint64{coreFixed, referenceFixed, slotsFixed, reference, slots}, code)
}
