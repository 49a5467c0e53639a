package symfile

import "github.com/hwprof/hwprof/internal/object/dwarf"

// Answers holds the frames of many addresses in a fraction of the memory that
// Frames takes: addresses share their inlined callers. It is safe for concurrent use.
type Answers struct {
	rank []int32 // of each address among the distinct ones
	query
}

// AppendFrames appends the frames at address i of the Lookup, innermost first.
func (a *Answers) AppendFrames(frames []Frame, i int) []Frame {
	place, outer := a.places[a.rank[i]], a.outers[a.rank[i]]
	if outer == nil {
		return frames
	}
	file, line := place.File, place.Line
	for call := place.Call; call != nil && call.Caller != nil; call = call.Caller {
		frames = append(frames, frameIn(call.Function, file, line))
		file, line = call.File, call.Line
	}
	return append(frames, frameIn(outer, file, line))
}

func frameIn(function *dwarf.Function, file string, line int) Frame {
	return Frame{function.Display, function.Name, file, line, function.Line}
}

// Frames returns the frames at each of the file's own addresses, innermost
// first, or nil where nothing is known. For a return address, pass the address
// before it.
//
// Each call decodes the compilation units that its addresses are in, so one
// call with all addresses is far quicker than many.
func (f *File) Frames(addrs []uint64) [][]Frame {
	answers, all := f.Lookup(addrs), make([][]Frame, len(addrs))
	var block []Frame
	for i := range all {
		if cap(block) < 16 {
			block = make([]Frame, 0, min(16+2*(len(all)-i), 1024))
		}
		frames := answers.AppendFrames(block, i)
		if len(frames) > 0 {
			all[i], block = frames[:len(frames):len(frames)], frames[len(frames):]
		}
	}
	return all
}
