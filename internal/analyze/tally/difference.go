package tally

import (
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

// DifferenceComment starts the first comment of what diff -o writes.
const DifferenceComment = "hwprof diff: "

// SaysDifference reports whether a profile's comments are those that diff -o writes.
func SaysDifference(comments []string) bool {
	return len(comments) > 0 && strings.HasPrefix(comments[0], DifferenceComment)
}

// IsDifference reports whether p is one profile less another, as diff -o and pprof's -diff_base write.
func IsDifference(p *profile.Profile) bool {
	// Where the base has nothing in focus, no value is negative.
	if SaysDifference(p.Pprof.Comments) {
		return true
	}
	return slices.ContainsFunc(p.Pprof.Sample, func(s *pprof.Sample) bool { return len(s.Value) > 0 && slices.Min(s.Value) < 0 })
}
