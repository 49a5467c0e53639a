package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/library"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// withoutSource says why a function has no source lines, and what would give it some.
func withoutSource(function tally.Row) string {
	location, object := function.Location, cmp.Or(function.Object, "this code")
	_, stripped := schema.StrippedObject(function.Function)
	switch {
	case location == nil, location.Mapping == nil && schema.IsMarker(function.Function):
		return "this stands for no code of the program"
	case location.Address >= 1<<63:
		return "the kernel's source lines need a vmlinux of the same build"
	case location.Mapping != nil && (symfile.Mapping{Path: function.Object, BuildID: location.Mapping.BuildID}).Generated():
		return "code generated at run time has no source lines"
	case strings.HasPrefix(object, "["), strings.HasSuffix(function.Function, "@plt"):
		return "the system made this code, so it has no source lines"
	case library.IsObject(location.Mapping), location.Mapping != nil && (symfile.Mapping{Path: location.Mapping.File}).Packaged() && !location.Mapping.HasLineNumbers:
		return object + " has no source lines; " + symfile.PackageAdvice
	case function.Object != "" && (stripped || len(location.Line) == 0):
		return object + " has no names or source lines; hwprof symbolize --symbols DIR adds them from a copy that has"
	case function.Index < len(location.Line) && location.Line[function.Index].Function != nil && library.IsRust(location.Line[function.Index].Function):
		return object + " lacks source lines; " + symfile.RustAdvice
	case location.Mapping != nil && location.Mapping.HasLineNumbers:
		return "this part of " + object + " has no source lines; it is assembly, or was compiled without debug information"
	}
	return object + " has no source lines; build it with -g, or install its debug package"
}

// callerWithoutSource is withoutSource for a row that has its samples from the library. The recording
// warns only of the files in which samples were taken. It returns "" if there is nothing more to say.
func callerWithoutSource(row tally.Row, runs []profile.Run) string {
	isSaid := func(run profile.Run) bool {
		return slices.ContainsFunc(run.Findings, func(f profile.Finding) bool {
			return f.Rule == rule.Symbols.ID() && f.Subject == row.Object
		})
	}
	if row.File != "" || len(row.Callees) == 0 || row.Object == "" || library.IsObject(row.Location.Mapping) || slices.ContainsFunc(runs, isSaid) {
		return ""
	}
	return withoutSource(row)
}
