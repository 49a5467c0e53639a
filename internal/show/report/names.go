package report

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/analyze/tally"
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

// importPath matches the path of a package in a Go module. Its last group is the package, with any major version.
var importPath = regexp.MustCompile(`(^|[][*,(])[a-z][\w-]*(?:\.[\w-]+)+/(?:[\w.~-]+/)*?([\w%~-]+(?:/v\d+)?\.)`)

// withoutImportPaths spells Go's names as its source does. The module's path would fill the line, and is the same in most rows.
func withoutImportPaths(name string) string { return importPath.ReplaceAllString(name, "$1$2") }

// ShortName fits a name into a table. A long one loses what it has in brackets, the innermost first.
func ShortName(name string) string {
	name = withoutImportPaths(name)
	short := name
	for depth := 3; depth > 0 && utf8.RuneCountInString(short) > usualNameWidth; depth-- {
		short = elide(name, depth)
	}
	return clip(short, maxNameWidth)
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

// elide replaces what stands in <> or [] at a depth with "…". A name whose
// brackets do not pair up stays as it is.
func elide(name string, at int) string {
	if strings.HasPrefix(name, "<") {
		at = max(at, 2) // Rust's <Type as Trait>::method starts with what matters
	}
	var short strings.Builder
	depth := 0
	for i, c := range name {
		inOperator := strings.HasSuffix(strings.TrimRight(name[max(i-len("operator<="), 0):i], "<=>["), "operator") || strings.HasSuffix(name[:i], "-")
		if !inOperator && (c == '>' || c == ']') {
			depth--
			if depth < 0 {
				return name
			}
		}
		if depth < at {
			short.WriteRune(c)
		}
		if !inOperator && (c == '<' || c == '[') {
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
