package pprofio

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
)

// IsUnattributed reports whether s holds the part of a count that no sample explains.
func IsUnattributed(s *pprof.Sample) bool {
	if len(s.Location) == 0 {
		return false
	}
	lines := s.Location[len(s.Location)-1].Line
	return len(lines) > 0 && lines[len(lines)-1].Function != nil && lines[len(lines)-1].Function.Name == schema.Unattributed
}
