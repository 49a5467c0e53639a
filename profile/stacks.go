package profile

import (
	"unsafe"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A rawStack is the number of kernel frames, then every frame's address, leaf
// first. A caller's address lies inside its call instruction.
type rawStack []uint64

// A region is a mapping without its load address, so that the processes of one
// program share their locations.
type region struct {
	file        *symfile.File
	path        string
	offset, len uint64
}

// A place is an offset in a region, or a bare address when region is noRegion.
type place struct {
	region int32
	offset uint64
}

const noRegion = -1

// A stackTable numbers distinct stacks.
type stackTable struct {
	regions  numbering[region]
	mappings []*addrspace.Mapping // the first seen of each region
	places   numbering[place]
	stacks   numbering[string] // of the bytes of []int32 indexes into places
	scratch  []int32
	prefetch bool
}

// find returns the number of a stack.
func (t *stackTable) find(stack rawStack, user, kernel *addrspace.Space) int32 {
	t.scratch = t.scratch[:0]
	for i, addr := range stack[1:] {
		space := user
		if uint64(i) < stack[0] {
			space = kernel
		}
		t.scratch = append(t.scratch, t.places.index(t.place(space.Code.Find(addr), addr)))
	}
	return t.stacks.index(string(bytesOf(t.scratch)))
}

func (t *stackTable) place(m *addrspace.Mapping, addr uint64) place {
	if m == nil {
		return place{noRegion, addr}
	}
	i := t.regions.index(region{m.File, m.Origin.Path, m.Origin.Offset, m.Origin.Len})
	if int(i) == len(t.mappings) {
		t.mappings = append(t.mappings, m)
		if t.prefetch {
			m.File.Prefetch()
		}
	}
	return place{i, addr - m.Origin.Start}
}

// frames returns a stack's indexes into places.
func (t *stackTable) frames(stack int32) []int32 {
	packed := t.stacks.values[stack]
	frames := make([]int32, len(packed)/4)
	copy(bytesOf(frames), packed)
	return frames
}

func bytesOf[W int32 | uint64](words []W) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), int(unsafe.Sizeof(W(0)))*len(words))
}

// A numbering gives distinct values the numbers 0, 1, 2… in order of arrival.
type numbering[T comparable] struct {
	values  []T
	indexes map[T]int32
}

func (n *numbering[T]) index(value T) int32 {
	i, ok := n.indexes[value]
	if !ok {
		if n.indexes == nil {
			n.indexes = map[T]int32{}
		}
		i = int32(len(n.values))
		n.values, n.indexes[value] = append(n.values, value), i
	}
	return i
}
