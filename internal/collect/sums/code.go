package sums

import (
	"cmp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/unwind"
)

var markerNames = map[unwind.Marker]string{
	unwind.Truncated: schema.Truncated, unwind.Gap: schema.MissingCallers, unwind.Kernel: schema.Kernel,
}

// addCode makes the profile's mappings and locations, and names them.
func (a *Assembly) addCode() {
	stacks := &a.sums.stacks
	mappings := make([]*pprof.Mapping, len(stacks.mappings))
	for i, m := range stacks.mappings {
		mappings[i] = &pprof.Mapping{
			ID: uint64(i + 1), Start: m.Origin.Start, Limit: m.Origin.Start + m.Origin.Len, Offset: m.Origin.Offset,
			File: m.Origin.Path, BuildID: cmp.Or(m.Origin.BuildID, m.File.BuildID()),
		}
		a.mappings[mappings[i]] = m
	}
	a.Pprof.Mapping = mappings
	for _, l := range stacks.locations.values {
		if l.marker != unwind.NoMarker {
			a.locations = append(a.locations, a.marker(cmp.Or(markerNames[l.marker], waitMarkerNames[l.marker])))
			continue
		}
		location := a.addLocation()
		location.Address = l.offset
		if l.region != noRegion {
			location.Mapping = mappings[l.region]
			location.Address += location.Mapping.Start
		}
		a.locations = append(a.locations, location)
	}
	a.Binaries().Name()
}

func (a *Assembly) addLocation() *pprof.Location {
	location := &pprof.Location{ID: uint64(len(a.Pprof.Location) + 1)}
	a.Pprof.Location = append(a.Pprof.Location, location)
	return location
}

// marker returns a frame that stands for no code.
func (a *Assembly) marker(name string) *pprof.Location {
	if a.markers[name] == nil {
		function := &pprof.Function{ID: uint64(len(a.Pprof.Function) + 1), Name: name}
		a.Pprof.Function = append(a.Pprof.Function, function)
		a.markers[name] = a.addLocation()
		a.markers[name].Line = []pprof.Line{{Function: function}}
	}
	return a.markers[name]
}

// pprofStacks returns a function that makes the locations of a row's stack. The
// slices are cut from one allocation, with no spare capacity to append into.
func (a *Assembly) pprofStacks() func(stack int32) []*pprof.Location {
	stacks, frames := &a.sums.stacks, 0
	for _, row := range a.sums.rows.rows {
		frames += stacks.depth(row.stack)
	}
	free := make([]*pprof.Location, frames)
	return func(stack int32) []*pprof.Location {
		depth := stacks.depth(stack)
		locations := free[:depth:depth]
		free = free[depth:]
		for i := range locations {
			locations[i] = a.locations[stacks.frame(stack, i)]
		}
		return locations
	}
}

// leafSamples counts the samples taken at each of a.locations. Those in [kernel] count for its caller.
func (a *Assembly) leafSamples() []uint64 {
	stacks, counts := &a.sums.stacks, make([]uint64, len(a.locations))
	for _, row := range a.sums.rows.rows {
		leaf := stacks.frame(row.stack, 0)
		if stacks.locations.values[leaf].marker == unwind.Kernel && stacks.depth(row.stack) > 1 {
			leaf = stacks.frame(row.stack, 1)
		}
		counts[leaf] += a.sums.weigh(row)
	}
	return counts
}

// putMainFirst moves the executable with the most samples to the front, where pprof looks for the program.
func (a *Assembly) putMainFirst() {
	samplesIn := map[*pprof.Mapping]uint64{}
	for i, samples := range a.leafSamples() {
		samplesIn[a.locations[i].Mapping] += samples
	}
	weight := func(m *pprof.Mapping) uint64 {
		if a.mappings[m].Main {
			return samplesIn[m] + 1
		}
		return 0
	}
	slices.SortStableFunc(a.Pprof.Mapping, func(x, y *pprof.Mapping) int { return cmp.Compare(weight(y), weight(x)) })
}
