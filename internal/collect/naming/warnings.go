package naming

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/object/library"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

const (
	// HotShare is the share of the samples from which missing lines get a warning.
	HotShare = 0.02
	// Imports can name hundreds of absent files; the hottest tell the story.
	mostWarnings = 5
)

// Leaves counts the samples taken in each file.
type Leaves map[*symfile.File]leafCount

type leafCount struct {
	path             string // as the profile has it
	all, withoutLine uint64
}

// Add counts samples at a location that Fill has seen. The language's library needs no lines,
// since its samples go to those of its callers.
func (l Leaves) Add(file *symfile.File, leaf *pprof.Location, samples uint64, libraries *library.Index) {
	count := l[file]
	count.path = cmp.Or(count.path, leaf.Mapping.File)
	count.all += samples
	var function *pprof.Function
	if len(leaf.Line) > 0 {
		function = leaf.Line[0].Function
	}
	if lacksDebugInfo(leaf) && !libraries.Has(leaf.Mapping, function) {
		count.withoutLine += samples
	}
	l[file] = count
}

// lacksDebugInfo reports whether building with -g might give a location a line. It
// would not for a stub, nor where the compiler named a file but chose no line.
func lacksDebugInfo(location *pprof.Location) bool {
	if len(location.Line) == 0 {
		return true
	}
	function := location.Line[0].Function
	return !HasLine(location) && function.Filename == "" && !strings.HasSuffix(function.Name, "@plt")
}

// Warnings say why hot files have no names or lines, the hottest first. A distribution's file gets only a note.
func (l Leaves) Warnings(total uint64) (findings []rule.Finding) {
	type warning struct {
		share         float64
		path, problem string
		severity      rule.Severity
	}
	var warnings []warning
	for file, count := range l {
		share, lacking := float64(count.all)/float64(max(total, 1)), float64(count.withoutLine)/float64(max(total, 1))
		if lacking >= HotShare {
			share = lacking
		}
		problem := file.WeightedProblem(lacking)
		if problem == nil || share < HotShare {
			continue
		}
		severity := rule.Warning
		if errors.As(problem, new(*symfile.PackagedError)) {
			severity = rule.Note
		}
		warnings = append(warnings, warning{share, count.path, problem.Error(), severity})
	}
	slices.SortFunc(warnings, func(a, b warning) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.problem, b.problem))
	})
	for _, w := range warnings[:min(len(warnings), mostWarnings)] {
		findings = append(findings, rule.Symbols.Finding(w.severity, "%.0f%% of the samples: %s", 100*w.share, w.problem).About(w.path))
	}
	return findings
}
