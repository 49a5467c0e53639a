package sampler

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ring is the reader's side of one perf_event mmap buffer. Records are read
// in place, and stay the reader's until release.
type ring struct {
	fd, cpu int
	memory  []byte
	control *unix.PerfEventMmapPage
	data    []byte

	position, end uint64 // the unread part, as far as we have looked
	mark          uint64 // how far the next drain must go
	released      uint64
	filled        bool   // some look has found it over half full, so it may have overflowed
	joined        []byte // holds a record that wraps around

	next     []byte // the record at position, while the ring is in the merge
	nextTime uint64
}

const headerSize = 8

func newRing(fd, cpu int, memory []byte) *ring {
	return &ring{
		fd: fd, cpu: cpu, memory: memory,
		control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])),
		data:    memory[os.Getpagesize():],
	}
}

// refresh looks how far the kernel has written.
func (r *ring) refresh() {
	r.end = atomic.LoadUint64(&r.control.Data_head)
	r.filled = r.filled || r.end-r.position > uint64(len(r.data))/2
}

// sizeAt returns the size of the record at a position. Records are aligned,
// so a header never wraps.
func (r *ring) sizeAt(position uint64) uint64 {
	offset := position & uint64(len(r.data)-1)
	return max(uint64(binary.NativeEndian.Uint16(r.data[offset+6:])), headerSize)
}

// at returns the record at a position, which is valid until the next call.
func (r *ring) at(position uint64) []byte {
	offset, size := position&uint64(len(r.data)-1), r.sizeAt(position)
	if offset+size <= uint64(len(r.data)) {
		return r.data[offset : offset+size]
	}
	r.joined = append(r.joined[:0], r.data[offset:]...)
	r.joined = append(r.joined, r.data[:size-uint64(len(r.joined))]...)
	return r.joined
}

// skip moves past a record. It returns space to the kernel in batches,
// because the tail shares a cache line with the head.
func (r *ring) skip(record []byte) {
	r.position += uint64(len(record))
	if r.position-r.released >= uint64(len(r.data))/16 {
		r.release()
	}
}

func (r *ring) release() {
	r.released = r.position
	atomic.StoreUint64(&r.control.Data_tail, r.position)
}
