package datatype

import (
	dw "debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
)

// maxNesting bounds every descent through types, so that a cycle ends.
// libstdc++ reaches about 12.
const maxNesting = 64

var errEndlessType = errors.New("its DWARF is damaged (a type contains itself or nests more than 64 deep)")

type typeKind uint8

const (
	voidType typeKind = iota // also a function, and whatever is not defined
	integerType
	floatType
	pointerType
	arrayType
	recordType // a struct, class, union or Rust enum
)

// A dataType is a type without its typedefs and qualifiers.
type dataType struct {
	kind     typeKind
	language fields.Language
	size     int64
	entry    dwarf.Entry
	// alias is the typedef or variable that a struct without a name goes by.
	alias string

	// An array of any rank has count elements, which are no arrays. count is 0 where it is not known.
	element *dataType
	count   int64

	// The rest is read when it is first needed.
	target *dataType // of a pointer
	name   string
	align  int64
	record *record
	layout *fields.Layout
}

var void = &dataType{}

// A typeReader reads the types that it is asked for, and no others.
type typeReader struct {
	units            *units
	unit             *unit // that of the function in hand
	types            map[dwarf.Entry]*dataType
	aliases          map[aliasKey]*dataType
	origins          map[origin]*origin
	loads            map[value]value
	libraryFunctions map[dwarf.Entry]bool
	nesting          int
	damage           error // the first
}

func newTypeReader(us *units) *typeReader {
	return &typeReader{
		units: us, unit: noUnit, types: map[dwarf.Entry]*dataType{}, aliases: map[aliasKey]*dataType{},
		origins: map[origin]*origin{}, loads: map[value]value{}, libraryFunctions: map[dwarf.Entry]bool{},
	}
}

type aliasKey struct {
	*dataType
	name string
}

func (r *typeReader) note(err error) {
	if r.damage == nil {
		r.damage = err
	}
}

// enter counts one more level of recursion, unless that is one too many.
func (r *typeReader) enter() bool {
	if r.nesting == maxNesting {
		r.note(errEndlessType)
		return false
	}
	r.nesting++
	return true
}

func (r *typeReader) leave() { r.nesting-- }

// typeOf returns the type of a variable, member, function or other type.
func (r *typeReader) typeOf(e dwarf.Entry) *dataType {
	target := e.Follow(dw.AttrType)
	if target.Tag() == 0 && e.Has(dw.AttrType) && r.units.data.Incomplete() == nil {
		r.note(errors.New("its DWARF is damaged (a reference to a type leads nowhere)"))
	}
	return r.read(target)
}

func (r *typeReader) read(e dwarf.Entry) *dataType {
	if t := r.types[e]; t != nil {
		return t
	}
	if e.Tag() == 0 || !r.enter() {
		return void
	}
	defer r.leave()
	t := r.readNew(e)
	r.types[e] = t
	return t
}

func (r *typeReader) readNew(e dwarf.Entry) *dataType {
	switch e.Tag() {
	case dw.TagConstType, dw.TagVolatileType, dw.TagRestrictType, dw.TagAtomicType:
		return r.typeOf(e)
	case dw.TagTypedef:
		t := r.typeOf(e)
		if t.isAnonymous() && t.language != fields.Go {
			return r.withAlias(t, qualifiedName(e, t.language))
		}
		return t
	}
	defined := e.Follow(dw.AttrSignature)
	if defined.Tag() != 0 {
		return r.read(defined)
	}
	size, _ := e.Int(dw.AttrByteSize)
	if size < 0 || size > fields.MaxSize {
		return void
	}
	t := &dataType{language: r.unit.language, size: size, entry: e}
	switch e.Tag() {
	case dw.TagBaseType, dw.TagEnumerationType:
		const encodingFloat = 4
		t.kind = integerType
		encoding, _ := e.Int(dw.AttrEncoding)
		if encoding == encodingFloat {
			t.kind = floatType
		}
	case dw.TagPointerType, dw.TagReferenceType, dw.TagRvalueReferenceType:
		t.kind, t.size = pointerType, wordSize
	case dw.TagPtrToMemberType:
		t.kind, t.size = integerType, wordSize
		if e.Follow(dw.AttrType).Tag() == dw.TagSubroutineType {
			t.size *= 2
		}
	case dw.TagSubroutineType: // in Go, a func value
		if size == 0 {
			return void
		}
		t.kind = integerType
	case dw.TagArrayType:
		return r.readArray(t)
	case dw.TagStructType, dw.TagClassType, dw.TagUnionType:
		if e.Flag(dw.AttrDeclaration) {
			return r.define(e)
		}
		t.kind = recordType
	default:
		return void
	}
	return t
}

func (r *typeReader) readArray(t *dataType) *dataType {
	t.kind, t.element, t.count = arrayType, r.typeOf(t.entry), 1
	if t.element.kind == arrayType {
		t.element, t.count = t.element.element, t.element.count
	}
	if t.element.size == 0 {
		return void
	}
	r.note(t.entry.Walk(func(dimension dwarf.Entry, _ int) bool {
		count := countOf(dimension)
		if count > 0 && t.count > fields.MaxSize/t.element.size/count {
			count = 0
		}
		t.count *= count
		return false
	}))
	t.size = t.count * t.element.size
	return t
}

// countOf returns the length of one dimension of an array, or 0 if it is no constant.
func countOf(dimension dwarf.Entry) int64 {
	if count, ok := dimension.Int(dw.AttrCount); ok {
		return max(count, 0)
	}
	if last, ok := dimension.Int(dw.AttrUpperBound); ok {
		return max(last+1, 0)
	}
	return 0
}

// define finds the definition of a declared class. Compilers leave it to the
// unit that has the class's vtable or constructor. In C a name says nothing
// about another unit's types, and code that uses a member has the definition.
func (r *typeReader) define(declaration dwarf.Entry) *dataType {
	if r.unit.language != fields.CPP {
		return void
	}
	return r.read(r.units.definitionOf(declaration, r.unit))
}

// targetOf returns what a pointer points at.
func (r *typeReader) targetOf(t *dataType) *dataType {
	if t.target == nil {
		t.target = r.typeOf(t.entry)
	}
	return t.target
}

func (t *dataType) ownName() string { return string(t.entry.Text(dw.AttrName)) }

func (t *dataType) isAnonymous() bool {
	if t.kind != recordType || t.alias != "" {
		return false
	}
	name := t.ownName()
	return name == "" || strings.HasPrefix(name, "struct {")
}

func (r *typeReader) withAlias(t *dataType, name string) *dataType {
	key := aliasKey{t, name}
	if r.aliases[key] == nil {
		r.aliases[key] = &dataType{kind: recordType, language: t.language, size: t.size, entry: t.entry, alias: name}
	}
	return r.aliases[key]
}

// fullName returns the name of a record as its language spells it.
func (t *dataType) fullName() string {
	switch {
	case t.name != "":
	case t.alias != "":
		t.name = t.alias
	case t.ownName() == "":
		t.name = "(anonymous)"
	default:
		t.name = qualifiedName(t.entry, t.language)
	}
	return t.name
}

func qualifiedName(e dwarf.Entry, language fields.Language) string {
	name := string(e.Text(dw.AttrName))
	if language != fields.CPP && language != fields.Rust {
		return name
	}
	scopes := slices.DeleteFunc(scopesOf(e), func(scope string) bool { return scope == anonymousNamespace })
	return asWritten(strings.Join(append(scopes, name), "::"), language)
}

const anonymousNamespace = "(anonymous namespace)"

// scopesOf returns the scopes around the declaration of an entry, which may be defined outside them.
func scopesOf(e dwarf.Entry) []string {
	declaration := e.Follow(dw.AttrSpecification)
	if declaration.Tag() != 0 {
		e = declaration
	}
	return e.Scopes()
}

// sameType reports whether two types are alike for naming. Each unit has its own copy of a type.
func sameType(a, b *dataType) bool {
	switch {
	case a == b:
		return true
	case a.kind != b.kind || a.size != b.size:
		return false
	case a.kind != recordType || a.entry == b.entry:
		return true
	}
	return string(a.entry.Text(dw.AttrName)) == string(b.entry.Text(dw.AttrName)) && !a.isAnonymous() && a.fullName() == b.fullName()
}
