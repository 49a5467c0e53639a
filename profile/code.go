package profile

import (
	"cmp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A codeTable makes a profile's mappings, locations and functions.
type codeTable struct {
	out       *pprof.Profile
	stacks    *stackTable
	mappings  []*pprof.Mapping  // by region
	locations []*pprof.Location // by place
	markers   map[string]*pprof.Location
}

// newCodeTable adds every place of the stacks to out, with its names.
func newCodeTable(out *pprof.Profile, stacks *stackTable) *codeTable {
	c := &codeTable{out: out, stacks: stacks, markers: map[string]*pprof.Location{}}
	for i, m := range stacks.mappings {
		c.mappings = append(c.mappings, &pprof.Mapping{
			ID: uint64(i + 1), Start: m.Origin.Start, Limit: m.Origin.Start + m.Origin.Len, Offset: m.Origin.Offset,
			File: m.Origin.Path, BuildID: cmp.Or(m.Origin.BuildID, m.File.BuildID()),
		})
	}
	out.Mapping = slices.Clone(c.mappings)
	for _, p := range stacks.places.values {
		location := c.addLocation()
		location.Address = p.offset
		if p.region != noRegion {
			location.Mapping = c.mappings[p.region]
			location.Address += location.Mapping.Start
		}
		c.locations = append(c.locations, location)
	}
	naming.Fill(out, func(m *pprof.Mapping) (*symfile.File, symfile.Mapping) {
		return stacks.mappings[m.ID-1].File, stacks.mappings[m.ID-1].Origin
	})
	if i, ok := stacks.places.indexes[place{noRegion, unwind.Truncated}]; ok {
		c.name(c.locations[i], schema.Truncated)
	}
	if i, ok := stacks.places.indexes[place{noRegion, unwind.Gap}]; ok {
		c.name(c.locations[i], schema.MissingCallers)
	}
	return c
}

func (c *codeTable) addLocation() *pprof.Location {
	location := &pprof.Location{ID: uint64(len(c.out.Location) + 1)}
	c.out.Location = append(c.out.Location, location)
	return location
}

func (c *codeTable) stack(id int32) []*pprof.Location {
	frames := c.stacks.frames(id)
	stack := make([]*pprof.Location, len(frames))
	for i, place := range frames {
		stack[i] = c.locations[place]
	}
	return stack
}

// marker returns a frame that stands for no code.
func (c *codeTable) marker(name string) *pprof.Location {
	if c.markers[name] == nil {
		c.markers[name] = c.addLocation()
		c.name(c.markers[name], name)
	}
	return c.markers[name]
}

func (c *codeTable) name(location *pprof.Location, name string) {
	function := &pprof.Function{ID: uint64(len(c.out.Function) + 1), Name: name}
	c.out.Function = append(c.out.Function, function)
	location.Address, location.Line = 0, []pprof.Line{{Function: function}}
}

// putMainFirst moves the executable with the most samples to the front, where pprof looks for the program.
func (c *codeTable) putMainFirst(byPlace []uint64) {
	leafSamples := make([]uint64, len(c.mappings))
	for i, p := range c.stacks.places.values {
		if p.region != noRegion {
			leafSamples[p.region] += byPlace[i]
		}
	}
	weight := func(m *pprof.Mapping) uint64 {
		if c.stacks.mappings[m.ID-1].Main {
			return leafSamples[m.ID-1] + 1
		}
		return 0
	}
	slices.SortStableFunc(c.out.Mapping, func(x, y *pprof.Mapping) int { return cmp.Compare(weight(y), weight(x)) })
}
