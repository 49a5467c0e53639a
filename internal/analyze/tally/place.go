package tally

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
)

// Grain is what one row stands for.
type Grain string

// The grains.
const (
	ByLine     Grain = "line"
	ByFunction Grain = "function"
	ByAddress  Grain = "address"
	ByObject   Grain = "object"
	ByThread   Grain = "thread"
	ByProcess  Grain = "process"
)

// InCode reports whether the grain's rows lie in functions.
func (g Grain) InCode() bool { return g == ByLine || g == ByFunction || g == ByAddress }

const unknown = "[unknown]"

// A Place is a function, a line or an instruction. Code without a name is
// called "libc.so.6+0x1f40" after its file and offset, and by function all of
// one file's is "[libc.so.6]".
type Place struct {
	Function, File string
	Line           int64 // 0 by function
	// Object is the path of the executable or library. It is set by address
	// and by object, and where File is unknown.
	Object string
	Offset uint64 // in Object; set by address
}

// hostOf returns the function that a frame was inlined into, or "".
func hostOf(location *pprof.Location, frame int) string {
	if location == nil || frame >= len(location.Line)-1 {
		return ""
	}
	if host := location.Line[len(location.Line)-1].Function; host != nil {
		return cmp.Or(host.Name, host.SystemName)
	}
	return ""
}

func placeOf(location *pprof.Location, frame int, by Grain) Place {
	if location == nil && by == ByObject {
		return Place{Object: unknown}
	}
	if location == nil {
		return Place{Function: unknown}
	}
	var place Place
	if frame < len(location.Line) && location.Line[frame].Function != nil {
		line := location.Line[frame]
		place.Function, place.File = cmp.Or(line.Function.Name, line.Function.SystemName), line.Function.Filename
		if by != ByFunction {
			place.Line = line.Line
		}
	}
	object, offset := "", location.Address
	if m := location.Mapping; m != nil {
		object, offset = m.File, location.Address-m.Start+m.Offset
	}
	if by == ByObject && object == "" { // a frame that is no code, such as [kernel]
		return Place{Object: cmp.Or(marker(place.Function), unknown)}
	}
	if by == ByObject {
		return Place{Object: object}
	}
	if by == ByAddress || place.File == "" {
		place.Object = object
	}
	if by == ByAddress && location.Address != 0 { // what was counted by line has none
		place.Offset = offset
	}
	switch {
	case place.Function != "":
	case by == ByFunction:
		name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(cmp.Or(object, "unknown")), "["), "]")
		place.Function = "[" + name + "]"
	case object == "", offset == location.Address && strings.HasPrefix(object, "["):
		place.Function = fmt.Sprintf("%#x", location.Address)
	default:
		place.Function = fmt.Sprintf("%s+%#x", path.Base(object), offset)
	}
	return place
}

// marker returns a name if it is that of a frame which is no code, and else "".
func marker(name string) string {
	if schema.IsMarker(name) {
		return name
	}
	return ""
}
