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

// Event returns the account of an event in the first run.
func (r Recording) Event(t *testing.T, name string) profile.Event {
	t.Helper()
	i := slices.IndexFunc(r.Runs[0].Events, func(e profile.Event) bool { return e.Name == name })
	if i < 0 {
		t.Fatalf("no event %s in %+v", name, r.Runs[0].Events)
	}
	return r.Runs[0].Events[i]
}

// Found reports whether a rule fired in the first run.
func (r Recording) Found(rule string) bool {
	return slices.ContainsFunc(r.Runs[0].Findings, func(f profile.Finding) bool { return f.Rule == rule })
}

// Sum adds one sample type over the samples that match.
func (r Recording) Sum(t *testing.T, sampleType string, match func(*pprofile.Sample) bool) (total int64) {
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

// Everywhere matches every sample.
func Everywhere(*pprofile.Sample) bool { return true }

// Frames flattens a sample's stack, leaf first. Kernel time counts for the code that entered the kernel.
func Frames(s *pprofile.Sample) (lines []pprofile.Line) {
	for _, location := range tally.ChargedStack(s) {
		if len(location.Line) == 0 {
			lines = append(lines, pprofile.Line{Function: &pprofile.Function{}})
		}
		lines = append(lines, location.Line...)
	}
	return lines
}

// In matches the samples whose leaf is that function.
func In(function string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool { return Frames(s)[0].Function.Name == function }
}

// Under matches the samples that have that function anywhere in their stack.
func Under(function string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool {
		return slices.ContainsFunc(Frames(s), func(l pprofile.Line) bool { return l.Function.Name == function })
	}
}

// At matches the samples whose leaf is a marked line of a testdata source.
func At(t *testing.T, source, mark string) func(*pprofile.Sample) bool {
	t.Helper()
	line := int64(testenv.Line(t, source, mark))
	return func(s *pprofile.Sample) bool {
		leaf := Frames(s)[0]
		return leaf.Line == line && filepath.Base(leaf.Function.Filename) == filepath.Base(source)
	}
}

// Budget returns the first run's time budget.
func (r Recording) Budget(t *testing.T) *profile.Budget {
	t.Helper()
	if r.Runs[0].Budget == nil {
		t.Fatalf("no budget:\n%s", r.Summary)
	}
	return r.Runs[0].Budget
}

// BlockedAt sums the blocked waits that have a marked line among their callers.
func (r Recording) BlockedAt(t *testing.T, source, mark string) int64 {
	t.Helper()
	line := int64(testenv.Line(t, source, mark))
	isMarked := func(l pprofile.Line) bool { return l.Line == line && filepath.Base(l.Function.Filename) == source }
	return r.Sum(t, "WAIT", func(s *pprofile.Sample) bool {
		return s.HasLabel("wait", "blocked") && !Under("[unattributed]")(s) && slices.ContainsFunc(Frames(s), isMarked)
	})
}
