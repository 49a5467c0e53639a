package naming

import (
	"path"
	"regexp"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// minorVersion matches what a library's file has beyond the name that programs ask for.
var minorVersion = regexp.MustCompile(`(\.so\.\d+)[.\d]+$`)

// strippedFrames names code without a symbol after where its function starts,
// which the unwind tables still tell. It returns nil where they do not.
func strippedFrames(file *symfile.File, m *pprof.Mapping, addr uint64) []symfile.Frame {
	extent, ok := file.Extent(addr)
	if !ok || extent.Named {
		return nil
	}
	name := schema.StrippedFunction(minorVersion.ReplaceAllString(path.Base(m.File), "$1"), extent.Start)
	return []symfile.Frame{{Function: name}}
}

// hasName reports whether a location has a name from a symbol or from debug information.
func hasName(location *pprof.Location) bool {
	if len(location.Line) == 0 {
		return false
	}
	_, stripped := schema.StrippedObject(location.Line[0].Function.Name)
	return !stripped
}
