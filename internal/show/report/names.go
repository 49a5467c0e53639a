package report

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
)

// usualNameWidth is the length beyond which a function's name loses its template arguments.
const usualNameWidth = 64

// functionTitle names a row's function for people. JSON and CSV have it whole.
func functionTitle(row tally.Row) string {
	if row.InlinedIn == "" {
		return ShortName(row.Function)
	}
	return ShortName(row.Function) + " (inlined in " + ShortName(row.InlinedIn) + ")"
}

// ShortName fits a name into a table.
func ShortName(name string) string { return clip(shorten(name, usualNameWidth), maxNameWidth) }

// shorten takes from a name that is longer than width what it has in brackets, the innermost first.
func shorten(name string, width int) string {
	name = text.WithoutImportPaths(name)
	short := name
	for depth := 3; depth > 0 && utf8.RuneCountInString(short) > width; depth-- {
		short = elide(name, depth)
	}
	return short
}

// ShortNames is ShortName for the rows of a table. Names that would look alike keep what tells them apart.
func ShortNames(names []string) map[string]string {
	short, uses := map[string]string{}, map[string]int{}
	for _, name := range names {
		if _, seen := short[name]; !seen {
			short[name] = ShortName(name)
			uses[short[name]]++
		}
	}
	for name, shortened := range short {
		if uses[shortened] > 1 {
			short[name] = clip(name, maxNameWidth)
		}
	}
	return short
}

// subscript matches an index or a length at the start of a text, as in rows[], slots[3] and [16]byte.
var subscript = regexp.MustCompile(`^\[\d*\]`)

// elide replaces what stands in <> or [] at a depth with "…". It keeps a subscript,
// which is short and tells elements apart. A name whose brackets do not pair up stays as it is.
func elide(name string, at int) string {
	if strings.HasPrefix(name, "<") {
		at = max(at, 2) // Rust's <Type as Trait>::method starts with what matters
	}
	var short strings.Builder
	depth, subscriptEnd := 0, 0
	for i, c := range name {
		if c == '[' {
			subscriptEnd = i + len(subscript.FindString(name[i:]))
		}
		inOperator := strings.HasSuffix(strings.TrimRight(name[max(i-len("operator<="), 0):i], "<=>["), "operator") || strings.HasSuffix(name[:i], "-")
		nests := !inOperator && i >= subscriptEnd
		if nests && (c == '>' || c == ']') {
			depth--
			if depth < 0 {
				return name
			}
		}
		if depth < at {
			short.WriteRune(c)
		}
		if nests && (c == '<' || c == '[') {
			depth++
			if depth == at {
				short.WriteString("…")
			}
		}
	}
	if depth != 0 {
		return name
	}
	return short.String()
}
