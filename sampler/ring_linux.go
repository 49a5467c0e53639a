package sampler

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ring is the reader's side of one perf_event mmap buffer: see "MMAP layout"
// in perf_event_open(2). The kernel writes at data_head and never passes
// data_tail, so records are read in place, and stay valid until writeTail.
//
// Positions count bytes since the ring was made, and are masked only to index data.
type ring struct {
	fd, cpu int
	memory  []byte // the whole mapping
	meta    *unix.PerfEventMmapPage
	data    []byte // its length is a power of two

	head, tail  uint64 // the unread part, as of the last loadHead
	writtenTail uint64 // the value of data_tail
	peak        uint64 // the most bytes that loadHead has found in use
	joined      []byte // holds a record that wraps around
	// spilled has the unread records before writtenTail: see spiller.
	spilled []spilledPart

	// For WAIT, largestRecord is set, and overflows lists the possible losses ahead of the tail.
	largestRecord  int
	clock          *clock // set with largestRecord
	possibleLosses []possibleLoss
}

const headerSize = 8 // of struct perf_event_header

func newRing(fd, cpu int, memory []byte) *ring {
	// The mapping starts with a struct perf_event_mmap_page. It is page-aligned,
	// and lies outside Go's heap, so the pointer holds until the ring is unmapped.
	meta := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	return &ring{fd: fd, cpu: cpu, memory: memory, meta: meta, data: memory[meta.Data_offset:][:meta.Data_size]}
}

// loadHead looks how far the kernel has written. The kernel stores a record
// before data_head, and the atomic load keeps our reads of it after the load.
func (r *ring) loadHead() {
	r.head = atomic.LoadUint64(&r.meta.Data_head)
	r.peak = max(r.peak, r.head-r.writtenTail)
}

// writeTail gives what has been read back to the kernel. The atomic store keeps
// our reads of those records before the store, after which they may be overwritten.
func (r *ring) writeTail() {
	if len(r.spilled) > 0 { // data_tail is past the spilled records already
		r.dropSpilled()
		return
	}
	before := r.writtenTail
	r.writtenTail = r.tail
	atomic.StoreUint64(&r.meta.Data_tail, r.tail)
	if r.largestRecord != 0 {
		r.noteIfFull(before)
	}
}

// empty reports whether all that loadHead found has been read.
func (r *ring) empty() bool { return r.tail >= r.head }

// cameWithin reports whether the ring has had less than room bytes free since the last call.
func (r *ring) cameWithin(room int) bool {
	peak := r.peak
	r.peak = 0
	return int(peak) > len(r.data)-room
}

// sizeAt returns the size of the record at a position. Records are aligned to
// 8 bytes, so a header never wraps.
func (r *ring) sizeAt(position uint64) uint64 {
	const sizeField = 6
	header := r.spilledAt(position)
	if header == nil {
		header = r.data[position&uint64(len(r.data)-1):]
	}
	return max(uint64(binary.NativeEndian.Uint16(header[sizeField:])), headerSize)
}

// recordAt returns the record at a position, which is valid until the next call.
func (r *ring) recordAt(position uint64) []byte {
	offset, size := position&uint64(len(r.data)-1), r.sizeAt(position)
	moved := r.spilledAt(position)
	if moved != nil {
		return moved[:size]
	}
	if offset+size <= uint64(len(r.data)) {
		return r.data[offset : offset+size]
	}
	r.joined = append(r.joined[:0], r.data[offset:]...)
	r.joined = append(r.joined, r.data[:size-uint64(len(r.joined))]...)
	return r.joined
}

// advance moves the tail past a record. It tells the kernel in batches,
// because data_tail shares a cache line with data_head.
func (r *ring) advance(size int) {
	r.tail += uint64(size)
	if len(r.spilled) > 0 || r.tail-r.writtenTail >= uint64(len(r.data))/16 {
		r.writeTail()
	}
}
