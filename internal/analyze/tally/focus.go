package tally

import (
	"regexp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
)

// frameMatches tests a frame's function, file and object, as pprof's filters do.
func frameMatches(pattern *regexp.Regexp, m *pprof.Mapping, f *pprof.Function) bool {
	matches := func(name string) bool { return name != "" && pattern.MatchString(name) }
	return f != nil && (matches(f.Name) || matches(f.Filename)) || m != nil && matches(m.File)
}

// Focus returns the samples whose stacks have a frame that matches.
func Focus(samples []*pprof.Sample, pattern *regexp.Regexp) []*pprof.Sample {
	known := map[*pprof.Location]bool{}
	matches := func(l *pprof.Location) bool {
		found, ok := known[l]
		if !ok {
			found = frameMatches(pattern, l.Mapping, nil) ||
				slices.ContainsFunc(l.Line, func(line pprof.Line) bool { return frameMatches(pattern, nil, line.Function) })
			known[l] = found
		}
		return found
	}
	return slices.DeleteFunc(slices.Clone(samples), func(s *pprof.Sample) bool {
		return pprofio.IsUnattributed(s) || !slices.ContainsFunc(s.Location, matches)
	})
}
