package datatype

import (
	"slices"
)

// maxSlots bounds the stack slots that are followed at one point of a function.
const maxSlots = 64

// A state is what is known at one point of a function.
type state struct {
	regs  []value
	slots []slot // shared between states, so never changed in place
}

// A slot is a word of the frame with a known value.
type slot struct {
	anchor uint16
	offset int64
	value  value
}

func (s *state) set(from *state) {
	copy(s.regs, from.regs)
	s.slots = from.slots
}

func (s *state) equal(other *state) bool {
	return slices.Equal(s.regs, other.regs) && slices.Equal(s.slots, other.slots)
}

func (s *state) slotAt(anchor uint16, offset int64) value {
	for i := range s.slots {
		if s.slots[i].offset == offset && s.slots[i].anchor == anchor {
			return s.slots[i].value
		}
	}
	return unknown
}

// forget drops the slots that overlap some bytes of the frame.
func (f *flow) forget(s *state, at value, size int64) {
	overlaps := func(s slot) bool {
		return s.anchor == at.anchor && s.offset < at.offset+size && at.offset < s.offset+wordSize
	}
	if slices.ContainsFunc(s.slots, overlaps) {
		s.slots = slices.DeleteFunc(f.copySlots(s.slots), overlaps)
	}
}

// remember fills a slot that forget has emptied.
func (f *flow) remember(s *state, at, v value) {
	if v.kind == number && v.stride == 1 {
		return
	}
	kept := s.slots[max(len(s.slots)-maxSlots+1, 0):]
	s.slots = append(f.copySlots(kept), slot{at.anchor, at.offset, v})
}

// copySlots returns a copy with room for one more, which lasts until the next function.
func (f *flow) copySlots(slots []slot) []slot {
	const roomSize = 256 * maxSlots
	if cap(f.slotRoom)-len(f.slotRoom) <= len(slots) {
		f.slotRoom = make([]slot, 0, min(2*cap(f.slotRoom)+2*maxSlots, roomSize))
	}
	start, end := len(f.slotRoom), len(f.slotRoom)+len(slots)+1
	f.slotRoom = f.slotRoom[:end]
	return append(f.slotRoom[start:start:end], slots...)
}

// join leaves in s what also holds in other. With looped, other is the state at the end of a loop that begins with s.
func (f *flow) join(s, other *state, looped bool) {
	for i := range s.regs {
		if s.regs[i] != other.regs[i] {
			s.regs[i] = f.joinValues(s.regs[i], other.regs[i], looped)
		}
	}
	if len(s.slots) == 0 || len(s.slots) == len(other.slots) && &s.slots[0] == &other.slots[0] {
		return
	}
	joined := f.slotBuffer[:0]
	for _, own := range s.slots {
		own.value = f.joinValues(own.value, other.slotAt(own.anchor, own.offset), looped)
		if own.value != unknown {
			joined = append(joined, own)
		}
	}
	f.slotBuffer = joined
	if !slices.Equal(joined, s.slots) {
		s.slots = f.copySlots(joined)
	}
}

func (f *flow) joinValues(a, b value, looped bool) value {
	switch {
	case a == b:
		return a
	case a.kind == difference || b.kind == difference:
		return value{kind: difference, stride: 1}
	case a.isNull() && (b.kind == pointer || b.kind == address):
		return b
	case b.isNull() && (a.kind == pointer || a.kind == address):
		return a
	case a.kind == number && b.kind == number:
		return joinOffsets(a, b, looped)
	case a.kind == number || b.kind == number:
		return unknown
	case a.kind == b.kind && a.kind != pointer && a.anchor == b.anchor && (a.offset == b.offset || looped && f.isStep(a, b)):
		return joinOffsets(a, b, looped)
	}
	if a.kind == address {
		a = f.inGlobal(a)
	}
	if b.kind == address {
		b = f.inGlobal(b)
	}
	if a.kind != pointer || b.kind != pointer {
		return unknown
	}
	return f.joinPointers(a, b, looped)
}

// isStep reports whether a loop that turns address a into b walks through one
// variable, rather than going on to another. A walk may begin or end just outside.
func (f *flow) isStep(a, b value) bool {
	if a.kind == frame || a.stride != 0 {
		return true
	}
	start, end, _ := f.image.symbols().Find(uint64(a.offset+b.offset) / 2).Bounds()
	distance := abs(a.offset - b.offset)
	return int64(start) <= min(a.offset, b.offset)+distance/4 && max(a.offset, b.offset) <= int64(end)+distance/4 && distance < int64(end-start)
}

func joinOffsets(a, b value, looped bool) value {
	distance := a.offset - b.offset
	a.stride = gcd(int64(gcd(int64(a.stride), int64(b.stride))), distance)
	a.inArray = a.inArray || b.inArray || looped && distance != 0
	if !looped && abs(b.offset) < abs(a.offset) {
		a.offset = b.offset
	}
	if a.kind == number {
		a.anchor = 0
	}
	if a.kind == number && a.stride == 1 && (!looped || a.offset == 0 || b.isUnknown()) {
		return unknown
	}
	return a
}
