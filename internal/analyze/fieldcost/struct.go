package fieldcost

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

// A Struct is a layout with the cost of each member.
type Struct struct {
	*fields.Layout
	Cost
	// Spanning is the part of the cost that no one member has, such as that of a copy.
	Spanning Cost
	// Members has the type's own members and the gaps between them, in the order of
	// offsets, and the nested members that have a cost.
	Members []Member
}

// A Gap says what lies where no member does.
type Gap string

// The gaps.
const (
	Hole Gap = "hole"
	// Undescribed is too long for the alignment to explain: a virtual base, or the variants of an enum.
	Undescribed Gap = "not described"
)

// A Member is a field, whose cost includes that of the fields nested in it, or a gap.
type Member struct {
	fields.Field
	Gap Gap
	Cost
}

// End is the offset after the member.
func (m Member) End() int64 { return m.Offset + m.Size }

// IsOwn reports whether it is a field of the type itself.
func (m Member) IsOwn() bool { return m.Gap == "" && m.Depth == 0 }

// Structs returns every layout with its cost, the costliest first.
func Structs(samples []*pprof.Sample, layouts *fields.Layouts, events []tally.Event) []Struct {
	touching := map[*fields.Layout][]*pprof.Sample{}
	for _, s := range samples {
		layout := layouts.Of(s).Layout
		if layout != nil && holdsAny(s, events) {
			touching[layout] = append(touching[layout], s)
		}
	}
	var structs []Struct
	for _, layout := range layouts.All() {
		structs = append(structs, newStruct(layout, touching[layout], layouts, events))
	}
	slices.SortStableFunc(structs, func(a, b Struct) int { return costlierFirst(a.Cost, b.Cost) })
	return structs
}

func newStruct(layout *fields.Layout, samples []*pprof.Sample, layouts *fields.Layouts, events []tally.Event) Struct {
	t := Struct{Layout: layout, Cost: newCost(len(events)), Spanning: newCost(len(events))}
	members, byPath := make([]Member, len(layout.Fields)), map[string]*Member{}
	for i, f := range slices.Backward(layout.Fields) { // of two with one name, a label means the first
		members[i] = Member{Field: f, Cost: newCost(len(events))}
		byPath[f.Path] = &members[i]
	}
	for _, s := range samples {
		a := layouts.Of(s)
		t.add(s, a.Kind, events)
		if a.Field.Path == "" {
			t.Spanning.add(s, a.Kind, events)
		}
		for path := a.Field.Path; path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
			if m := byPath[path]; m != nil {
				m.add(s, a.Kind, events)
			}
		}
	}
	sortMembers(members)
	var end int64
	gapUpTo := func(offset int64) {
		if offset <= end {
			return
		}
		gap := Member{Field: fields.Field{Offset: end, Size: offset - end}, Gap: Hole, Cost: newCost(len(events))}
		if gap.Size >= layout.Align || len(members) == 0 {
			gap.Gap = Undescribed
		}
		t.Members = append(t.Members, gap)
	}
	for _, m := range members {
		if m.Depth == 0 {
			gapUpTo(m.Offset)
			end = max(end, m.End())
		}
		if m.Depth == 0 || len(m.Samples) > 0 {
			t.Members = append(t.Members, m)
		}
	}
	gapUpTo(layout.Size)
	return t
}

// sortMembers puts members in the order of offsets, each nested one below the one that holds it.
// Offsets alone would not do that in a union.
func sortMembers(members []Member) {
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Offset, b.Offset)) })
	// A path alone is no key: Go's blank members all have the same.
	type key struct {
		path   string
		offset int64
	}
	ways, holders := map[key][]int64{}, map[string][]int64{} // a way has the offset and rank of each member that leads to one
	for rank, m := range members {
		var way []int64
		if m.Depth > 0 {
			way = holders[m.Path[:max(strings.LastIndex(m.Path, "."), 0)]]
		}
		way = slices.Concat(way, []int64{m.Offset, int64(rank)})
		ways[key{m.Path, m.Offset}], holders[m.Path] = way, way
	}
	slices.SortStableFunc(members, func(a, b Member) int { return slices.Compare(ways[key{a.Path, a.Offset}], ways[key{b.Path, b.Offset}]) })
}

// parts returns the members by which a struct's cost is judged, in the order of offsets. A member
// whose cost lies in its own members gives way to them: of a pair's large value, few bytes may be hot.
func (t *Struct) parts() (parts []Member) {
	depth := 0 // deeper members lie in one that was taken whole
	for i, m := range t.Members {
		if m.Gap != "" || m.Depth > depth {
			continue
		}
		depth = m.Depth
		if m.givesWayTo(t.Members[i+1:]) {
			depth++
			continue
		}
		parts = append(parts, m)
	}
	slices.SortStableFunc(parts, func(a, b Member) int { return cmp.Compare(a.Offset, b.Offset) })
	return parts
}

// givesWayTo reports whether the members nested in m, which come first in following, hold nearly all of each of its events.
func (m Member) givesWayTo(following []Member) bool {
	const nearlyAll = 0.95
	if m.Count > 0 || m.Size == 0 || len(m.Samples) == 0 { // what is nested in an array stands for every element
		return false
	}
	nested := make([]float64, len(m.All))
	for _, inner := range following {
		if inner.Depth <= m.Depth {
			break
		}
		if inner.Depth == m.Depth+1 {
			for event, part := range inner.All {
				nested[event] += part.Value
			}
		}
	}
	return slices.EqualFunc(nested, m.All, func(sum float64, whole stats.Estimate) bool { return sum >= nearlyAll*whole.Value })
}

// Find returns the structs that a user means by a name: several where builds
// differ, or where scopes or type arguments were left out.
func Find(structs []Struct, typed string) ([]Struct, error) {
	name := strings.TrimSpace(typed)
	for _, keyword := range []string{"struct ", "class ", "union "} {
		name = strings.TrimPrefix(name, keyword)
	}
	for _, matches := range []func(have string) bool{
		func(have string) bool { return have == name },
		func(have string) bool { return withoutSpaces(have) == withoutSpaces(name) },
		func(have string) bool { return endsInName(have, name) || endsInName(withoutArguments(have), name) },
	} {
		found := slices.DeleteFunc(slices.Clone(structs), func(t Struct) bool { return !matches(t.Name) })
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, fmt.Errorf("no sample names a type %q%s; hwprof report --by type lists those that samples name", typed, suggestion(structs, name))
}

func withoutSpaces(name string) string { return strings.ReplaceAll(name, " ", "") }

func withoutArguments(name string) string {
	i := strings.IndexAny(name, "<[")
	if i > 0 {
		return name[:i]
	}
	return name
}

func endsInName(have, name string) bool {
	scope, ok := strings.CutSuffix(have, name)
	return ok && (scope == "" || strings.ContainsAny(scope[len(scope)-1:], ":./"))
}

// suggestion looks among the names as they are, without their scopes, and with their fields.
func suggestion(structs []Struct, name string) string {
	var spellings []string
	meaning := map[string]string{}
	for _, t := range structs {
		bare := withoutArguments(t.Name)
		for _, spelling := range []string{t.Name, bare[strings.LastIndexAny(bare, ":.")+1:]} {
			spellings, meaning[spelling] = append(spellings, spelling), cmp.Or(meaning[spelling], t.Name)
		}
		if strings.HasPrefix(name, t.Name+".") {
			spellings, meaning[name] = append(spellings, name), t.Name
		}
	}
	nearest := text.Nearest(name, spellings)
	if len(nearest) == 0 {
		return ""
	}
	return fmt.Sprintf(" (did you mean %s?)", meaning[nearest[0]])
}
