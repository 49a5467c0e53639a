package datatype

import (
	dw "debug/dwarf"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A Reference is an instruction and the address in a global that it was seen to
// touch. Both are the file's own; Code is 0 for an instruction of another file.
type Reference struct{ Code, Data uint64 }

// A Place is a global and the way from it to an address: ".hits", "[3].hits",
// "" for all of it, or "+8" where its type is not known.
type Place struct{ Variable, Member string }

// Places names the data of each reference. It goes by the address, so it works
// through any pointer. One that is in no variable gets the zero Place.
func Places(file *symfile.File, references []Reference) []Place {
	places := make([]Place, len(references))
	// Uses reports damage to the same units.
	_ = file.ReadDebugInfo(func(d symfile.DebugInfo) error {
		us := newUnits(d.DWARF)
		f := newFlow(us, newImage(d))
		for i, reference := range references {
			f.unit, _ = us.at(reference.Code)
			us.noteHit(f.unit)
			places[i] = f.placeAt(reference.Data)
		}
		return nil
	})
	return places
}

func (f *flow) placeAt(addr uint64) Place {
	match := f.image.symbols().Find(addr)
	start, _, ok := match.Bounds()
	if !ok {
		return Place{}
	}
	g, offset := f.readGlobal(match.Name(""), start), int64(addr-start)
	if g.origin == nil {
		return Place{}
	}
	place := Place{Variable: g.origin.name}
	if found, hasDWARF := f.units.globalAt(start, match.Name(""), f.unit); hasDWARF {
		place.Member = f.wayTo(f.typeOf(declared(found.entry, dw.AttrType)), found.offset+offset)
	} else if offset != 0 {
		place.Member = fmt.Sprintf("+%d", offset)
	}
	return place
}

// wayTo spells the members and elements that lead to an offset in a type, as far as is certain.
func (r *typeReader) wayTo(t *dataType, offset int64) string {
	var path strings.Builder
	for range maxNesting {
		t = r.unwrap(t, true)
		switch {
		case t.kind == arrayType:
			element := r.typeOf(t.entry)
			if element.size <= 0 {
				return path.String()
			}
			path.WriteString(subscripts(t.entry, offset/element.size))
			t, offset = element, offset%element.size
		case t.kind == recordType && !r.isClosed(t):
			m := onlyMemberAt(r.recordOf(t).members, offset)
			if m == nil {
				return path.String()
			}
			path.WriteString("." + m.name)
			t, offset = m.typ, offset-m.offset
		default:
			return path.String()
		}
	}
	return path.String()
}

// subscripts spells the n-th element of an array that may have several dimensions.
func subscripts(array dwarf.Entry, n int64) (spelled string) {
	var counts []int64
	_ = array.Walk(func(dimension dwarf.Entry, _ int) bool { // readArray has reported any damage
		counts = append(counts, countOf(dimension))
		return false
	})
	for i := len(counts) - 1; i > 0 && counts[i] > 0; i-- {
		spelled = fmt.Sprintf("[%d]", n%counts[i]) + spelled
		n /= counts[i]
	}
	return fmt.Sprintf("[%d]", n) + spelled
}

// onlyMemberAt returns nil for a hole, and where members overlap as in a union.
func onlyMemberAt(members []member, offset int64) (found *member) {
	for i := range members {
		if m := &members[i]; m.offset <= offset && offset < m.end() {
			if found != nil {
				return nil
			}
			found = m
		}
	}
	return found
}
