package tally

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/library"
)

// A Frame is one function of a stack, which may be inlined.
type Frame struct {
	Location *pprof.Location // nil for a sample without a stack
	Index    int             // in Location.Line
	// StartUp is set for the frames above main or a thread's function.
	StartUp bool

	role   role
	number int32 // in the view's frameTable
}

func (f Frame) function() *pprof.Function {
	if f.Location == nil || f.Index >= len(f.Location.Line) {
		return nil
	}
	return f.Location.Line[f.Index].Function
}

func (f Frame) hasFile() bool { return f.function() != nil && f.function().Filename != "" }

// A ByFrame holds a value for each frame of one view. The zero ByFrame is empty.
type ByFrame[V any] struct{ values []V }

// At returns a frame's value, which is zero at first. The pointer is valid until the next call.
func (b *ByFrame[V]) At(frame Frame) *V {
	if missing := int(frame.number) + 1 - len(b.values); missing > 0 {
		b.values = withZeros(b.values, missing)
	}
	return &b.values[frame.number]
}

// A role is what a frame means to the search for the one to charge.
type role uint8

const (
	userCode role = iota
	libraryCode
	// entryCode is library code that starts the program or a thread.
	entryCode
	kernelCode
	hiddenCode
	// gap stands where callers are unknown: the frames beyond it need not have made the call.
	gap
)

// A frameTable numbers the frames of a profile as they are met. Stacks hold tens of millions, so it is compact.
type frameTable struct {
	of   *memo.Table[pprof.Location, frameSpan]
	list []Frame // by number
}

// A frameSpan is the numbers of one location's frames.
type frameSpan struct{ first, end int32 }

// framesAt returns a location's frames, innermost first.
func (v *View) framesAt(location *pprof.Location) []Frame {
	span := v.frames.of.Get(location, location.ID)
	if v.compiled {
		span.first = span.end - 1
	}
	return v.frames.list[span.first:span.end]
}

func (v *View) addFrames(location *pprof.Location) frameSpan {
	t := v.frames
	first := len(t.list)
	for index := range max(len(location.Line), 1) {
		frame := Frame{Location: location, Index: index, number: int32(len(t.list))}
		frame.role = v.roleOf(frame)
		t.list = append(t.list, frame)
	}
	return frameSpan{int32(first), int32(len(t.list))}
}

// kernelSpace is the lowest address of the kernel's half of the address space.
const kernelSpace = 1 << 63

func (v *View) roleOf(frame Frame) role {
	m, f := frame.Location.Mapping, frame.function()
	var name string
	if f != nil {
		name = f.Name
	}
	switch {
	case name == schema.MissingCallers, name == schema.Truncated:
		return gap
	case v.hide != nil && frameMatches(v.hide, m, f):
		return hiddenCode
	case frame.Location.Address >= kernelSpace && !library.IsObject(m):
		return kernelCode
	case m == nil && f == nil: // an address in no file is seldom a true caller
		return gap
	case m == nil && name == schema.Kernel:
		return libraryCode
	case !v.library.Has(m, f):
		return userCode
	case library.StartsProgram(name):
		return entryCode
	}
	return libraryCode
}
