package sharing

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

// A relation is how two pieces of data came to be neighbours, which decides how to part them.
type relation int

const (
	unrelated relation = iota // as far as is known
	members                   // of one struct
	elements                  // of one array
	objects                   // of one type, in an array or side by side on the heap
	globals
)

// A Conflict is the hottest pair of accesses that share a line falsely.
type Conflict struct {
	low, high *Access // by offset
	relation  relation
	holder    string   // the array or the type, for elements and objects
	others    []string // further data in the line that threads contend for
	cost      stats.Estimate
}

// Conflict returns nil unless the line is falsely shared. It goes by the first event.
func (l *Line) Conflict() *Conflict {
	var c Conflict
	hottestFirst := slices.SortedStableFunc(slices.Values(l.Accesses), func(a, b *Access) int { return hotter(&a.Sums, &b.Sums) })
	hottestFirst = slices.DeleteFunc(hottestFirst, func(a *Access) bool { return a.Rival == fields.NoRival })
	// Of the instructions at one offset, not all may have a name.
	at := func(offset int64) *Access {
		first := slices.IndexFunc(hottestFirst, func(a *Access) bool { return a.Offset == offset })
		named := slices.IndexFunc(hottestFirst, func(a *Access) bool { return a.Offset == offset && (a.Variable != "" || a.Data.Layout != nil) })
		if first < 0 {
			return nil
		}
		return hottestFirst[max(first, named)]
	}
	for _, a := range hottestFirst {
		c.cost.Merge(a.Values[0])
		if c.low == nil && a.Rival != a.Offset && at(a.Rival) != nil {
			c.low, c.high = at(min(a.Offset, a.Rival)), at(max(a.Offset, a.Rival))
		}
	}
	if l.Kind != fields.FalseSharing || c.low == nil {
		return nil
	}
	c.relation, c.holder = relate(c.low, c.high)
	for _, a := range hottestFirst {
		name := at(a.Offset).Name()
		if name != "" && name != c.low.Name() && name != c.high.Name() && !slices.Contains(c.others, name) {
			c.others = append(c.others, name)
		}
	}
	return &c
}

func relate(low, high *Access) (_ relation, holder string) {
	switch a, b := low.Data, high.Data; {
	case low.Variable != "" && high.Variable != "":
		return relateGlobals(low, high)
	case a.Layout == nil || b.Layout == nil || a.Layout.Name != b.Layout.Name:
		array, isElement := schema.ArrayOf(a.Data)
		if isElement && a.Data == b.Data {
			return elements, array
		}
		return unrelated, ""
	case high.Offset-low.Offset == b.Field.Offset-a.Field.Offset:
		return members, ""
	case arrayAround(a) != "" && arrayAround(a) == arrayAround(b):
		return elements, a.Layout.Name + "." + arrayAround(a)
	case arrayAround(a) != "" || arrayAround(b) != "":
		return members, "" // an array's offset is that of its first element
	case high.Offset-b.Field.Offset-(low.Offset-a.Field.Offset) >= a.Layout.Size:
		return objects, a.Layout.Name
	case a.Field.Path != b.Field.Path:
		return members, "" // one of them is touched in its middle
	}
	return unrelated, ""
}

// arrayAround returns the outermost member that is an array and holds an access's field, or "".
func arrayAround(a fields.Access) string {
	for _, f := range a.Layout.Fields {
		if f.Count > 0 && strings.HasPrefix(a.Field.Path+".", f.Path+".") {
			return f.Path
		}
	}
	return ""
}

// relateGlobals relates two places in global variables by where their member paths first differ: in an array
// index, as a[0].x and a[1].x do, or in a member's name.
func relateGlobals(low, high *Access) (_ relation, holder string) {
	if low.Variable != high.Variable {
		return globals, ""
	}
	a, b, same := low.Member, high.Member, 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	step := strings.LastIndexAny(a[:same], ".[")
	switch {
	case a == b || step < 0:
		return unrelated, ""
	case a[step] == '[':
		return elements, low.Variable + a[:step]
	}
	return members, ""
}

// padding is two lines, since many CPUs fetch lines in pairs, and some have lines of that size.
const padding = 2 * fields.LineSize

// Advice says how to part the data, in the program's language.
func (c *Conflict) Advice() string {
	advice := c.remedy()
	if len(c.others) > 0 && (c.relation == members && !c.isInsideLibrary() || c.relation == globals) {
		advice += " Do likewise for " + strings.Join(c.others, ", ") + "."
	}
	return text.WithoutImportPaths(advice)
}

func (c *Conflict) remedy() string {
	language := c.language()
	own, library := c.types()
	// C++ and Rust align a type wherever it lies, even behind the count of a shared pointer.
	aligns := language == fields.CPP || language == fields.Rust
	switch {
	case c.isInsideLibrary():
		return library + " is the library's type, and cannot be padded: give each thread its own, or use it less often."
	case c.relation == objects && own != "", c.relation == unrelated && own != "" && library != "" && aligns:
		return padType(language, own)
	case c.relation == members || c.relation == globals:
		return padBoth(language, c.relation)
	case c.relation == elements:
		return padEach(language, "each element of "+c.holder)
	case c.relation == objects:
		return padEach(language, "each "+c.holder)
	}
	return padEach(language, "each")
}

// isInsideLibrary reports whether both are members of a type such as Go's channel. The way into a global stops before those.
func (c *Conflict) isInsideLibrary() bool {
	own, library := c.types()
	return c.relation == members && c.low.Variable == "" && own == "" && library != ""
}

// types names a type of the two accesses that the user can change, and one that is the library's. Either may be "".
func (c *Conflict) types() (own, library string) {
	for _, layout := range []*fields.Layout{c.low.Data.Layout, c.high.Data.Layout} {
		switch {
		case layout == nil:
		case layout.IsLibrary():
			library = layout.Name
		default:
			own = layout.Name
		}
	}
	return own, library
}

// padType parts the objects of a type.
func padType(language fields.Language, name string) string {
	switch language {
	case fields.Rust:
		return fmt.Sprintf("Give %s the attribute `#[repr(align(%d))]`.", name, padding)
	case fields.CPP:
		return fmt.Sprintf("Declare the type %s `alignas(%d)`.", name, padding)
	}
	return fmt.Sprintf("Add %s at the end of %s.", padMember(language), name)
}

// padBoth parts two members or two globals.
func padBoth(language fields.Language, r relation) string {
	switch {
	case language == fields.CPP:
		return fmt.Sprintf("Declare both `alignas(%d)`.", padding)
	case language == fields.C && r == globals:
		return fmt.Sprintf("Declare both `_Alignas(%d)`.", padding)
	case language == fields.Rust || r == globals: // the compiler or the linker orders them as it likes
		return padEach(language, "each")
	}
	return fmt.Sprintf("Put %s between them.", padMember(language))
}

// padEach parts values of any type.
func padEach(language fields.Language, each string) string {
	switch language {
	case fields.Rust:
		return fmt.Sprintf("Wrap %s in `#[repr(align(%d))] struct Padded<T>(T);`.", each, padding)
	case fields.CPP:
		return fmt.Sprintf("Put %s in a `struct alignas(%d)`.", each, padding)
	}
	return fmt.Sprintf("Put %s in a struct that ends in %s.", each, padMember(language))
}

func padMember(language fields.Language) string {
	switch language {
	case fields.C: // whose malloc knows nothing of a type's alignment
		return fmt.Sprintf("`char pad[%d];`", padding)
	case fields.Go:
		return fmt.Sprintf("`_ [%d]byte`", padding)
	}
	return fmt.Sprintf("%d bytes of padding", padding)
}

var languages = map[string]fields.Language{
	".c": fields.C, ".go": fields.Go, ".rs": fields.Rust,
	".cc": fields.CPP, ".cpp": fields.CPP, ".cxx": fields.CPP, ".C": fields.CPP, ".hpp": fields.CPP, ".hh": fields.CPP,
}

// language returns that of the type, or else of the innermost source file that tells.
func (c *Conflict) language() fields.Language {
	for _, a := range []*Access{c.low, c.high} {
		if a.Data.Layout != nil && a.Data.Layout.Language != "" {
			return a.Data.Layout.Language
		}
	}
	language := languages[path.Ext(c.low.Row.File)]
	for _, location := range c.low.example.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				language = cmp.Or(language, languages[path.Ext(line.Function.Filename)])
			}
		}
	}
	return language
}
