package sampler

import (
	"container/heap"

	"github.com/hwprof/hwprof/sampler/record"
)

// A merger reads all rings in time order.
type merger struct {
	inputs  []*mergeInput
	decoder *record.Decoder
	oldest  inputHeap  // those that have a record, during a drain
	spe     *speSource // nil without SPE
	spiller *spiller   // nil where the rings are large enough
}

// A mergeInput is a ring with its place in the merge.
type mergeInput struct {
	*ring
	mark     uint64 // data_head at the first look, which the next drain must reach
	next     []byte // the record at the tail, while the input is in the heap
	nextTime uint64
}

func (m *merger) add(r *ring) *mergeInput {
	in := &mergeInput{ring: r}
	m.inputs = append(m.inputs, in)
	return in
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
	for _, in := range m.inputs {
		in.loadHead()
		in.mark = in.head
	}
}

// drainMarked is the second look. It yields records until every ring has reached its mark.
func (m *merger) drainMarked(yield func(r record.Record, cpu int)) error {
	if m.spiller != nil {
		var end func()
		yield, end = m.spiller.beginDrain(yield)
		defer end()
	}
	if m.spe != nil { // after the first look, so that it has every SPE record older than the marks
		if err := m.spe.collect(); err != nil {
			return err
		}
		defer m.spe.yieldRest(yield)
	}
	var beforeMarks uint64 // unread bytes
	m.oldest = m.oldest[:0]
	for _, in := range m.inputs {
		beforeMarks += in.mark - min(in.mark, in.tail)
		in.loadHead()
		if !in.empty() {
			m.peek(in)
			m.oldest = append(m.oldest, in)
		}
	}
	heap.Init(&m.oldest)
	for beforeMarks > 0 && len(m.oldest) > 0 {
		in := m.oldest[0]
		if m.spe != nil {
			m.spe.yieldUpTo(in.next, yield)
		}
		decoded, err := m.decoder.Decode(in.next)
		if decoded != nil && err == nil {
			yield(decoded, in.cpu)
		}
		if in.tail < in.mark {
			beforeMarks -= uint64(len(in.next))
		}
		if len(in.possibleLosses) > 0 {
			passed := in.passPossibleLosses(in.next, m.decoder)
			if passed != nil {
				yield(passed, in.cpu)
			}
		}
		in.advance(len(in.next))
		switch {
		case err != nil:
			return err
		case in.empty():
			in.writeTail()
			heap.Pop(&m.oldest)
		case len(m.oldest) == 1: // with no other ring to compare with, the time is not needed
			in.next = in.recordAt(in.tail)
		default:
			m.peek(in)
			heap.Fix(&m.oldest, 0)
		}
	}
	return nil
}

// peek finds an input's next record, and its time.
func (m *merger) peek(in *mergeInput) {
	in.next = in.recordAt(in.tail)
	in.nextTime = m.decoder.Time(in.next)
}

// pendingSamples counts each attr's unread samples, and leaves them in their rings.
func (m *merger) pendingSamples(attrs int) []uint64 {
	counts := make([]uint64, attrs)
	for _, in := range m.inputs {
		for position := in.tail; position < in.head; position += in.sizeAt(position) {
			decoded, _ := m.decoder.Decode(in.recordAt(position)) // the next drain reports a failure
			if s, ok := decoded.(*record.Sample); ok && s.Attr >= 0 && s.Attr < attrs {
				counts[s.Attr]++
			}
		}
	}
	return counts
}

// An inputHeap has the input with the oldest record first.
type inputHeap []*mergeInput

func (h inputHeap) Len() int           { return len(h) }
func (h inputHeap) Less(i, j int) bool { return h[i].nextTime < h[j].nextTime }
func (h inputHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *inputHeap) Push(in any)       { *h = append(*h, in.(*mergeInput)) }
func (h *inputHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
