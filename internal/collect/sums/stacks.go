package sums

import (
	"encoding/binary"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A region is a mapping without its load address, so that the processes of one
// program share their locations. It becomes one pprof mapping.
type region struct {
	file        *symfile.File
	path        string
	offset, len uint64
}

// A location is a frame without its load address. It becomes one pprof location.
type location struct {
	offset uint64 // in the region; a bare address if there is none
	region int32
	marker unwind.Marker // set for a frame that is no code
}

const noRegion = -1

// A stackTable numbers distinct stacks.
type stackTable struct {
	regions   numbering[region]
	mappings  []*addrspace.Mapping // the first seen of each region
	locations numbering[location]
	recent    *[1 << recentBits]recentLocation
	// stacks holds each stack's indexes into locations, leaf first, packed in 4 bytes each.
	stacks   numbering[string]
	packed   []byte // reused
	prefetch bool
}

// A recentLocation caches the location of an address in one version of an
// address space. A new stack is mostly made of frames that were seen before.
type recentLocation struct {
	addr, version uint64
	location      int32
}

const recentBits = 13

// find returns the number of a stack.
func (t *stackTable) find(stack unwind.Stack, user, kernel *addrspace.Space) int32 {
	t.packed = t.packed[:0]
	for i := range stack.Len() {
		var index int32
		frame := stack.Frame(i)
		switch {
		case frame.Marker != unwind.NoMarker:
			index = t.locations.index(location{region: noRegion, marker: frame.Marker})
		case frame.InKernel:
			index = t.locate(kernel, frame.Addr)
		default:
			index = t.locate(user, frame.Addr)
		}
		t.packed = binary.LittleEndian.AppendUint32(t.packed, uint32(index))
	}
	return t.stacks.index(string(t.packed))
}

// locate returns the index of an address's location.
func (t *stackTable) locate(space *addrspace.Space, addr uint64) int32 {
	if t.recent == nil {
		t.recent = new([1 << recentBits]recentLocation)
	}
	const golden = 0x9e3779b97f4a7c15
	recent := &t.recent[(addr+space.Version<<20)*golden>>(64-recentBits)]
	if recent.addr != addr || recent.version != space.Version {
		*recent = recentLocation{addr, space.Version, t.locations.index(t.locationIn(space.Code.Find(addr), addr))}
	}
	return recent.location
}

func (t *stackTable) locationIn(m *addrspace.Mapping, addr uint64) location {
	if m == nil {
		return location{region: noRegion, offset: addr}
	}
	i := t.regions.index(region{m.File, m.Origin.Path, m.Origin.Offset, m.Origin.Len})
	if int(i) == len(t.mappings) {
		t.mappings = append(t.mappings, m)
		if t.prefetch {
			m.File.Prefetch()
		}
	}
	return location{region: i, offset: addr - m.Origin.Start}
}

// depth returns the number of frames in a stack.
func (t *stackTable) depth(stack int32) int { return len(t.stacks.values[stack]) / 4 }

// frame returns the index of the location of a stack's i-th frame, counted from the leaf.
func (t *stackTable) frame(stack int32, i int) uint32 {
	return binary.LittleEndian.Uint32([]byte(t.stacks.values[stack][4*i : 4*i+4]))
}
