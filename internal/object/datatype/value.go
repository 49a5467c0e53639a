package datatype

import "math/bits"

const (
	wordSize  = 8
	maxStride = 1 << 30
	maxOffset = 1 << 48
)

type valueKind uint8

const (
	// number is anything that is not known to be one of the others, an untyped pointer included.
	number valueKind = iota
	// address is one of the file's own addresses.
	address
	// frame is a stack address.
	frame
	// pointer points into an object of a known type.
	pointer
	// difference has a pointer subtracted in it. Compilers walk two arrays with
	// one pointer and their distance, so a pointer plus a difference may point anywhere.
	difference
)

// A value is what is known of a register or stack slot: it is offset + k×stride
// from the start of its kind of thing, for some whole k. The offset is not
// reduced by the stride, so that it tells which of a struct's arrays is indexed.
type value struct {
	typ    *dataType // of a pointer's object; no array
	origin *origin   // of a pointer, or nil
	offset int64
	stride int32 // negative only in a number with an anchor
	kind   valueKind
	// inArray is set where the object is one of an array, or the value steps along with a loop.
	inArray bool
	// anchor tells apart the stack addresses that lie an unknown distance from each other.
	// Numbers with the same anchor, unless it is 0, have the same k: so 8×i − i is a multiple of 7.
	// A pointer needs none, and keeps here the bit length of the longest step that it may have taken inside its object.
	anchor uint16
}

// atCFA is the anchor of the canonical frame address.
const atCFA = 0

var unknown = value{stride: 1}

func constant(n int64) value {
	if n < -maxOffset || n > maxOffset {
		return unknown
	}
	return value{offset: n}
}

// An origin is the name that the memory behind a pointer goes by.
type origin struct {
	name string
	rank originRank
	// isObject is set where the name is that of the memory itself, and not of a pointer to it.
	isObject bool
}

// An originRank says how well a name serves the reader.
type originRank uint8

const (
	noOrigin        originRank = iota
	fromContainer              // "std::vector<int>[]"
	fromInlined                // a variable of an inlined function
	fromField                  // "mesh.points[]"
	fromOwnVariable            // a variable of the function itself, or a global
)

func (o *origin) quality() originRank {
	if o == nil {
		return noOrigin
	}
	return o.rank
}

// better returns the origin of higher rank, and a among equals.
func better(a, b *origin) *origin {
	if b.quality() > a.quality() {
		return b
	}
	return a
}

func gcd(a, b int64) int32 {
	for b != 0 {
		a, b = b, a%b
	}
	a = abs(a)
	if a > maxStride {
		return int32(min(a&-a, maxStride))
	}
	return int32(a)
}

func abs(n int64) int64 { return max(n, -n) }

func (v value) plusConstant(n int64) value {
	v.offset += n
	if n < -maxOffset || n > maxOffset || abs(v.offset) > maxOffset {
		return unknown
	}
	return v
}

func (v value) times(scale int64) value {
	switch {
	case scale == 1:
		return v
	case scale == -1 && v.kind != number:
		return value{kind: difference, stride: 1}
	case v.kind != number:
		v = unknown
	}
	if scale != 0 && abs(v.offset) > maxOffset/abs(scale) {
		v = value{stride: gcd(v.offset, int64(v.stride))}
	}
	v.offset *= scale
	return v.withStride(int64(v.stride) * scale)
}

// withStride sets the stride of a number, whose k stays the same.
func (v value) withStride(stride int64) value {
	v.stride = int32(stride)
	if v.anchor == 0 || stride == 0 || abs(stride) > maxStride {
		v.stride, v.anchor = gcd(stride, 0), 0
	}
	return v
}

// isUnknown reports whether a value is a number of which nothing is known but what is made from it.
func (v value) isUnknown() bool { return v.kind == number && v.stride == 1 && v.offset == 0 }

func (v value) plus(w value) value {
	if v.kind == number {
		v, w = w, v
	}
	switch {
	case v.kind == difference && w.kind == number || w.kind == difference:
		return value{kind: difference, stride: 1}
	case w.kind != number:
		return unknown
	}
	v.inArray = v.inArray || w.inArray
	switch {
	case w.stride == 0:
	case v.kind != number:
		v = v.stepped(int64(w.stride))
		v.stride = gcd(int64(v.stride), int64(w.stride))
	case v.stride == 0:
		v.stride, v.anchor = w.stride, w.anchor
	case v.anchor != 0 && v.anchor == w.anchor:
		v = v.withStride(int64(v.stride) + int64(w.stride))
	default:
		v.stride, v.anchor = gcd(int64(v.stride), int64(w.stride)), 0
	}
	return v.plusConstant(w.offset)
}

// stepped notes that a pointer may have moved by a distance. Its stride forgets that once a shorter one is added.
func (v value) stepped(distance int64) value {
	if v.kind == pointer && v.typ.kind == recordType && distance%v.typ.size != 0 {
		v.anchor = max(v.anchor, uint16(bitLength(distance)))
	}
	return v
}

func bitLength(n int64) int { return bits.Len64(uint64(abs(n))) }

// masked is v & mask, which keeps the low zero bits of either.
func (v value) masked(mask int64) value {
	if v.kind == number && v.stride == 0 {
		return constant(v.offset & mask)
	}
	lowBit := mask & -mask
	if bits := int64(v.stride) | v.offset; v.kind == number {
		lowBit = max(lowBit, bits&-bits)
	}
	return value{stride: gcd(max(lowBit, 1), 0)}
}

func (v value) isNull() bool { return v.kind == number && v.stride == 0 && v.offset == 0 }

// pointerTo returns a pointer to the start of an object, or unknown if its type says nothing.
func (r *typeReader) pointerTo(t *dataType, from *origin) value {
	v := value{kind: pointer, origin: from}
	for range maxNesting {
		t = r.unwrap(t, false)
		if t.kind != arrayType {
			break
		}
		t, v.inArray = t.element, true
	}
	if t.size == 0 || t.kind == arrayType {
		return unknown
	}
	v.typ = t
	return v
}

// joinPointers returns what holds for a register that has one of two pointers.
// With looped, b is what a has become after a turn of a loop.
func (r *typeReader) joinPointers(a, b value, looped bool) value {
	if !sameType(a.typ, b.typ) {
		// Of a struct and its member, only the member is certain.
		if a.typ.size < b.typ.size {
			a, b = b, a
		}
		if !r.pointsInto(a, b) {
			return unknown
		}
		b.origin, b.stride = nil, gcd(int64(a.stride), int64(b.stride))
		return b
	}
	distance := abs(a.offset - b.offset)
	stride := gcd(int64(a.stride), int64(b.stride))
	alike := a.typ.kind != recordType || distance%a.typ.size == 0 || stride > 1 && distance%int64(stride) == 0
	if !looped && !alike {
		return unknown // they point at different members
	}
	a.anchor = max(a.anchor, b.anchor)
	if !looped {
		a = a.stepped(distance)
		a.offset = min(a.offset, b.offset)
	}
	if a.origin != b.origin {
		a.origin = nil
	}
	a.stride, a.inArray = gcd(int64(stride), distance), a.inArray || b.inArray || looped && distance != 0
	return a
}

// pointsInto reports whether inner's object is part of outer's, given that the two values are equal.
func (r *typeReader) pointsInto(outer, inner value) bool {
	offset := outer.offset - inner.offset
	if size := outer.typ.size; (outer.inArray || int64(outer.stride) == size) && int64(outer.stride)%size == 0 {
		offset = (offset%size + size) % size
	}
	return outer.typ.kind == recordType && r.contains(outer.typ, offset, inner.typ)
}

// reaches reports whether v + displacement lies in v's object, as far as that is known.
func (v value) reaches(displacement int64) bool {
	offset := v.offset + displacement
	return 0 <= offset && offset < v.typ.size || v.inArray
}

// reconcile returns the best view of a register from two that both claim to
// hold, for a use at a displacement. It fails if they contradict each other, as after a cast.
func (r *typeReader) reconcile(have, stated value, displacement int64) (value, bool) {
	if have.kind != pointer {
		return stated, true
	}
	distance := have.offset - stated.offset
	switch haveRecord, statedRecord := have.typ.kind == recordType, stated.typ.kind == recordType; {
	case sameType(have.typ, stated.typ) && distance%have.typ.size == 0:
		have.inArray = have.inArray || stated.inArray || distance != 0
		have.offset, have.origin = stated.offset, better(have.origin, stated.origin)
		if haveRecord && int64(have.stride)%have.typ.size != 0 {
			have.stride = int32(min(have.typ.size, maxStride)) // it is at an element's start, whatever the index was
			have.inArray, have.anchor = true, 0
		}
		return have, true
	case !statedRecord && haveRecord && have.reaches(displacement):
		return have, true
	case !statedRecord || !haveRecord:
		if !haveRecord {
			stated.origin = better(stated.origin, have.origin)
			stated.inArray = stated.inArray || have.inArray && statedRecord && int64(have.stride) == stated.typ.size
		}
		return stated, true
	case r.pointsInto(have, stated):
		// Where the index was lost, the inner type still tells its own members.
		if stride := int64(have.stride); stride%stated.typ.size == 0 || stride%have.typ.size == 0 {
			return have, true
		}
		return stated, true
	case r.pointsInto(stated, have):
		return stated, true
	case distance >= have.typ.size || -distance >= stated.typ.size: // neighbours, as a node's links and its value
		if have.reaches(displacement) && !stated.reaches(displacement) && !have.inArray {
			return have, true
		}
		return stated, true
	}
	return stated, false
}
