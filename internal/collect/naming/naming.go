// Package naming gives the locations of a pprof profile their functions and lines.
package naming

import (
	"runtime"
	"slices"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A batch is the locations that one file names, whichever mappings they are in.
type batch struct {
	file      *symfile.File
	locations []*pprof.Location
	addrs     []uint64
	frames    [][]symfile.Frame
}

// Fill names the locations that have a mapping but no source line, and sets
// each mapping's Has* flags. open returns the file behind a mapping, or nil to
// leave it alone; it is called once for each mapping that has such locations.
// A location keeps a name that it has unless the file gives a source line.
func Fill(p *pprof.Profile, open func(*pprof.Mapping) (*symfile.File, symfile.Mapping)) {
	batches := gather(p, open)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range batches {
		group.Go(func() error {
			b.frames = b.file.Frames(b.addrs)
			return nil
		})
	}
	_ = group.Wait()

	functions := newFunctionTable(p)
	for _, b := range batches {
		for i, location := range b.locations {
			frames := b.frames[i]
			if len(frames) == 0 && len(location.Line) == 0 {
				frames = strippedFrames(b.file, location.Mapping, b.addrs[i])
			}
			if len(frames) == 0 || hasName(location) && frames[0].Line == 0 {
				continue
			}
			location.Line = make([]pprof.Line, len(frames))
			for j, frame := range frames {
				location.Line[j] = pprof.Line{Function: functions.get(frame), Line: int64(frame.Line)}
			}
			location.Mapping.HasFunctions = true
			if frames[0].File != "" {
				location.Mapping.HasFilenames = true
				location.Mapping.HasLineNumbers = true
				location.Mapping.HasInlineFrames = true
			}
		}
	}
}

func gather(p *pprof.Profile, open func(*pprof.Mapping) (*symfile.File, symfile.Mapping)) (batches []*batch) {
	type opened struct {
		file    *symfile.File
		mapping symfile.Mapping
	}
	mappings := map[*pprof.Mapping]opened{}
	byFile := map[*symfile.File]*batch{}
	for _, location := range p.Location {
		if location.Mapping == nil || HasLine(location) {
			continue
		}
		o, seen := mappings[location.Mapping]
		if !seen {
			o.file, o.mapping = open(location.Mapping)
			mappings[location.Mapping] = o
		}
		if o.file == nil {
			continue
		}
		b := byFile[o.file]
		if b == nil {
			b = &batch{file: o.file}
			byFile[o.file] = b
			batches = append(batches, b)
		}
		b.locations = append(b.locations, location)
		b.addrs = append(b.addrs, o.file.Address(o.mapping, location.Address))
	}
	return batches
}

// HasLine reports whether a location has a source line.
func HasLine(location *pprof.Location) bool {
	return slices.ContainsFunc(location.Line, func(l pprof.Line) bool { return l.Line != 0 })
}

// A functionTable adds each function to a profile once.
type functionTable struct {
	p      *pprof.Profile
	known  map[symfile.Frame]*pprof.Function
	lastID uint64
}

func newFunctionTable(p *pprof.Profile) *functionTable {
	t := &functionTable{p: p, known: map[symfile.Frame]*pprof.Function{}}
	for _, f := range p.Function {
		t.known[symfile.Frame{Function: f.Name, SystemName: f.SystemName, File: f.Filename, StartLine: int(f.StartLine)}] = f
		t.lastID = max(t.lastID, f.ID)
	}
	return t
}

func (t *functionTable) get(frame symfile.Frame) *pprof.Function {
	frame.Line = 0
	f := t.known[frame]
	if f == nil {
		t.lastID++
		f = &pprof.Function{ID: t.lastID, Name: frame.Function, SystemName: frame.SystemName, Filename: frame.File, StartLine: int64(frame.StartLine)}
		t.known[frame] = f
		t.p.Function = append(t.p.Function, f)
	}
	return f
}
