package event

import "slices"

// addTwins marks, in the order given, the sampled events that can be counted a
// second time on a counter that would otherwise stay free.
func (p *planner) addTwins(sources []source) {
	if p.use != sampling {
		return
	}
	taken := slices.Clone(sources)
	for i := range sources {
		s := &sources[i]
		// Load latency counts only while it samples.
		if s.core == nil || !s.Hardware || s.Auxiliary || s.IBS || s.isLoadLatency() {
			continue
		}
		twin := *s
		twin.Precise = 0
		with := append(slices.Clone(taken), twin)
		if !slices.ContainsFunc(p.crowded(with), func(other source) bool { return other.PMU == s.PMU }) {
			s.Twin, taken = true, with
		}
	}
}
