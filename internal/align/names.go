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
	goClosure = regexp.MustCompile(`([^.]+?)(\.+(func|gowrap|deferwrap)\d+|-range\d+|\.\d+)+$`)
	// ordinal is how C++ and Rust number lambdas, closures and impl blocks.
	ordinal   = regexp.MustCompile(`#\d+|\$_\d+|\._omp_fn\.\d+|'lambda\d*'`)
	anonymous = regexp.MustCompile(`operator\(\)|\{\{closure\}\}|\{closure#\d+\}|\._omp_fn\.\d+`)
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
	if !strings.ContainsAny(name, "#$.'({") {
		return name, false
	}
	return ordinal.ReplaceAllString(name, "#"), anonymous.MatchString(name)
}
