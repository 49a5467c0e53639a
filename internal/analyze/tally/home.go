package tally

import (
	"math"
	"path"
	"slices"

	pprof "github.com/google/pprof/profile"
)

// A home is the file of a function. A profile has only the file of each line,
// and some lines of a function lie elsewhere: in an included body, or in what
// was inlined where the debug information has lines alone.
type home struct {
	firstSeen, file string
	distance        int64 // from the function's start to its nearest line in file
}

type homeKey struct {
	function string
	start    int64
}

// homes lists the functions of each name and start: one for each translation
// unit, since static functions may share both.
type homes map[homeKey][]*home

func isUnit(file string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".C", ".go"}, path.Ext(file))
}

// of returns the home of a line's function, or nil if it has no known start.
// The file is final only when all lines have been seen.
func (h homes) of(line pprof.Line) *home {
	f := line.Function
	if f == nil || f.StartLine <= 0 || f.Filename == "" {
		return nil
	}
	distance := int64(math.MaxInt64)
	if line.Line >= f.StartLine {
		distance = line.Line - f.StartLine
	}
	key := homeKey{f.Name, f.StartLine}
	unit := isUnit(f.Filename)
	i := slices.IndexFunc(h[key], func(other *home) bool { return !unit || other.file == f.Filename || !isUnit(other.file) })
	if i < 0 {
		i = len(h[key])
		h[key] = append(h[key], &home{f.Filename, f.Filename, distance})
	}
	found := h[key][i]
	was := isUnit(found.file)
	if unit && !was || unit == was && distance < found.distance {
		found.file, found.distance = f.Filename, distance
	}
	return found
}
