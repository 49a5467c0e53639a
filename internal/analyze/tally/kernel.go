package tally

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
)

// InKernel reports whether s has the leaf [kernel].
func InKernel(s *pprof.Sample) bool {
	if len(s.Location) == 0 {
		return false
	}
	leaf := s.Location[0]
	return leaf.Mapping == nil && len(leaf.Line) == 1 && leaf.Line[0].Function != nil && leaf.Line[0].Function.Name == schema.Kernel
}

// ChargedStack returns a sample's stack without the leaf [kernel], whose time
// belongs to the code that entered the kernel. Without such code the leaf stays.
func ChargedStack(s *pprof.Sample) []*pprof.Location {
	if len(s.Location) > 1 && InKernel(s) {
		return s.Location[1:]
	}
	return s.Location
}
