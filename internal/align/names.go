package align

import (
	"regexp"
	"strings"
)

var (
	// cloneSuffix is what GCC and LLVM append to the copies and pieces that
	// they make of a function, and Rust's hash.
	cloneSuffix = regexp.MustCompile(`(\.(isra|constprop|part|cold|lto_priv|localalias|clone|llvm|specialized|__uniq|__part)(\.\d+)*` +
		`| \[clone \.[\w.]+\]| \(\.[\w.]+\)|::h[0-9a-f]{16})+$`)
	crateHash = regexp.MustCompile(`\[[0-9a-f]{8,16}\]::`)

	// goClosure finds the function that a closure is written in. What stands
	// before that changes with inlining: main.main.outer.func2 is main.outer.func1.
	goClosure = regexp.MustCompile(`\.([^./]+?)(\.+(func|gowrap|deferwrap)\d+|-range\d+|\.\d+)+$`)
	// unstable is the numbers of Rust's closures and impl blocks and of OpenMP's
	// regions, and the parts of a C++ name that only a symbol has: inlined code
	// of internal linkage is named from its scopes.
	unstable  = regexp.MustCompile(`#\d+|(\._omp_fn)\.\d+|\(anonymous namespace\)::|\([^()]*\)(?: const)?(::)`)
	anonymous = regexp.MustCompile(`\{\{closure\}\}|\{closure#\d+\}|\._omp_fn\.\d+`)
	// lambda is a C++ lambda's call operator, in each compiler's and demangler's spelling.
	lambda = regexp.MustCompile(`(^|(\}|\$_\d+|'lambda\d*'\(.*\))::)operator\(\)`)
)

// plainName removes the parts of a function's name that the compiler chose.
func plainName(name, file string) string {
	if strings.HasSuffix(file, ".go") || !strings.ContainsAny(name, ".:") { // Go's main.cold is no clone
		return name
	}
	return crateHash.ReplaceAllString(cloneSuffix.ReplaceAllString(name, ""), "::")
}

// family returns what stays of a plain name when closures are renumbered.
// unnamed is set for closures, which only their place in the file tells apart.
func family(name, file string) (stem string, unnamed bool) {
	if strings.HasSuffix(file, ".go") {
		if last := name[len(name)-1]; last < '0' || last > '9' {
			return name, false
		}
		if m := goClosure.FindStringSubmatch(strings.ReplaceAll(name, "[...]", "")); m != nil {
			return m[1], true
		}
		return name, false
	}
	if !strings.ContainsAny(name, "#.({") {
		return name, false
	}
	if lambda.MatchString(name) {
		return "operator()", true
	}
	return unstable.ReplaceAllString(name, "$1$2"), anonymous.MatchString(name)
}
