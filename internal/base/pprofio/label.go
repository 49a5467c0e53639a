package pprofio

import pprof "github.com/google/pprof/profile"

// Label returns a sample's first value for a text label, or "".
func Label(s *pprof.Sample, key string) string {
	values := s.Label[key]
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// NumLabel returns a sample's first value for a numeric label, and whether it has one.
func NumLabel(s *pprof.Sample, key string) (int64, bool) {
	values := s.NumLabel[key]
	if len(values) == 0 {
		return 0, false
	}
	return values[0], true
}
