package datatype

import (
	"cmp"
	dw "debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
)

// maxMembers bounds the members of one type, inherited ones included.
const maxMembers = 1 << 13

var errTooManyMembers = errors.New("a type has more than 8,192 members")

// A record is the inside of a struct, class, union or Rust enum.
type record struct {
	// parts are the members and base classes as DWARF gives them.
	parts []member
	// members are those that a programmer sees: the members of base classes and
	// of unnamed structs and unions stand in their place. They may overlap.
	members []member
	// variants is set for a Rust enum, whose members are its variants.
	variants bool
	// library is set for a type of the standard library.
	library bool
	// element is what a Rust Vec holds. Its pointer has the type u8.
	element *dataType
	// node is the type of the nodes of a libstdc++ list, tree or hash table, whose links have that of their base class.
	node    *dataType
	reading bool
}

type member struct {
	name         string
	offset, size int64
	bits         int64 // the width of a bit field
	typ          *dataType
	entry        dwarf.Entry
}

func (m *member) end() int64 { return m.offset + m.size }

var noRecord = &record{}

// recordOf reads the members of a type. One that is no record has none.
func (r *typeReader) recordOf(t *dataType) *record {
	switch {
	case t.kind != recordType:
		return noRecord
	case t.record != nil && t.record.reading:
		r.note(errEndlessType)
		return noRecord
	case t.record != nil:
		return t.record
	case !r.enter():
		return noRecord
	}
	defer r.leave()
	rec := &record{reading: true, library: isLibrary(t)}
	t.record = rec
	err := r.readParts(t, rec)
	if err == nil {
		err = r.flatten(rec)
	}
	if err != nil {
		r.note(err)
		*rec = record{}
	}
	rec.reading = false
	return rec
}

func (r *typeReader) readParts(t *dataType, rec *record) error {
	var firstArgument, nodeName dwarf.Entry
	err := t.entry.Walk(func(e dwarf.Entry, depth int) bool {
		switch e.Tag() {
		case dw.TagVariantPart, dw.TagVariant:
			rec.variants = true
			return true
		case dw.TagTemplateTypeParameter:
			if firstArgument.Tag() == 0 {
				firstArgument = e
			}
		case dw.TagTypedef:
			name := string(e.Text(dw.AttrName))
			if rec.library && (name == "_Link_type" || name == "_Node" || name == "__node_type") {
				nodeName = e
			}
		case dw.TagMember, dw.TagInheritance:
			isDiscriminant := depth == 1 // it may share its bytes with a pointer, as in Option<&T>
			if m, ok := r.readMember(e, t); ok && !isDiscriminant {
				rec.parts = append(rec.parts, m)
			}
		}
		return false
	})
	if nodeName.Tag() != 0 {
		rec.node = r.read(nodeName)
		if rec.node.kind == pointerType {
			rec.node = r.targetOf(rec.node)
		}
	}
	if !rec.library || firstArgument.Tag() == 0 {
		return err
	}
	template, _, _ := strings.Cut(t.ownName(), "<")
	switch template {
	case "Vec", "RawVec", "VecDeque":
		rec.element = r.typeOf(firstArgument)
	case "__aligned_membuf", "__aligned_buffer": // the bytes in which libstdc++'s nodes keep their values
		held := r.typeOf(firstArgument)
		if held.size > 0 {
			rec.parts = []member{{name: "_M_storage", size: held.size, typ: held, entry: firstArgument}}
		}
	}
	return err
}

// readMember refuses a member that takes no bytes at a fixed place: a static or empty one, or a virtual base.
func (r *typeReader) readMember(e dwarf.Entry, owner *dataType) (member, bool) {
	offset, fixed := memberOffset(e)
	if !fixed || e.Flag(dw.AttrDeclaration) {
		return member{}, false
	}
	m := member{name: memberName(e, owner.language), offset: offset, typ: r.typeOf(e), entry: e}
	m.size = m.typ.size
	m.bits, _ = e.Int(dw.AttrBitSize)
	if m.bits > 0 {
		first, _ := e.Int(dw.AttrDataBitOffset)
		if fromTop, isOldForm := e.Int(dw.AttrBitOffset); isOldForm {
			first = 8*m.size - fromTop - m.bits
		}
		first += 8 * offset
		m.offset, m.size = first/8, (first%8+m.bits+7)/8
	}
	isFlexible := m.typ.kind == arrayType && (owner.language == fields.C || owner.language == fields.CPP)
	switch {
	case m.offset < 0 || m.offset > owner.size || m.size < 0 || m.size > owner.size:
		return m, false
	case m.size == 0:
		return m, isFlexible
	case m.size == 1 && m.typ.kind == recordType && owner.language == fields.CPP:
		return m, len(r.recordOf(m.typ).members) > 0
	}
	return m, true
}

func memberOffset(e dwarf.Entry) (offset int64, fixed bool) {
	offset, isConstant := e.Int(dw.AttrDataMemberLoc)
	if isConstant || !e.Has(dw.AttrDataMemberLoc) {
		return offset, true
	}
	x := e.Expression(dw.AttrDataMemberLoc)
	fixed = x.Uint(1) == opPlusUconst
	offset = int64(x.ULEB())
	return offset, fixed && !x.More()
}

func memberName(e dwarf.Entry, language fields.Language) string {
	name := string(e.Text(dw.AttrName))
	switch {
	case language == fields.CPP && strings.HasPrefix(name, "_vptr"): // gcc and clang add the class in different ways
		return "_vptr"
	case language == fields.Rust && strings.HasPrefix(name, "__") && strings.Trim(name[2:], "0123456789") == "":
		return name[2:] // a tuple's
	}
	return name
}

// flatten makes the members from the parts.
func (r *typeReader) flatten(rec *record) error {
	if !slices.ContainsFunc(rec.parts, func(m member) bool { return m.name == "" }) {
		rec.members = rec.parts
	} else {
		r.inherit(rec)
	}
	if len(rec.members) > maxMembers {
		return errTooManyMembers
	}
	// std::vector has one member, _M_impl, and that has the ones that matter.
	only := rec.onlyMember()
	if only != nil && rec.library && only.typ.language != fields.Go {
		inner := r.recordOf(only.typ)
		if inner.library && !inner.variants {
			rec.members, rec.element, rec.node = inner.members, cmp.Or(rec.element, inner.element), cmp.Or(rec.node, inner.node)
		}
	}
	return nil
}

func (r *typeReader) inherit(rec *record) {
	taken := map[string]bool{}
	for _, part := range rec.parts {
		if part.name != "" {
			taken[part.name] = true
			rec.members = append(rec.members, part)
		}
	}
	for _, part := range rec.parts {
		if part.name != "" || len(rec.members) > maxMembers {
			continue
		}
		for _, m := range r.recordOf(part.typ).members {
			if taken[m.name] {
				m.name = part.typ.ownName() + "::" + m.name
			}
			taken[m.name] = true
			m.offset += part.offset
			rec.members = append(rec.members, m)
		}
	}
}

// onlyMember returns the member of a record that is nothing but that member, or nil.
func (rec *record) onlyMember() *member {
	if len(rec.members) != 1 || rec.members[0].offset != 0 || rec.members[0].bits != 0 || rec.variants {
		return nil
	}
	return &rec.members[0]
}

// unwrap returns what a type only wraps: the long in a std::atomic<long>, the
// array in a std::array. The program's own wrappers count only if own is set,
// and then only those of a single number or pointer.
func (r *typeReader) unwrap(t *dataType, own bool) *dataType {
	inner := t
	for range maxNesting {
		rec := r.recordOf(inner)
		only := rec.onlyMember()
		if only == nil || !rec.library && !own || rec.node != nil || r.isLink(inner, only) {
			break
		}
		if rec.library && inner == t && t.language != fields.Go {
			t = only.typ
		}
		inner = only.typ
	}
	if inner.kind == recordType || inner.kind == arrayType {
		return t
	}
	return inner
}

// isLink reports whether a record's member points at another of its kind, as in the node of a list.
func (r *typeReader) isLink(t *dataType, m *member) bool {
	return m.typ.kind == pointerType && r.targetOf(m.typ) == t
}

// attrGoKind is the attribute by which Go tells its built-in types.
const attrGoKind dw.Attr = 0x2900

// Its values.
const (
	goKindSlice  = 23
	goKindString = 24
)

// isSlice reports whether a record is a view of an array: Go's slice or string, or Rust's &[T].
func isSlice(t *dataType) bool {
	switch t.language {
	case fields.Go:
		kind, _ := t.entry.Int(attrGoKind)
		return kind == goKindSlice || kind == goKindString
	case fields.Rust:
		return hasAnyPrefix(t.ownName(), "&[", "&mut [", "*const [", "*mut [", "alloc::boxed::Box<[")
	}
	return false
}

func isLibrary(t *dataType) bool {
	switch t.language {
	case fields.Go:
		return isSlice(t) || hasAnyPrefix(t.fullName(), "sync.", "sync/atomic.", "internal/runtime/atomic.", "runtime.iface", "runtime.eface")
	case fields.CPP:
		return hasAnyPrefix(t.fullName(), "std::", "__gnu_cxx::")
	case fields.Rust:
		return hasAnyPrefix(t.fullName(), "core::", "alloc::", "std::", "hashbrown::", "&", "*")
	}
	return false
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// isClosed reports whether a field's name ends at a member of this type. Nobody
// can reorder the inside of a vector, a slice or a mutex, and which variant an
// enum holds is not known.
func (r *typeReader) isClosed(t *dataType) bool {
	rec := r.recordOf(t)
	if !rec.library || rec.variants {
		return rec.variants
	}
	for i := range rec.members {
		m := &rec.members[i]
		held := r.unwrap(m.typ, false)
		if held.kind == arrayType {
			held = held.element
		}
		if m.name == "first" || held.kind == recordType && !r.recordOf(held).library && t.language == fields.Rust {
			return false // a std::pair, or the program's own struct in a Mutex or RefCell
		}
	}
	return true
}
