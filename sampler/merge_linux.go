package sampler

import (
	"container/heap"

	"github.com/hwprof/hwprof/sampler/record"
)

// A merger reads all rings in time order.
type merger struct {
	rings   []*ring
	decoder *record.Decoder
	pending ringHeap
}

// drain yields the records that are safe to order now.
//
// It looks at the rings twice. Whatever caused a record of the first look (the
// mapping that a sample lies in, the fork of its thread) was written before
// that record, so the second look sees it, on whichever CPU. Records newer
// than all of the first look wait in their ring.
func (m *merger) drain(yield func(r record.Record, cpu int)) error {
	m.markAll()
	return m.drainMarked(yield)
}

// markAll is the first look.
func (m *merger) markAll() {
	for _, r := range m.rings {
		r.refresh()
		r.mark = r.end
	}
}

// drainMarked yields records until every ring has reached its mark.
func (m *merger) drainMarked(yield func(r record.Record, cpu int)) error {
	var owed uint64 // bytes before the marks
	m.pending = m.pending[:0]
	for _, r := range m.rings {
		owed += r.mark - min(r.mark, r.position)
		if r.refresh(); m.load(r) {
			m.pending = append(m.pending, r)
		}
	}
	heap.Init(&m.pending)
	for owed > 0 && len(m.pending) > 0 {
		r := m.pending[0]
		decoded, err := m.decoder.Decode(r.next)
		if decoded != nil && err == nil {
			yield(decoded, r.cpu)
		}
		if r.position < r.mark {
			owed -= uint64(len(r.next))
		}
		r.skip(r.next)
		if err != nil {
			return err
		}
		switch {
		case len(m.pending) == 1 && r.position < r.end: // alone, it needs no time
			r.next = r.at(r.position)
		case !m.load(r):
			r.release()
			heap.Pop(&m.pending)
		default:
			heap.Fix(&m.pending, 0)
		}
	}
	return nil
}

// pendingSamples counts each attr's unread samples, and leaves them in their rings.
func (m *merger) pendingSamples(attrs int) []uint64 {
	counts := make([]uint64, attrs)
	for _, r := range m.rings {
		for position := r.position; position < r.end; position += r.sizeAt(position) {
			decoded, _ := m.decoder.Decode(r.at(position)) // the next drain reports a failure
			if s, ok := decoded.(*record.Sample); ok && s.Attr >= 0 && s.Attr < attrs {
				counts[s.Attr]++
			}
		}
	}
	return counts
}

// load finds a ring's next record, and reports whether it has one.
func (m *merger) load(r *ring) bool {
	if r.position >= r.end {
		return false
	}
	r.next = r.at(r.position)
	r.nextTime = m.decoder.Time(r.next)
	return true
}

type ringHeap []*ring

func (h ringHeap) Len() int           { return len(h) }
func (h ringHeap) Less(i, j int) bool { return h[i].nextTime < h[j].nextTime }
func (h ringHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *ringHeap) Push(r any)        { *h = append(*h, r.(*ring)) }
func (h *ringHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
