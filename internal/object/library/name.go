package library

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	pprof "github.com/google/pprof/profile"
)

var (
	// rustModules is the path before a type or trait, and rustMethod a method of a trait.
	rustModules = regexp.MustCompile(`\b([a-z_]\w*::)+([A-Z])`)
	rustMethod  = regexp.MustCompile(`^<([A-Z]\w\w+) as \w+>`)
)

// CalledName returns a function's name as a caller would say it, which is the same for all instances of
// a template: std::map::operator[], BTreeMap::index, slices.Sort, memset.
func (x *Index) CalledName(m *pprof.Mapping, f *pprof.Function) string {
	name := strings.TrimSuffix(cmp.Or(f.Name, f.SystemName), "@plt")
	switch {
	case isGoFile(f.Filename):
		before, rest, _ := strings.Cut(name, "[")
		return before + rest[strings.LastIndex(rest, "]")+1:]
	case IsRust(f):
		return rustMethod.ReplaceAllString(rustModules.ReplaceAllString(withoutTypeArguments(name), "$2"), "$1")
	case IsObject(m) && (strings.HasPrefix(path.Base(m.File), "libc.") || strings.HasPrefix(path.Base(m.File), "libm.")),
		x.staticLibc[m] && f.Filename == "" && !inCppNamespace(name) && isLibcName(name):
		return publicLibcName(name)
	}
	return withoutTypeArguments(name)
}

// withoutTypeArguments leaves out what stands in <>.
// Rust's <Type as Trait>::method keeps its outer brackets.
func withoutTypeArguments(name string) string {
	name, operator, isOperator := strings.Cut(name, "::operator")
	var short strings.Builder
	depth, kept := 0, 0
	if strings.HasPrefix(name, "<") {
		kept = 1
	}
	for i, c := range name {
		if c == '<' {
			depth++
		}
		if depth <= kept {
			short.WriteRune(c)
		}
		if c == '>' && depth > 0 && !strings.HasSuffix(name[:i], "-") {
			depth--
			kept = min(kept, depth)
		}
	}
	if isOperator && depth == 0 {
		short.WriteString("::operator" + operator)
	}
	return strings.TrimSuffix(strings.ReplaceAll(short.String(), "::::", "::"), "::")
}
