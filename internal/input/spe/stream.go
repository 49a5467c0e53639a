package spe

import (
	"errors"
	"io"
)

// A Stream is what one AUX buffer held: that of a CPU, or of a thread.
type Stream struct {
	cpu    int32  // -1 for a thread's
	thread thread // that ran last

	pieces []io.Reader // the first is being read
	buffer []byte
	unread []byte // the end of buffer

	next     operation
	nextTime uint64
	queued   bool // next is set, and the stream is in its trace's heap
}

// readSize is small because each CPU has a buffer.
const readSize = 16 << 10

// advance decodes the next record, and reports false when there is none yet.
func (s *Stream) advance(losses *Damage) (bool, error) {
	for len(s.pieces) > 0 {
		used, found := decodeRecord(s.unread, &s.next)
		s.unread = s.unread[used:]
		switch found {
		case whole:
			return true, nil
		case damaged:
			losses.Records++
		case incomplete:
			if err := s.refill(losses); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// refill reads on in the first piece, or drops that at its end.
func (s *Stream) refill(losses *Damage) error {
	if s.buffer == nil {
		s.buffer = make([]byte, readSize)
	}
	kept := copy(s.buffer, s.unread)
	n, err := s.pieces[0].Read(s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	switch {
	case n > 0:
		return nil
	case !errors.Is(err, io.EOF):
		return err
	case kept > 0:
		losses.CutOff++
	}
	s.pieces[0] = nil
	s.pieces, s.unread = s.pieces[1:], nil
	return nil
}

// A streamHeap has the stream with the oldest record first.
type streamHeap []*Stream

func (h streamHeap) Len() int           { return len(h) }
func (h streamHeap) Less(i, j int) bool { return h[i].nextTime < h[j].nextTime }
func (h streamHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *streamHeap) Push(s any)        { *h = append(*h, s.(*Stream)) }
func (h *streamHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// sinkFirst is heap.Fix(h, 0) without its calls through an interface, which each record would pay for.
func (h streamHeap) sinkFirst() {
	for parent, child := 0, 1; child < len(h); parent, child = child, 2*child+1 {
		if child+1 < len(h) && h.Less(child+1, child) {
			child++
		}
		if !h.Less(child, parent) {
			return
		}
		h.Swap(parent, child)
	}
}
