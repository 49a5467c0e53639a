package library

import (
	"path"
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

var (
	// rustSource matches the paths that Rust's own builds give the library and what it depends on.
	rustSource = regexp.MustCompile(`^/rustc/[0-9a-f]{40}/|^/rust/deps/|/(registry/src/[^/]+|vendor)/hashbrown(-\d[^/]*)?/src/`)
	rustSymbol = regexp.MustCompile(`^_R|^_ZN.*17h[0-9a-f]{16}E`)
	// rustPath finds the crate at the start of each path in a name.
	rustPath = regexp.MustCompile(`(?:^|[^:\w])(\w+)::`)

	rustCrates = []string{"core", "alloc", "std", "hashbrown"}
)

// rustRoot returns the folder of the library's crates, if f is defined there.
func rustRoot(f *pprof.Function) (root string, ok bool) {
	crate, _, _ := strings.Cut(f.Name, "::")
	if !slices.Contains(rustCrates, crate) || path.Ext(f.Filename) != ".rs" {
		return "", false
	}
	before, _, ok := strings.Cut(path.Clean(f.Filename), "library/"+crate+"/src/")
	return before + "library/", ok
}

// IsRust reports whether a function was written in Rust.
func IsRust(f *pprof.Function) bool {
	return path.Ext(f.Filename) == ".rs" || rustSymbol.MatchString(f.SystemName)
}

// isStandardRust judges a function without a file. A method of a trait is the
// library's only if both the type and the trait are: users implement either.
func isStandardRust(f *pprof.Function) bool {
	if !IsRust(f) {
		return false
	}
	paths := rustPath.FindAllStringSubmatch(f.Name, -1)
	if len(paths) > 1 && !strings.HasPrefix(f.Name, "<") && !strings.Contains(f.Name, "<impl ") {
		paths = paths[:1] // the others are type arguments
	}
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(found []string) bool { return !slices.Contains(rustCrates, found[1]) })
}
