package align

import (
	"slices"

	"github.com/hwprof/hwprof/internal/object/symtab"
)

// signature returns a C++ function's name with its parameters, or "" if no mangled name is known.
func (f *function) signature() string {
	if f.mangled == "" {
		return ""
	}
	return symtab.Signature(f.mangled)
}

// nameOverloads gives the functions of one name and file names that tell them apart.
func nameOverloads(overloads []*function) {
	signatures := map[string]int{}
	for _, f := range overloads {
		signatures[f.signature()]++
	}
	for _, f := range overloads {
		switch {
		case f.mangled != "" && signatures[f.signature()] == 1 && symtab.ShortName(f.mangled) == f.name:
			f.name = f.signature()
		case f.start > 0:
			f.name = symtab.AtLine(f.name, f.start)
		}
	}
}

// pairBySignature pairs the overloads whose parameters tell which is which, and returns the others.
func (m matcher) pairBySignature(from, to []*function) (fromLeft, toLeft []*function) {
	bySignature := map[string][2][]*function{}
	for side, functions := range [2][]*function{from, to} {
		for _, f := range functions {
			signature := f.signature()
			both := bySignature[signature]
			both[side] = append(both[side], f)
			bySignature[signature] = both
		}
	}
	for signature, both := range bySignature {
		if signature != "" && len(both[0]) == 1 && len(both[1]) == 1 {
			m.join(both[0][0], both[1][0])
		}
	}
	isPaired := func(f *function) bool { return f.common != nil }
	return slices.DeleteFunc(slices.Clone(from), isPaired), slices.DeleteFunc(slices.Clone(to), isPaired)
}
