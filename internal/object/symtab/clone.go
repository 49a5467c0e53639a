package symtab

import (
	"slices"
	"strings"
)

// cloneKinds are the words that GCC and LLVM put after a dot in the names of the copies
// and parts that they make of a function: parse.cold, parse.part.0, parse.llvm.1234.
var cloneKinds = []string{
	"cold", "part", "isra", "constprop", "lto_priv", "localalias", "clone", "llvm", "specialized", "__uniq", "__part",
}

// OriginalName returns the function that a part or clone, such as parse.cold, was made from.
func OriginalName(name string) string {
	for at := 1; at < len(name); at++ {
		next := strings.IndexByte(name[at:], '.')
		if next < 0 {
			break
		}
		at += next
		word, rest, _ := strings.Cut(name[at+1:], ".")
		// A number tells the suffix from a part of the name, as in Rust's core..clone..Clone.
		isNumbered := rest != "" && '0' <= rest[0] && rest[0] <= '9'
		isPlain := (word == "cold" || word == "localalias") && name[at-1] != '.'
		if isPlain || isNumbered && slices.Contains(cloneKinds, word) {
			// An OpenMP region of a clone is still a function of its own.
			_, region := cutRegion(name[at:])
			if region != "" {
				region = OriginalName(region)
			}
			return name[:at] + region
		}
	}
	return name
}

// cutRegion splits the name of a function that the compiler made from a parallel region or
// a task into that of its parent and the rest, such as "._omp_fn.0" or ".omp_outlined.1".
func cutRegion(name string) (parent, region string) {
	for _, prefix := range []string{"._omp_", ".omp_", "._loopfn."} {
		at := strings.Index(name, prefix)
		if at > 0 {
			return name[:at], name[at:]
		}
	}
	return name, ""
}
