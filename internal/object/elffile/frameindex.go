package elffile

import (
	"math"
	"sort"
)

// A FrameIndex is the sorted table of .eh_frame_hdr: for each function with
// unwind information, its start and its FDE. It survives stripping.
type FrameIndex struct {
	file  *File
	base  uint64
	pairs []byte
}

// FrameIndex returns the index, which is empty unless it has the encoding that all linkers use.
func (f *File) FrameIndex() FrameIndex {
	const usualHeader, headerSize = "\x01\x1b\x03\x3b", 12
	s := f.Section(".eh_frame_hdr")
	index := f.Raw(s)
	if len(index) < headerSize || string(index[:4]) != usualHeader {
		return FrameIndex{}
	}
	count := min(uint64(le.Uint32(index[8:])), uint64(len(index)-headerSize)/8)
	return FrameIndex{f, s.Addr, index[headerSize:][:8*count]}
}

func (x FrameIndex) address(offset int) uint64 {
	return x.base + uint64(int32(le.Uint32(x.pairs[offset:])))
}

// Around returns the end of the function that holds addr, or 0, and the start of the next one, or the last address.
func (x FrameIndex) Around(addr uint64) (end, nextStart uint64) {
	count := len(x.pairs) / 8
	next := sort.Search(count, func(i int) bool { return x.address(8*i) > addr })
	nextStart = math.MaxUint64
	if next < count {
		nextStart = x.address(8 * next)
	}
	if next == 0 {
		return 0, nextStart
	}
	// After its length and its CIE, the usual FDE has a pc-relative start and a size, of 4 bytes each.
	start, fdeAddr := x.address(8*next-8), x.address(8*next-4)
	fde := x.file.At(fdeAddr)
	if len(fde) < 16 || fdeAddr+8+uint64(int32(le.Uint32(fde[8:]))) != start {
		return 0, nextStart
	}
	end = start + uint64(le.Uint32(fde[12:]))
	if end <= addr {
		return 0, nextStart
	}
	return end, nextStart
}
