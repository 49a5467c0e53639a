// Package library tells the frames of a language's standard library and runtime
// from the user's own, by what a profile says of them. Any other library counts
// as the user's code. In doubt a frame is the user's, and so keeps its row.
package library

import (
	"path"
	"regexp"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// An Index knows where the libraries of one profile's programs were installed.
// A folder's name alone proves little, since users have folders called
// library/core or runtime too. A function that only the library can define does.
type Index struct {
	// roots holds the folders of the C++ headers and of Rust's and Go's sources.
	roots map[string]bool
	// trimmedGo is set where Go's files are named by import path, as under -trimpath.
	trimmedGo bool
	// staticLibc holds the executables that have the C library linked in.
	staticLibc map[*pprof.Mapping]bool
	files      map[string]bool
}

// NewIndex looks for the libraries in p.
func NewIndex(p *pprof.Profile) *Index {
	x := &Index{roots: map[string]bool{}, staticLibc: map[*pprof.Mapping]bool{}, files: map[string]bool{}}
	for _, f := range p.Function {
		for _, rootOf := range []func(*pprof.Function) (string, bool){cppRoot, rustRoot, goRoot} {
			root, ok := rootOf(f)
			if ok && root == "" {
				x.trimmedGo = true
			} else if ok {
				x.roots[root] = true
			}
		}
	}
	for _, location := range p.Location {
		for _, line := range location.Line {
			if line.Function != nil && startsLibc(line.Function.Name) {
				x.staticLibc[location.Mapping] = true
			}
		}
	}
	return x
}

// Has reports whether a function is the library's. Either argument may be nil.
func (x *Index) Has(m *pprof.Mapping, f *pprof.Function) bool {
	switch {
	case IsObject(m):
		return true
	case f == nil:
		return false
	case f.Filename != "":
		return x.hasFile(f.Filename)
	}
	return isCompilerMade(f.Name) || inCppNamespace(f.Name) || isStandardRust(f) || x.staticLibc[m] && isLibcName(f.Name)
}

var sharedObject = regexp.MustCompile(`^(` +
	`lib(c|m)\.so\.6|libpthread\.so\.0|libdl\.so\.2|lib(rt|mvec|gcc_s|atomic)\.so\.1[.\d]*|(lib(c|m|pthread|dl|rt|mvec)|ld)-2\.[.\d]+so|` +
	`ld-(linux|musl)[-\w]*\.so\.\d|libc\.musl-\w+\.so\.1|libgcc_s-[-\d]+\.so\.1|` +
	`lib(stdc\+\+|c\+\+|c\+\+abi)\.so\.[.\d]+|libstd-[0-9a-f]{16}\.so|\[(vdso|vsyscall)\]|linux-vdso\.so\.1)$`)

// IsObject reports whether all of a mapping is the library's: libc, the loader, libstdc++, the vDSO and the like.
func IsObject(m *pprof.Mapping) bool {
	return m != nil && sharedObject.MatchString(strings.TrimSuffix(path.Base(m.File), " (deleted)"))
}

func (x *Index) hasFile(file string) bool {
	has, known := x.files[file]
	if !known {
		clean := path.Clean(file)
		has = x.underRoot(clean) || systemHeader.MatchString(clean) || rustSource.MatchString(clean) ||
			path.Base(clean) == goGenerated || x.trimmedGo && isTrimmedGoFile(clean)
		x.files[file] = has
	}
	return has
}

func (x *Index) underRoot(file string) bool {
	for root := range x.roots {
		// The programs in Go's own tree, such as its compiler, are somebody's own code.
		if rest, ok := strings.CutPrefix(file, root); ok && !strings.HasPrefix(rest, "cmd/") {
			return true
		}
	}
	return false
}

// StartsProgram reports whether a function of the library calls main or a thread's
// function, so that neither it nor its callers say anything about the program.
func StartsProgram(name string) bool {
	switch name {
	case "_start", "runtime.main", "runtime.goexit", "runtime.goexit.abi0":
		return true
	}
	return startsLibc(name) || strings.HasPrefix(name, "std::rt::lang_start") || strings.Contains(name, "_rust_begin_short_backtrace")
}
