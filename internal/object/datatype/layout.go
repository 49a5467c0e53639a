package datatype

import (
	dw "debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
)

const (
	// maxNestedFields is how many fields a layout may have with all its nested
	// members. A larger one lists only those nested members that samples name.
	maxNestedFields = 48
	maxTypeName     = 96
)

// fieldAt returns the stored layout of a record and the field at the end of a path in it.
func (r *typeReader) fieldAt(t *dataType, path []step) (*fields.Layout, fields.Field) {
	if t.layout == nil {
		t.layout = r.newLayout(t)
	}
	layout, field := t.layout, fields.Field{Size: t.size}
	for depth := range path {
		name := pathName(path[:depth+1])
		i := slices.IndexFunc(layout.Fields, func(f fields.Field) bool { return f.Path == name })
		if i >= 0 {
			field = layout.Fields[i]
			continue
		}
		field = r.newField(path[:depth+1], t.language)
		layout.Fields = append(layout.Fields, field)
		fields.SortFields(layout.Fields)
	}
	return layout, field
}

func (r *typeReader) newLayout(t *dataType) *fields.Layout {
	layout := &fields.Layout{Name: t.fullName(), Language: t.language, Size: t.size, Align: r.alignOf(t), Fields: []fields.Field{}}
	rec := r.recordOf(t)
	if !rec.variants {
		paths := r.appendPaths(nil, t, nil)
		if len(paths) > maxNestedFields {
			paths = paths[:0]
			for i := range rec.members {
				paths = append(paths, []step{{&rec.members[i], rec.members[i].offset}})
			}
		}
		for _, path := range paths {
			layout.Fields = append(layout.Fields, r.newField(path, t.language))
		}
	}
	fields.SortFields(layout.Fields)
	layout.ID = layout.Sum()
	return layout
}

// appendPaths appends the path to each member of the record at the end of a
// path, and to those nested in them. It gives up after maxNestedFields.
func (r *typeReader) appendPaths(paths [][]step, t *dataType, outer []step) [][]step {
	var start int64
	if len(outer) > 0 {
		start = outer[len(outer)-1].start
	}
	members := r.recordOf(t).members
	for i := 0; i < len(members) && len(paths) <= maxNestedFields; i++ {
		m := &members[i]
		path := append(slices.Clip(outer), step{m, start + m.offset})
		paths = append(paths, path)
		inner := r.unwrap(m.typ, true)
		if inner.kind == arrayType {
			inner = r.unwrap(inner.element, true)
		}
		if inner.kind == recordType && !r.isClosed(inner) {
			paths = r.appendPaths(paths, inner, path)
		}
	}
	return paths
}

func (r *typeReader) newField(path []step, language fields.Language) fields.Field {
	last := path[len(path)-1]
	name := asWritten(spell(last.entry.Follow(dw.AttrType), language, 0), language)
	if len(name) > maxTypeName {
		name = strings.ToValidUTF8(name[:maxTypeName], "") + "…"
	}
	return fields.Field{
		Path: pathName(path), Type: name, Offset: last.start, Size: last.size,
		Depth: len(path) - 1, Bits: last.bits, Count: r.unwrap(last.typ, false).count, // a std::array is one too
	}
}

// spell returns a type's name for people, without its scopes and qualifiers.
func spell(e dwarf.Entry, language fields.Language, depth int) string {
	defined := e.Follow(dw.AttrSignature)
	if defined.Tag() != 0 {
		e = defined
	}
	ownName := e.Text(dw.AttrName)
	if len(ownName) > 0 || depth == maxNesting {
		return string(ownName)
	}
	inner := func() string { return spell(e.Follow(dw.AttrType), language, depth+1) }
	switch e.Tag() {
	case 0:
		return "void"
	case dw.TagPointerType:
		return inner() + "*"
	case dw.TagReferenceType, dw.TagRvalueReferenceType:
		return inner() + "&"
	case dw.TagArrayType:
		name := inner()
		_ = e.Walk(func(dimension dwarf.Entry, _ int) bool { // readArray has reported any damage
			count := countOf(dimension)
			switch {
			case len(name) > maxTypeName:
			case language == fields.Rust:
				name = fmt.Sprintf("[%s; %d]", name, count)
			case count == 0:
				name += "[]"
			default:
				name += fmt.Sprintf("[%d]", count)
			}
			return false
		})
		return name
	case dw.TagStructType, dw.TagClassType:
		return "struct"
	case dw.TagUnionType:
		return "union"
	case dw.TagEnumerationType:
		return "enum"
	case dw.TagSubroutineType:
		return "function"
	}
	return inner()
}

// alignOf returns the alignment that DWARF states, or else that of the ABI.
func (r *typeReader) alignOf(t *dataType) int64 {
	if t == void {
		return 1
	}
	if t.align == 0 {
		t.align = 1 // ends a cycle
		t.align = r.findAlign(t)
	}
	return t.align
}

func (r *typeReader) findAlign(t *dataType) int64 {
	if align, ok := statedAlign(t.entry); ok {
		return align
	}
	if !r.enter() {
		return 1
	}
	defer r.leave()
	switch t.kind {
	case arrayType:
		return r.alignOf(t.element)
	case recordType:
		align := int64(1)
		for _, m := range r.recordOf(t).parts {
			own, isStated := statedAlign(m.entry)
			if !isStated {
				own = r.alignOf(m.typ)
			}
			if m.bits == 0 && m.offset%own != 0 || t.size%own != 0 {
				return 1 // packed
			}
			align = max(align, own)
		}
		return align
	}
	if t.language == fields.Go {
		return max(min(t.size, wordSize), 1)
	}
	return max(min(t.size&-t.size, 16), 1)
}

func statedAlign(e dwarf.Entry) (align int64, ok bool) {
	align, _ = e.Int(dw.AttrAlignment)
	return align, 0 < align && align <= fields.MaxSize
}
