package datatype

import (
	"cmp"
	dw "debug/dwarf"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
)

// An operand is the bytes that an instruction touches, in the terms of a type.
type operand struct {
	typ    *dataType // no array
	offset int64
	// stride divides the part of the offset that varies at run time. It is 0 where none does.
	stride int64
	size   int64
	// stepBits is the bit length of the longest step that the offset varies by. The stride may be less.
	stepBits int
	// inArray says that the object is known to be one of an array.
	inArray bool
	// overwrites is set for a store that does not read first.
	overwrites bool
}

// A position is where in its type an operand lies.
type position struct {
	// path leads as far into the type as is certain.
	path []step
	// offset is the operand's, as if in the first element of each array. It is exact if settled is set.
	offset  int64
	settled bool
	// indexed says that the object was reached as an element of an array.
	indexed bool
}

// A step is a member on a path, with its offset from the start of the outermost type.
type step struct {
	*member
	start int64
}

func pathName(path []step) string {
	names := make([]string, len(path))
	for i, s := range path {
		names[i] = s.name
	}
	return strings.Join(names, ".")
}

// ownerOf returns the struct that a path is named from, and the path in it. Rust keeps the
// program's struct inside its own, in an Arc or a Mutex, but its author knows only the inner one.
func (r *typeReader) ownerOf(t *dataType, path []step) (*dataType, []step) {
	if t.language != fields.Rust || !r.recordOf(t).library {
		return t, path
	}
	for i := 0; i+1 < len(path); i++ {
		inner := r.unwrap(path[i].typ, true)
		isTuple := strings.HasPrefix(inner.ownName(), "(")
		if inner.kind == recordType && !r.recordOf(inner).library && !isTuple {
			rest := slices.Clone(path[i+1:])
			for j := range rest {
				rest[j].start -= path[i].start
			}
			return inner, rest
		}
	}
	return t, path
}

// locate finds an operand in a record. It fails where the operand does not fit
// the type, which is the sign of a cast, of container_of or of a derived class.
func (r *typeReader) locate(o operand) (position, bool) {
	var p position
	size := o.typ.size
	wholeSteps := size > 0 && o.stride%size == 0
	tail := r.openTail(o.typ)
	switch {
	case tail != nil && o.offset >= tail.offset && (tail.size == 0 || o.stride != size):
	case wholeSteps && (o.inArray || o.stride == size):
		o.offset, o.stride, p.indexed = (o.offset%size+size)%size, 0, true
		if o.offset+o.size > size {
			return p, true // a vector over several elements
		}
	case o.offset < 0 || o.offset+o.size > size:
		return p, false
	case wholeSteps:
		o.stride, p.indexed = 0, o.stride != 0
	}
	return p, r.descend(o, &p)
}

// openTail returns the last member if it is an array that may run past the end of the struct.
func (r *typeReader) openTail(t *dataType) *member {
	members := r.recordOf(t).members
	if len(members) == 0 || t.language != fields.C && t.language != fields.CPP {
		return nil
	}
	if last := &members[len(members)-1]; last.typ.kind == arrayType && last.typ.count <= 1 {
		return last
	}
	return nil
}

// descend follows an operand down through members and arrays.
func (r *typeReader) descend(o operand, p *position) bool {
	var start int64 // of o.typ in the outermost type
	certain := 0    // steps to the innermost array, which hold whatever the index is
	finish := func(fits bool) bool {
		p.offset, p.settled = start+o.offset, fits && o.stride == 0
		if !p.settled {
			p.path = p.path[:certain]
		}
		return p.settled || fits && certain > 0
	}
	for depth := range maxNesting {
		switch t := o.typ; t.kind {
		case arrayType:
			// A step as long as the array is no index. Compilers choose between two arrays by their distance.
			if t.count > 1 && max(o.stepBits, bitLength(o.stride)) >= bitLength(t.size) {
				return finish(false)
			}
			if o.stepBits >= bitLength(t.element.size) {
				o.stepBits = 0 // it is this array's index
			}
			certain = len(p.path)
			o.typ, o.offset = r.unwrap(t.element, true), o.offset%t.element.size
			if o.stride%t.element.size == 0 {
				o.stride = 0
			}
			if o.typ.kind != recordType && o.typ.kind != arrayType || o.offset+o.size > t.element.size {
				return finish(true)
			}
		case recordType:
			if depth > 0 && r.isClosed(t) || r.recordOf(t).variants {
				return finish(true)
			}
			m, fits := r.memberAt(o)
			if m == nil {
				return finish(fits)
			}
			start += m.offset
			p.path = append(p.path, step{m, start})
			o.typ, o.offset = r.unwrap(m.typ, true), o.offset-m.offset
			if m.bits > 0 {
				return finish(true)
			}
		default:
			return finish(o.fitsScalar())
		}
	}
	r.note(errEndlessType)
	return false
}

// fitsScalar reports whether a compiler would touch a number or pointer so. It
// may read the low part of an integer, and test or change one byte of it.
func (o operand) fitsScalar() bool {
	switch {
	case o.offset+o.size > o.typ.size:
		return false
	case o.size == o.typ.size || o.typ.size > wordSize:
		return true
	case o.typ.language == fields.Go && o.size == 1 && o.offset == 0 && !o.overwrites:
		return true // a check for nil
	}
	return o.typ.kind == integerType && !o.overwrites && (o.offset == 0 || o.size == 1)
}

// memberAt returns the one member of a record that holds an operand. Where
// there is none, fits says whether the operand is still a likely use of the
// record: of several members at once, of bit fields, or of a union.
func (r *typeReader) memberAt(o operand) (only *member, fits bool) {
	members, tail := r.recordOf(o.typ).members, r.openTail(o.typ)
	var touched, holding, cut int
	for i := range members {
		m := &members[i]
		end := m.end()
		if m == tail {
			end = fields.MaxSize
		}
		if o.offset >= end || o.offset+o.size <= m.offset {
			continue
		}
		touched++
		switch {
		case m.bits > 0 || m.offset <= o.offset && o.offset+o.size <= end:
			only = m
			holding++
		case (m.offset < o.offset || end > o.offset+o.size) && m.typ.kind != recordType && m.typ.kind != arrayType:
			cut++
		}
	}
	if touched != 1 || holding != 1 {
		return nil, touched > 0 && (cut == 0 || holding > 0)
	}
	if o.stride != 0 && nextArrayIsNearer(members, only, o.offset) {
		return nil, false
	}
	return only, true
}

// nextArrayIsNearer reports whether an indexed operand may well belong to a
// later array: b[i-1] has the displacement of the last element before b.
func nextArrayIsNearer(members []member, holder *member, offset int64) bool {
	if holder.typ.kind != arrayType || offset-holder.offset < holder.typ.element.size {
		return false
	}
	for i := range members {
		m := &members[i]
		if m.offset > offset && m.offset-offset <= offset-holder.offset && (m.typ.kind == arrayType || m.typ.kind == recordType) {
			return true
		}
	}
	return false
}

// maxAlternatives bounds the members of unions that one question looks into.
const maxAlternatives = 1024

// A pointee is what some bytes of a type point at.
type pointee struct {
	typ     *dataType // nil where the bytes are padding, and void where they are no pointer
	inArray bool
}

// pointeeAt returns what the word at an offset of a type points at. All the
// members of a union that lie there must agree.
func (r *typeReader) pointeeAt(t *dataType, offset int64) pointee {
	budget := maxAlternatives
	var visit func(t *dataType, offset int64) pointee
	visit = func(t *dataType, offset int64) (found pointee) {
		budget--
		switch {
		case budget < 0:
			return pointee{typ: void}
		case t.kind == pointerType && offset == 0:
			return pointee{typ: r.targetOf(t)}
		case t.kind == arrayType:
			return visit(t.element, offset%t.element.size)
		case t.kind != recordType:
			return pointee{typ: void}
		}
		rec, tail := r.recordOf(t), r.openTail(t)
		for i := range rec.members {
			m := &rec.members[i]
			if offset < m.offset || offset >= m.end() && m != tail {
				continue
			}
			other := visit(m.typ, offset-m.offset)
			switch {
			case found.typ == nil:
				found = other
			case other.typ != nil && !sameType(found.typ, other.typ):
				return pointee{typ: void}
			}
		}
		if found.typ != nil && found.typ != void && rec.library {
			if rec.element != nil {
				found.typ = rec.element
			}
			node := cmp.Or(rec.node, t)
			if found.typ.kind == recordType && r.contains(node, 0, found.typ) {
				found.typ = node
			}
			found.inArray = found.inArray || rec.element != nil || isSlice(t) || strings.HasPrefix(t.fullName(), "std::vector<")
		}
		return found
	}
	return visit(t, offset)
}

// contains reports whether an object of type inner lies at an offset of outer, as a member or base class.
func (r *typeReader) contains(outer *dataType, offset int64, inner *dataType) bool {
	budget := maxAlternatives
	var visit func(t *dataType, offset int64) bool
	visit = func(t *dataType, offset int64) bool {
		budget--
		switch {
		case budget < 0 || offset < 0:
			return false
		case t.kind == arrayType:
			return visit(t.element, offset%t.element.size)
		case t.size < inner.size && r.openTail(t) == nil:
			return false
		case offset == 0 && sameType(t, inner):
			return true
		}
		rec := r.recordOf(t)
		// A pointer to one member of a union says more than the union does.
		if t.entry.Tag() == dw.TagUnionType && !rec.library || rec.variants {
			return false
		}
		for i := range rec.parts {
			m := &rec.parts[i]
			if m.offset <= offset && (offset < m.end() || m.typ.kind == arrayType && m.typ.count <= 1) && visit(m.typ, offset-m.offset) {
				return true
			}
		}
		return false
	}
	return visit(outer, offset)
}
