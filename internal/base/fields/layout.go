package fields

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// commentPrefix starts the comment that holds one layout. pprof hides comments
// that start with '#', and a merge keeps one of each.
const commentPrefix = "#hwprof-type "

// MaxSize bounds the offsets and sizes in a layout, so that sums of them cannot overflow.
const MaxSize = 1 << 48

// A Language is the one that a type was written in.
type Language string

// The languages. Any other is empty.
const (
	C    Language = "C"
	CPP  Language = "C++"
	Go   Language = "Go"
	Rust Language = "Rust"
)

// A Layout says where the members of one struct lie.
type Layout struct {
	// ID tells apart types of one name: those of two builds, or of two source files.
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Language Language `json:"language,omitempty"`
	Size     int64    `json:"size"`
	Align    int64    `json:"align"`
	// Array is set if some sampled instruction is known to index or walk an array of the type.
	Array bool `json:"array,omitempty"`
	// Fields is in the order of offsets, with each member before those nested in
	// it. It has all of the type's own members, those of its base classes among
	// them, and every nested one that a sample names. A small type has all.
	Fields []Field `json:"fields"`
}

// A Field is a member of a type, or a member of one of its members.
type Field struct {
	Path   string `json:"path"` // "price.tax"
	Type   string `json:"type,omitempty"`
	Offset int64  `json:"offset"`          // from the start of the Layout; inside an array, in its first element
	Size   int64  `json:"size"`            // for a bit field, the bytes that hold its bits
	Depth  int    `json:"depth,omitempty"` // 0 for the type's own members
	Bits   int64  `json:"bits,omitempty"`  // the width of a bit field
	Count  int64  `json:"count,omitempty"` // the elements of an array
}

var libraryPrefixes = map[Language][]string{
	C:    {"pthread_", "__pthread_", "_IO_"},
	CPP:  {"pthread_", "__pthread_", "std::", "__gnu_cxx::"},
	Rust: {"std::", "core::", "alloc::", "hashbrown::"},
}

// IsLibrary reports whether the type is the language's own, which its users cannot change.
func (l *Layout) IsLibrary() bool {
	if l.Language == Go {
		pkg, _, _ := strings.Cut(l.Name, ".")
		return IsStandardGoPackage(pkg) && !strings.HasPrefix(l.Name, "go.shape.") // a generic's argument, which may be the user's
	}
	return slices.ContainsFunc(libraryPrefixes[l.Language], func(prefix string) bool { return strings.HasPrefix(l.Name, prefix) })
}

// Sum returns the ID for a layout. It depends on the type's own members alone,
// so it is the same whichever nested ones are listed.
func (l *Layout) Sum() string {
	own := Layout{Name: l.Name, Language: l.Language, Size: l.Size}
	for _, f := range l.Fields {
		if f.Depth == 0 {
			own.Fields = append(own.Fields, f)
		}
	}
	sum := sha256.Sum256([]byte(own.comment()))
	return hex.EncodeToString(sum[:4])
}

func (l *Layout) comment() string {
	encoded, _ := json.Marshal(l) // strings and numbers cannot fail
	return commentPrefix + string(encoded)
}

func (l *Layout) valid() bool {
	inRange := func(n int64) bool { return 0 <= n && n <= MaxSize }
	return inRange(l.Size) && inRange(l.Align) && !slices.ContainsFunc(l.Fields, func(f Field) bool {
		return !inRange(f.Offset) || !inRange(f.Size) || !inRange(f.Count) || f.Depth < 0 || f.Depth > len(f.Path)
	})
}

// Layouts holds the layouts of a profile. The zero value is empty. It is not
// safe for concurrent use.
type Layouts struct {
	byID  map[string]*Layout
	found map[fieldLabels]foundField
}

type fieldLabels struct{ layout, field string }

type foundField struct {
	layout *Layout
	field  Field
}

// Read returns the layouts in the profiles, which may be none. It passes over a damaged one.
func Read(profiles ...*pprof.Profile) *Layouts {
	l := &Layouts{}
	for _, p := range profiles {
		for _, comment := range p.Comments {
			encoded, ok := strings.CutPrefix(comment, commentPrefix)
			var layout Layout
			if ok && json.Unmarshal([]byte(encoded), &layout) == nil && layout.valid() {
				l.Add(&layout)
			}
		}
	}
	return l
}

// Add copies a layout in. Of one that is already there, it takes what is new.
func (l *Layouts) Add(layout *Layout) {
	if l.byID == nil {
		l.byID = map[string]*Layout{}
	}
	clear(l.found)
	known := l.byID[layout.ID]
	if known == nil {
		own := *layout
		own.Fields = slices.Clone(layout.Fields)
		l.byID[layout.ID] = &own
		return
	}
	known.Array = known.Array || layout.Array
	listed := map[string]bool{}
	for _, f := range known.Fields {
		listed[f.Path] = true
	}
	for _, f := range layout.Fields {
		if !listed[f.Path] {
			known.Fields = append(known.Fields, f)
		}
	}
	if len(known.Fields) > len(listed) {
		SortFields(known.Fields)
	}
}

// SortFields puts fields in the order of Layout.Fields.
func SortFields(list []Field) {
	slices.SortStableFunc(list, func(a, b Field) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Depth, b.Depth))
	})
}

// All returns the layouts in the order of their names.
func (l *Layouts) All() []*Layout {
	return slices.SortedFunc(maps.Values(l.byID), func(a, b *Layout) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// Store makes these the layouts of p, in place of any that it had.
func (l *Layouts) Store(p *pprof.Profile) {
	p.Comments = slices.DeleteFunc(slices.Clone(p.Comments), func(c string) bool { return strings.HasPrefix(c, commentPrefix) })
	for _, layout := range l.All() {
		p.Comments = append(p.Comments, layout.comment())
	}
}

func (l *Layouts) find(id, name string) foundField {
	key := fieldLabels{id, name}
	if found, ok := l.found[key]; ok {
		return found
	}
	found := foundField{layout: &Layout{Name: name}}
	if layout := l.byID[id]; layout != nil {
		path, isMember := strings.CutPrefix(name, layout.Name+".")
		i := slices.IndexFunc(layout.Fields, func(f Field) bool { return f.Path == path })
		switch {
		case name == layout.Name:
			found = foundField{layout, Field{Size: layout.Size}}
		case isMember && i >= 0:
			found = foundField{layout, layout.Fields[i]}
		}
	}
	if l.found == nil {
		l.found = map[fieldLabels]foundField{}
	}
	l.found[key] = found
	return found
}
