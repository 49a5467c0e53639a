package symtab

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A few bytes of a mangled name can stand for exponentially many, so names
// past these lengths stay mangled or are cut.
const (
	maxMangled        = 16 << 10
	maxDemangledPower = 15
)

// FullName demangles a C++ or Rust name with its parameters and template
// arguments. Other names stay as they are.
func FullName(name string) string { return demangled(name) }

// ShortName is the name that reads well in a list: no parameters, template arguments or hash, and
// one name for all parts and clones of a function. An OpenMP region is a function of its own.
func ShortName(name string) string {
	name = OriginalName(name)
	if strings.HasPrefix(name, "_R") {
		return shortRustName(demangled(name))
	}
	parent, region := cutRegion(name)
	return demangled(parent, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams) + region
}

// Signature is ShortName with the parameters of a C++ function.
func Signature(name string) string {
	if strings.HasPrefix(name, "_R") {
		return ShortName(name)
	}
	parent, region := cutRegion(OriginalName(name))
	return demangled(parent, demangle.NoEnclosingParams, demangle.NoTemplateParams) + region
}

// CanOverload reports whether a function is of a language in which others in its file can have its short name.
func CanOverload(shortName, systemName, file string) bool {
	// gcc gives no mangled name to inlined code that is local to its file.
	return IsMangled(systemName) || strings.Contains(shortName, "::") ||
		slices.Contains([]string{".cc", ".cpp", ".cxx", ".C", ".hpp", ".hh"}, path.Ext(file))
}

// IsMangled reports whether a name starts as those of C++ and Rust do.
func IsMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

func demangled(name string, options ...demangle.Option) (result string) {
	if !IsMangled(name) || len(name) > maxMangled {
		return name
	}
	// The library has panicked on malformed names.
	defer func() {
		if recover() != nil {
			result = name
		}
	}()
	target, isStub := strings.CutSuffix(name, "@plt")
	result = demangle.Filter(target, append(options, demangle.MaxLength(maxDemangledPower))...)
	if isStub {
		result += "@plt"
	}
	return result
}

// QualifiedName joins the scopes and name of a C++ function as ShortName would show them.
func QualifiedName(scopes []string) string {
	parts := make([]string, len(scopes))
	for i, part := range scopes {
		parts[i] = withoutArguments(part)
	}
	return strings.Join(parts, "::")
}

// withoutArguments drops the list of template arguments that ends a name.
func withoutArguments(name string) string {
	if strings.HasPrefix(name, "<lambda") {
		return "{lambda}"
	}
	depth := 0
	for i := len(name) - 1; i > 0 && (depth > 0 || i == len(name)-1); i-- {
		switch name[i] {
		case '>':
			depth++
		case '<':
			depth--
			if depth == 0 && name[:i] != "operator" { // not operator<=>
				return strings.TrimSpace(name[:i])
			}
		}
	}
	return name
}

// AtLine tells a function from others of its name by its first line, where no Signature does.
func AtLine(name string, first int64) string { return fmt.Sprintf("%s (line %d)", name, first) }
