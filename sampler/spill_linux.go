package sampler

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// A spiller keeps small rings from overflowing while the caller is slow over one
// record, as when that is the first sample in a large library. Stack copies fill
// 512K in some 15 ms. From another goroutine, it moves unread records to the heap.
type spiller struct {
	merger *merger
	timer  *time.Timer

	// mu guards the rings, and draining. A drain holds it, except while it yields.
	mu       sync.Mutex
	draining bool

	stack, raw []byte // of the sample that is being yielded
}

const (
	spillInterval = 2 * time.Millisecond
	// maxSpilled bounds the heap used for a caller that never catches up. Beyond it, the kernel drops records and reports that.
	maxSpilled = 24 << 20
)

// A spilledPart is whole records that were moved out of a ring, from a position on.
type spilledPart struct {
	start uint64
	data  []byte
}

func (p spilledPart) end() uint64 { return p.start + uint64(len(p.data)) }

// needsSpiller reports whether the rings are small for their stack copies.
// WAIT can have none: noteIfFull relies on data_tail being where the reader is.
func (c *Config) needsSpiller() bool {
	const roomySamples = 128
	return c.unwinds() && !c.waits() && c.longestStackCopy()*roomySamples > c.RingSize
}

// beginDrain begins a drain. It returns the function to yield through, and the one that ends the drain.
func (r *spiller) beginDrain(yield func(record.Record, int)) (unlocked func(record.Record, int), end func()) {
	r.mu.Lock()
	r.draining = true
	if r.timer == nil {
		r.timer = time.AfterFunc(spillInterval, r.spill)
	} else {
		r.timer.Reset(spillInterval)
	}
	unlocked = func(next record.Record, cpu int) {
		if s, ok := next.(*record.Sample); ok { // these point into the ring, which may be overwritten once it is spilled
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

// spill empties the rings that are filling up.
func (r *spiller) spill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		return
	}
	room := maxSpilled
	for _, in := range r.merger.inputs {
		for _, part := range in.spilled {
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
	r.timer.Reset(spillInterval)
}

// moveOut copies unread records to the heap, and moves data_tail past them.
func (r *ring) moveOut(start uint64, size int) {
	part := spilledPart{start, make([]byte, size)}
	copied := copy(part.data, r.data[start&uint64(len(r.data)-1):])
	copy(part.data[copied:], r.data)
	r.spilled = append(r.spilled, part)
	r.peak = max(r.peak, part.end()-r.writtenTail)
	r.writtenTail = part.end()
	atomic.StoreUint64(&r.meta.Data_tail, r.writtenTail)
}

// spilledAt returns the moved bytes from a position on, or nil if that is still in the ring.
func (r *ring) spilledAt(position uint64) []byte {
	for _, part := range r.spilled {
		if position < part.end() {
			return part.data[position-part.start:]
		}
	}
	return nil
}

// dropSpilled frees the moved records that have been read.
func (r *ring) dropSpilled() {
	r.spilled = slices.DeleteFunc(r.spilled, func(part spilledPart) bool { return part.end() <= r.tail })
}
