package symfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/object/symtab"
)

// maxFoldedNames bounds one name: a linker folds all of a program's empty functions.
const maxFoldedNames = 32

// foldedName returns "a or b" where one copy of code serves several functions of the source, and else "".
// Linkers (--icf), gcc (-fipa-icf) and LLVM (mergefunc) fold identical code, and an address does not tell
// which function was called. symbol is the best-known name there, and hasDWARF says that DWARF describes the code.
func (f *File) foldedName(match symtab.Match, symbol string, hasDWARF bool, names *nameCache) string {
	sharers := match.Functions()
	if len(sharers) < 2 {
		return ""
	}
	own := names.get(symbol)
	// GNU ld folds nothing, and gcc folds a function away only if it is local.
	mayBeFolded := f.linkerCanFold() || slices.ContainsFunc(sharers, func(s symtab.Function) bool { return s.Local })
	var all []string
	for _, s := range sharers {
		var isFunction bool
		name := symtab.OriginalName(s.Name)
		switch {
		case symtab.IsMangled(name): // the aliases of a constructor or destructor have one short name
			isFunction = true
		case !mayBeFolded || name == own:
		case hasDWARF && f.linkerCanFold():
			isFunction = f.dwarf().Defines(name)
		case s.Weak || strings.HasPrefix(name, "_"): // as C libraries name their aliases
		case hasDWARF:
			isFunction = f.dwarf().Defines(name)
		default:
			isFunction = true
		}
		if isFunction {
			all = append(all, names.get(s.Name))
		}
	}
	if len(all) == 0 {
		return ""
	}
	// The best-known name can itself be an alias.
	if !hasDWARF || symtab.IsMangled(symbol) || f.dwarf().Defines(own) {
		all = append(all, own)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if len(all) < 2 {
		return ""
	}
	if len(all) > maxFoldedNames {
		all = append(all[:maxFoldedNames-1], fmt.Sprintf("%d more", len(all)-maxFoldedNames+1))
	}
	return strings.Join(all, " or ")
}

func (f *File) findLinkerCanFold() bool {
	image, debug := f.image(), f.debug()
	return image != nil && image.LinkerCanFold() || debug != nil && debug.LinkerCanFold()
}
