package datatype

import (
	"strings"

	"github.com/hwprof/hwprof/internal/base/schema"
)

func (v value) operand(size int64) operand {
	return operand{typ: v.typ, offset: v.offset, stride: int64(v.stride), size: size, inArray: v.inArray, stepBits: int(v.anchor)}
}

// loadThrough returns the pointer that lies where a pointer points, or unknown.
func (r *typeReader) loadThrough(at value) value {
	if at.kind != pointer || at.typ.kind != recordType && at.typ.kind != pointerType {
		return unknown
	}
	loaded, known := r.loads[at]
	if !known {
		loaded = r.findLoaded(at)
		r.loads[at] = loaded
	}
	return loaded
}

func (r *typeReader) findLoaded(at value) value {
	if at.typ.kind == pointerType {
		if at.offset%wordSize != 0 {
			return unknown
		}
		from := r.contentsOf(at.origin)
		if at.origin == nil || !at.origin.isObject || at.inArray {
			from = r.elementsOf(at.origin)
		}
		return r.pointerTo(r.targetOf(at.typ), from)
	}
	p, fits := r.locate(at.operand(wordSize))
	if !fits || !p.settled {
		return unknown
	}
	target := r.pointeeAt(at.typ, p.offset)
	if target.typ == nil {
		return unknown
	}
	loaded := r.pointerTo(target.typ, r.originOfMember(at, p))
	loaded.inArray = loaded.kind == pointer && (loaded.inArray || target.inArray)
	return loaded
}

// originOfMember names the memory that a pointer in a record points at.
func (r *typeReader) originOfMember(at value, p position) *origin {
	if len(p.path) > 0 && (!r.recordOf(at.typ).library || !r.isClosed(at.typ)) {
		owner, path := r.ownerOf(at.typ, p.path)
		return r.intern(origin{name: schema.ElementOf(owner.fullName() + "." + pathName(path)), rank: fromField})
	}
	// The elements of a vector or slice go by its name.
	switch {
	case at.origin == nil:
		return r.intern(origin{name: schema.ElementOf(at.typ.fullName()), rank: fromContainer})
	case p.indexed:
		return r.elementsOf(at.origin)
	}
	return r.contentsOf(at.origin)
}

// contentsOf names what a pointer variable or a container points at.
func (r *typeReader) contentsOf(o *origin) *origin {
	if o == nil {
		return nil
	}
	return r.intern(origin{name: o.name, rank: o.rank})
}

// elementsOf names what the pointers in an array point at: rows[] for rows[i][j].
func (r *typeReader) elementsOf(o *origin) *origin {
	if o == nil || strings.HasSuffix(o.name, "[][][]") {
		return nil
	}
	return r.intern(origin{name: schema.ElementOf(o.name), rank: min(o.rank, fromField)})
}

// intern makes equal origins one, so that values can be compared.
func (r *typeReader) intern(o origin) *origin {
	kept := r.origins[o]
	if kept == nil {
		kept = new(o)
		r.origins[o] = kept
	}
	return kept
}
