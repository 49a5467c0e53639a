package align

import (
	"path"
	"regexp"
	"strings"

	"github.com/hwprof/hwprof/internal/object/symtab"
)

// lambdas ends the family of a function's lambdas.
const lambdas = "{lambda}"

var (
	// printedSuffix is a clone's suffix as demanglers print it, and Rust's hash.
	printedSuffix = regexp.MustCompile(`( \[clone \.[\w.]+\]| \(\.[\w.]+\)|::h[0-9a-f]{16})+$`)
	crateHash     = regexp.MustCompile(`\[[0-9a-f]{8,16}\]::`)

	// goClosure finds the function that a closure is written in. What stands
	// before that changes with inlining: main.main.outer.func2 is main.outer.func1.
	goClosure = regexp.MustCompile(`\.([^./]+?)(\.+(func|gowrap|deferwrap)\d+|-range\d+|\.\d+)+$`)
	// numbered is Rust's closures and OpenMP's regions, and number their numbers and those of impl blocks.
	numbered = regexp.MustCompile(`\{\{closure\}\}|\{closure#\d+\}|\._omp_fn\.\d+|\.omp_(outlined|task_entry)`)
	number   = regexp.MustCompile(`#\d+|(\._omp_fn|\.omp_[a-z_.]*[a-z_])\.*\d*$`)

	// rustModule is one module in a path, or the function before a closure, which the group keeps.
	rustModule    = regexp.MustCompile(`(\b[a-z_]\w*::\{+closure)|\b[a-z_]\w*::`)
	rustArguments = regexp.MustCompile(`\w<|[\[&]`)
	rustSpelling  = strings.NewReplacer("{{closure}}", "{closure}", "{{vtable.shim}}", "{shim:vtable}", "{{reify.shim}}", "{shim:reify}")
	goPackage     = regexp.MustCompile(`^([^(\[]*/)?[^.]*\.`)

	// lambda is a C++ lambda's call operator, in each compiler's and demangler's spelling.
	lambda = regexp.MustCompile(`(^|::)(\{lambda|\{unnamed|\$_\d|'lambda).*::operator\(\)( const)?$`)
	// symbolOnly is the parts of a C++ scope that inlined code of internal linkage is named without.
	symbolOnly = regexp.MustCompile(`\(anonymous namespace\)::|\((?:[^()]|\([^()]*\))*\)(?: const)?(::)`)
)

// plainName removes the parts of a function's name that the compiler chose.
func plainName(name, file string) string {
	if strings.HasSuffix(file, ".go") || !strings.ContainsAny(name, ".:") { // Go's main.cold is no clone
		return name
	}
	return crateHash.ReplaceAllString(symtab.OriginalName(printedSuffix.ReplaceAllString(name, "")), "::")
}

// family returns what stays of a plain name when closures are renumbered.
// unnamed is set for closures, which only their place in the file tells apart.
func family(name, file string) (stem string, unnamed bool) {
	if strings.HasSuffix(file, ".go") {
		last := name[len(name)-1]
		if last < '0' || last > '9' {
			return name, false
		}
		m := goClosure.FindStringSubmatch(strings.ReplaceAll(name, "[...]", ""))
		if m != nil {
			return m[1], true
		}
		return name, false
	}
	if strings.HasSuffix(file, ".rs") {
		return rustFamily(name)
	}
	if !strings.ContainsAny(name, "#.({") {
		return name, false
	}
	if lambda.MatchString(name) {
		return lambdaFamily(name, file), true
	}
	return number.ReplaceAllString(symbolOnly.ReplaceAllString(name, "$1"), "$1"), numbered.MatchString(name)
}

// lambdaFamily is the same for all lambdas of one function.
func lambdaFamily(name, file string) string {
	scope := symbolOnly.ReplaceAllString(name[:lambda.FindStringIndex(name)[0]]+"::", "$1")
	scopes := strings.SplitAfter(scope, "::")
	if file != "" && len(scopes) > 1 { // GCC names an inlined lambda without the class and namespace of its function
		scope = scopes[len(scopes)-2]
	}
	return strings.TrimPrefix(scope, "::") + lambdas
}

// rustFamily is the same under Rust's legacy and v0 manglings. They spell an impl's generic
// arguments differently, so its methods are told apart as closures are: by their place in the file.
func rustFamily(name string) (stem string, unnamed bool) {
	stem = rustSpelling.Replace(number.ReplaceAllString(symtab.RustFamily(name), ""))
	return stem, numbered.MatchString(name) || rustArguments.MatchString(name)
}

// withoutModule removes the Go package, or the Rust crates and modules, from a name.
func withoutModule(name, file string) string {
	switch path.Ext(file) {
	case ".go":
		return goPackage.ReplaceAllString(name, "")
	case ".rs":
		return rustModule.ReplaceAllString(name, "$1")
	}
	return name
}
