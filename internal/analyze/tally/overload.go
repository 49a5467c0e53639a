package tally

import (
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/object/symtab"
)

// overloads lists the functions of the source that share a short name and a file: overloads, specializations
// of a template, and closures. Each gets a row. The instances of one template are one function.
type overloads map[Place][]*pprof.Function

// A rowKey is a place, and by function which of its overloads is meant.
type rowKey struct {
	Place
	overload int
}

// keyOf returns the key of a frame's row by function. f may be nil.
func (o overloads) keyOf(place Place, f *pprof.Function) rowKey {
	if f == nil || !symtab.CanOverload(f.Name, f.SystemName, f.Filename) {
		return rowKey{Place: place}
	}
	i := slices.IndexFunc(o[place], func(other *pprof.Function) bool { return sameDefinition(f, other) })
	if i < 0 {
		i = len(o[place])
		o[place] = append(o[place], f)
	}
	return rowKey{place, i}
}

func sameDefinition(a, b *pprof.Function) bool {
	mangled := symtab.IsMangled(a.SystemName) && symtab.IsMangled(b.SystemName)
	switch {
	case mangled && a.SystemName == b.SystemName: // in merged builds it may have moved
		return true
	case a.StartLine > 0 && b.StartLine > 0:
		return a.StartLine == b.StartLine
	}
	return !mangled || symtab.Signature(a.SystemName) == symtab.Signature(b.SystemName)
}

// name returns a name that tells a row from its overloads: with its parameters, or else with its first line.
func (o overloads) name(key rowKey) string {
	all := o[key.Place]
	if len(all) < 2 {
		return key.Function
	}
	f := all[key.overload]
	signature := symtab.Signature(f.SystemName)
	isShared := slices.ContainsFunc(all, func(other *pprof.Function) bool {
		return other != f && symtab.Signature(other.SystemName) == signature
	})
	switch {
	case !isShared && symtab.IsMangled(f.SystemName) && symtab.ShortName(f.SystemName) == key.Function:
		return signature
	case f.StartLine > 0:
		return symtab.AtLine(key.Function, f.StartLine)
	}
	return key.Function
}
