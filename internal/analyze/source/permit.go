package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sourceExtensions are those of the languages that a profile may have lines of.
var sourceExtensions = strings.Fields(`
	.c .h .cc .cp .cpp .cxx .c++ .hh .hpp .hxx .h++ .inc .inl .ipp .tcc .tpp .cppm .ixx .cu .cuh .hip .m .mm
	.s .asm .go .rs .zig .d .nim .swift .odin .ml .hs .pas .adb .ads .jl .y .yy .l .ll
	.f .for .f77 .f90 .f95 .f03 .f08 .java .kt .scala .cs .js .mjs .ts .py .pyx .rb .lua`)

// mayShow reports whether a file that no fingerprint vouches for may be shown.
// Anyone can write a profile that names a private key, so it must be a source
// file under the current folder or under named, or be named itself. Links are
// followed first, since one may have come with the profile.
func mayShow(local, named string) bool {
	file := resolve(local)
	if file == "" {
		return false
	}
	if named != "" && file == resolve(named) {
		return true
	}
	isSource := slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(file)))
	return isSource && (isUnder(file, ".") || named != "" && isUnder(file, named))
}

func isUnder(file, folder string) bool {
	folder = resolve(folder)
	relative, err := filepath.Rel(folder, file)
	return folder != "" && err == nil && filepath.IsLocal(relative)
}

// resolve returns the absolute path without links, or "" if there is no such file.
func resolve(path string) string {
	// filepath.Abs would drop "link/.." before the link is followed.
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	if filepath.IsAbs(resolved) {
		return resolved
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return ""
	}
	return filepath.Join(here, resolved)
}
