//go:build linux

package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// event returns the account of an event in the first run.
func (r recording) event(t *testing.T, name string) profile.Event {
	t.Helper()
	i := slices.IndexFunc(r.Runs[0].Events, func(e profile.Event) bool { return e.Name == name })
	if i < 0 {
		t.Fatalf("no event %s in %+v", name, r.Runs[0].Events)
	}
	return r.Runs[0].Events[i]
}

// found reports whether a rule fired in the first run.
func (r recording) found(rule string) bool {
	return slices.ContainsFunc(r.Runs[0].Findings, func(f profile.Finding) bool { return f.Rule == rule })
}

// sum adds one sample type over the samples that match.
func (r recording) sum(t *testing.T, sampleType string, match func(*pprofile.Sample) bool) (total int64) {
	t.Helper()
	column, err := r.Pprof.SampleIndexByName(sampleType)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range r.Pprof.Sample {
		if match(s) {
			total += s.Value[column]
		}
	}
	return total
}

func everywhere(*pprofile.Sample) bool { return true }

// frames flattens a sample's stack, leaf first. Kernel time counts for the code that entered the kernel.
func frames(s *pprofile.Sample) (lines []pprofile.Line) {
	for _, location := range tally.ChargedStack(s) {
		if len(location.Line) == 0 {
			lines = append(lines, pprofile.Line{Function: &pprofile.Function{}})
		}
		lines = append(lines, location.Line...)
	}
	return lines
}

// in matches the samples whose leaf is that function.
func in(function string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool { return frames(s)[0].Function.Name == function }
}

// under matches the samples that have that function anywhere in their stack.
func under(function string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool {
		return slices.ContainsFunc(frames(s), func(l pprofile.Line) bool { return l.Function.Name == function })
	}
}

// at matches the samples whose leaf is a marked line of a testdata source.
func at(t *testing.T, source, mark string) func(*pprofile.Sample) bool {
	t.Helper()
	line := int64(testenv.Line(t, source, mark))
	return func(s *pprofile.Sample) bool {
		leaf := frames(s)[0]
		return leaf.Line == line && filepath.Base(leaf.Function.Filename) == filepath.Base(source)
	}
}
