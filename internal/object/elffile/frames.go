package elffile

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sort"
)

// Frames gives the bounds of functions from .eh_frame, which stripping keeps.
// It reads only the encoding that the compilers of amd64 and arm64 use: a
// 32-bit offset from the field itself, and a 32-bit size.
type Frames struct {
	file *File
	// The table of .eh_frame_hdr, or where there is none, a scan's result.
	index     []byte
	indexAddr uint64
	scanned   [][2]uint64
}

// Frames returns the file's Frames, which point into it.
func (f *File) Frames() *Frames {
	const usualHeader, headerSize = "\x01\x1b\x03\x3b", 12
	frames := &Frames{file: f}
	for _, s := range f.Segments {
		index := f.span(s.Offset, s.FileSize)
		if s.Type == elf.PT_GNU_EH_FRAME && len(index) >= headerSize && string(index[:4]) == usualHeader {
			frames.index, frames.indexAddr = index[headerSize:], s.Addr
			return frames
		}
	}
	section := f.Section(".eh_frame")
	data := f.Raw(section)
	for at := uint64(0); at+4 <= uint64(len(data)); at += 4 + uint64(le.Uint32(data[at:])) {
		if start, end := frames.bounds(section.Addr + at); start < end {
			frames.scanned = append(frames.scanned, [2]uint64{start, end})
		}
	}
	slices.SortFunc(frames.scanned, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	return frames
}

// Find returns the function that holds addr, or zeros. The Frames may be nil.
func (x *Frames) Find(addr uint64) (start, end uint64) {
	if x == nil {
		return 0, 0
	}
	field := func(i int) uint64 { return x.indexAddr + uint64(int32(le.Uint32(x.index[4*i:]))) }
	after := sort.Search(len(x.index)/8, func(i int) bool { return field(2*i) > addr })
	if after > 0 {
		start, end = x.bounds(field(2*after - 1))
	}
	after = sort.Search(len(x.scanned), func(i int) bool { return x.scanned[i][0] > addr })
	if after > 0 {
		start, end = x.scanned[after-1][0], x.scanned[after-1][1]
	}
	if addr < start || addr >= end {
		return 0, 0
	}
	return start, end
}

// bounds reads the frame description entry at addr. It gives zeros for any other entry.
func (x *Frames) bounds(addr uint64) (start, end uint64) {
	entry := x.file.At(addr)
	if len(entry) < 16 || le.Uint32(entry) < 12 || le.Uint32(entry[4:]) == 0 {
		return 0, 0
	}
	if !isUsualCIE(x.file.At(addr + 4 - uint64(le.Uint32(entry[4:])))) {
		return 0, 0
	}
	start = addr + 8 + uint64(int32(le.Uint32(entry[8:])))
	return start, start + uint64(le.Uint32(entry[12:]))
}

// isUsualCIE reports whether a common information entry gives its functions
// the usual encoding. A signal trampoline's bounds begin a byte before its code, so it does not.
func isUsualCIE(cie []byte) bool {
	const augmentationAt, pcRelative32 = 9, 0x1b
	letters := CString(cie[:min(len(cie), 32)], augmentationAt)
	switch string(letters) {
	case "zR", "zPR", "zLR", "zPLR", "zRB", "zPLRB":
	default:
		return false
	}
	rest := cie[min(len(cie), augmentationAt+len(letters)+1):]
	var size uint64
	for range 4 { // two alignments, the return address's column, the size of the augmentation data
		var n int
		size, n = binary.Uvarint(rest)
		if n <= 0 {
			return false
		}
		rest = rest[n:]
	}
	return size > 0 && size <= uint64(len(rest)) && rest[size-1] == pcRelative32
}
