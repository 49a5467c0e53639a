package sampler

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// A rescuer keeps small rings from overflowing while the caller is slow over one
// record, as when that is the first sample in a large library. Stack copies fill
// 512K in some 15 ms. From another goroutine, it moves unread records to the heap.
type rescuer struct {
	merger *merger
	timer  *time.Timer

	// mu guards the rings, and draining. A drain holds it but while it yields.
	mu       sync.Mutex
	draining bool

	stack, raw []byte // of the sample that is being yielded
}

const (
	rescueInterval = 2 * time.Millisecond
	// maxRescued bounds the heap that a caller takes who is slow all the time. The kernel then reports the loss.
	maxRescued = 24 << 20
)

// A rescuedPart is whole records that were moved out of a ring, from a position on.
type rescuedPart struct {
	start uint64
	data  []byte
}

func (p rescuedPart) end() uint64 { return p.start + uint64(len(p.data)) }

// needsRescuer reports whether the rings are small for their stack copies.
// WAIT tells from the tail where a ring overflowed, so there the tail follows the reader.
func (c *Config) needsRescuer() bool {
	const roomySamples = 128
	return c.unwinds() && !c.waits() && c.longestStackCopy()*roomySamples > c.RingSize
}

// watch begins a drain. It returns the function to yield through, and the one that ends the drain.
func (r *rescuer) watch(yield func(record.Record, int)) (unlocked func(record.Record, int), end func()) {
	r.mu.Lock()
	r.draining = true
	if r.timer == nil {
		r.timer = time.AfterFunc(rescueInterval, r.rescue)
	} else {
		r.timer.Reset(rescueInterval)
	}
	unlocked = func(next record.Record, cpu int) {
		if s, ok := next.(*record.Sample); ok { // these point into the ring, which may be given back meanwhile
			r.stack, r.raw = append(r.stack[:0], s.Stack...), append(r.raw[:0], s.Raw...)
			s.Stack, s.Raw = r.stack, r.raw
		}
		r.mu.Unlock()
		defer r.mu.Lock()
		yield(next, cpu)
	}
	return unlocked, func() {
		r.draining = false
		r.timer.Stop()
		r.mu.Unlock()
	}
}

// rescue empties the rings that are filling up.
func (r *rescuer) rescue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		return
	}
	room := maxRescued
	for _, in := range r.merger.inputs {
		for _, part := range in.rescued {
			room -= len(part.data)
		}
	}
	for _, in := range r.merger.inputs {
		start, head := max(in.tail, in.writtenTail), atomic.LoadUint64(&in.meta.Data_head)
		if size := int(head - start); size >= len(in.data)/3 && size <= room {
			in.next = slices.Clone(in.next)
			in.moveOut(start, size)
			room -= size
		}
	}
	r.timer.Reset(rescueInterval)
}

// moveOut copies unread records to the heap, and gives their place back to the kernel.
func (r *ring) moveOut(start uint64, size int) {
	part := rescuedPart{start, make([]byte, size)}
	copied := copy(part.data, r.data[start&uint64(len(r.data)-1):])
	copy(part.data[copied:], r.data)
	r.rescued = append(r.rescued, part)
	r.peak = max(r.peak, part.end()-r.writtenTail)
	r.writtenTail = part.end()
	atomic.StoreUint64(&r.meta.Data_tail, r.writtenTail)
}

// rescuedAt returns the moved bytes from a position on, or nil if that is still in the ring.
func (r *ring) rescuedAt(position uint64) []byte {
	for _, part := range r.rescued {
		if position < part.end() {
			return part.data[position-part.start:]
		}
	}
	return nil
}

// dropRescued frees the moved records that have been read.
func (r *ring) dropRescued() {
	r.rescued = slices.DeleteFunc(r.rescued, func(part rescuedPart) bool { return part.end() <= r.tail })
}
