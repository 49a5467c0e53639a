package datatype

import (
	"cmp"
	dw "debug/dwarf"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/radix"
)

// maxSearch bounds the bytes of units that no sample hit which are searched for
// the definition of a class or a global, so that the cost does not grow with them.
const maxSearch = 4 << 20

// units holds the units of a file that have been looked into. It is safe for concurrent use.
type units struct {
	data *dwarf.Data
	hit  []*unit // those with sampled code

	// searched lists the units in which to look for a definition.
	searched func() []*unit
	// packages has Go's units by their names.
	packages func() map[string][]dwarf.Entry

	mu     sync.Mutex
	byRoot map[dwarf.Entry]*unit
}

func newUnits(data *dwarf.Data) *units {
	us := &units{data: data, byRoot: map[dwarf.Entry]*unit{}}
	us.searched = sync.OnceValue(us.listSearched)
	us.packages = sync.OnceValue(func() map[string][]dwarf.Entry {
		byName := map[string][]dwarf.Entry{}
		for root := range data.Units() {
			name := string(root.Text(dw.AttrName))
			byName[name] = append(byName[name], root)
		}
		return byName
	})
	return us
}

// noteHit notes that a unit has sampled code. Call it before the units are shared among goroutines.
func (us *units) noteHit(u *unit) {
	if u != noUnit && !slices.Contains(us.hit, u) {
		us.hit = append(us.hit, u)
	}
}

// A unit is one compilation. Its indexes are made when they are first needed.
type unit struct {
	root     dwarf.Entry
	language fields.Language
	outline  func() *outline
	globals  func() *globalIndex
	classes  func() map[string][]dwarf.Entry
}

// noUnit stands for code without DWARF.
var noUnit = newUnit(dwarf.Entry{})

func newUnit(root dwarf.Entry) *unit {
	u := &unit{root: root, language: languageOf(root)}
	u.outline = sync.OnceValue(u.readOutline)
	u.globals = sync.OnceValue(u.indexGlobals)
	u.classes = sync.OnceValue(u.indexClasses)
	return u
}

func languageOf(root dwarf.Entry) fields.Language {
	code, _ := root.Int(dw.AttrLanguage)
	switch code {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c: // C89, K&R, C99, C11, C17
		return fields.C
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a: // C++98, then its versions from 03 to 23
		return fields.CPP
	case 0x16:
		return fields.Go
	case 0x1c:
		return fields.Rust
	}
	return ""
}

func (us *units) of(root dwarf.Entry) *unit {
	if root.Tag() == 0 {
		return noUnit
	}
	us.mu.Lock()
	defer us.mu.Unlock()
	if us.byRoot[root] == nil {
		us.byRoot[root] = newUnit(root)
	}
	return us.byRoot[root]
}

// at returns the unit that has the code at an address, or noUnit.
func (us *units) at(addr uint64) (*unit, error) {
	if us.data == nil {
		return noUnit, nil
	}
	root, err := us.data.UnitAt(addr)
	return us.of(root), err
}

func (us *units) listSearched() []*unit {
	const openingCost = 32 << 10 // of a split file, in bytes that could be read in that time
	list := slices.Clone(us.hit)
	budget := maxSearch
	for skeleton := range us.data.Units() {
		root, _ := skeleton.Split()
		if root != skeleton {
			budget -= openingCost
		}
		u := us.of(root)
		if u.language != "" && u.language != fields.Go && root.UnitSize() <= budget && !slices.Contains(us.hit, u) {
			list = append(list, u)
			budget -= max(root.UnitSize(), 4<<10)
		}
		if budget < openingCost {
			break
		}
	}
	return list
}

// definitionOf returns the definition of a declared C++ class, or the zero Entry.
func (us *units) definitionOf(declaration dwarf.Entry, near *unit) dwarf.Entry {
	name, scopes := string(declaration.Text(dw.AttrName)), scopesOf(declaration)
	candidates := []*unit{near}
	switch {
	case slices.Contains(scopes, anonymousNamespace):
	case len(scopes) > 0 && scopes[0] == "std": // such as a stream, which only the library itself defines
		candidates = append(candidates, us.hit...)
	default:
		candidates = append(candidates, us.searched()...)
	}
	for _, u := range candidates {
		for _, class := range u.classes()[name] {
			if slices.Equal(scopesOf(class), scopes) {
				return class
			}
		}
	}
	return dwarf.Entry{}
}

// An outline is what one pass over a unit finds.
type outline struct {
	functions []functionRange // in order of address
	variables []dwarf.Entry   // those that may be global or static
	classes   []dwarf.Entry
	hasTypes  bool
	damage    error
}

type functionRange struct {
	dwarf.Range
	entry dwarf.Entry
}

func (u *unit) readOutline() *outline {
	o := &outline{}
	var ranges []dwarf.Range
	roots := []dwarf.Entry{u.root}
	imported := map[dwarf.Entry]bool{}
	functionDepth := -1 // of the outermost open function
	visit := func(e dwarf.Entry, depth int) bool {
		if depth <= functionDepth {
			functionDepth = -1
		}
		switch e.Tag() {
		case dw.TagBaseType, dw.TagPointerType, dw.TagFormalParameter:
			o.hasTypes = true
		case dw.TagSubprogram:
			ranges = e.AppendRanges(ranges[:0])
			for _, r := range ranges {
				o.functions = append(o.functions, functionRange{r, e})
			}
			if functionDepth < 0 {
				functionDepth = depth
			}
			return u.language != fields.Go && len(o.functions) < e.UnitSize() // Go nests nothing but locals in a function
		case dw.TagVariable:
			if functionDepth < 0 || isStatic(e) {
				o.variables = append(o.variables, e)
			}
		case dw.TagStructType, dw.TagClassType, dw.TagUnionType:
			if u.language == fields.CPP {
				o.classes = append(o.classes, e)
			}
			return u.language != fields.C && u.language != fields.Go
		case dw.TagImportedUnit: // dwz's
			root := e.Follow(dw.AttrImport)
			if !imported[root] {
				imported[root] = true
				roots = append(roots, root)
			}
		case dw.TagNamespace, dw.TagModule, dw.TagLexDwarfBlock, dw.TagTryDwarfBlock, dw.TagCatchDwarfBlock, dw.TagEnumerationType:
			return true
		}
		return false
	}
	for i := 0; i < len(roots); i++ {
		o.damage = cmp.Or(o.damage, roots[i].Walk(visit))
	}
	o.functions = radix.Sorted(o.functions, func(f *functionRange) uint64 { return f.Start })
	return o
}

func isStatic(variable dwarf.Entry) bool {
	x := variable.Expression(dw.AttrLocation)
	op := x.Uint(1)
	return op == opAddr || op == opAddrx || op == opGNUAddrIndex
}

// functionAt returns the function that has the code at an address, or the zero Entry.
func (u *unit) functionAt(addr uint64) dwarf.Entry {
	list := u.outline().functions
	i := sort.Search(len(list), func(i int) bool { return list[i].Start > addr }) - 1
	if i < 0 || addr >= list[i].End {
		return dwarf.Entry{}
	}
	return list[i].entry
}

// hasTypes reports whether a function's variables are described, as they are not in assembly or with -g1.
func (u *unit) hasTypes(function dwarf.Entry) bool {
	return function.Tag() != 0 && u.language != "" && (u.language == fields.Go || u.outline().hasTypes)
}

// declared returns the entry that has an attribute: e, or the abstract instance
// or declaration that it refers to. It is zero if none has.
func declared(e dwarf.Entry, attr dw.Attr) dwarf.Entry {
	const maxLinks = 16
	for range maxLinks {
		if e.Tag() == 0 || e.Has(attr) {
			return e
		}
		next := e.Follow(dw.AttrAbstractOrigin)
		if next.Tag() == 0 {
			next = e.Follow(dw.AttrSpecification)
		}
		e = next
	}
	return dwarf.Entry{}
}

func (u *unit) indexClasses() map[string][]dwarf.Entry {
	byName := map[string][]dwarf.Entry{}
	for _, class := range u.outline().classes {
		name := class.Text(dw.AttrName)
		if len(name) > 0 && !class.Flag(dw.AttrDeclaration) {
			byName[string(name)] = append(byName[string(name)], class)
		}
	}
	return byName
}

// A globalIndex finds the global and static variables of a unit.
type globalIndex struct {
	defined  map[uint64]globalPiece // by address
	declared map[string]dwarf.Entry // by symbol
}

// A globalPiece is a variable, or the part of one that a compiler made a symbol of.
type globalPiece struct {
	entry  dwarf.Entry
	offset int64
}

func (u *unit) indexGlobals() *globalIndex {
	index := &globalIndex{map[uint64]globalPiece{}, map[string]dwarf.Entry{}}
	var pieces []piece
	for _, e := range u.outline().variables {
		pieces = appendPieces(pieces[:0], e.Expression(dw.AttrLocation), e.IndexedAddress)
		for _, p := range pieces {
			if p.base == baseFile && p.storage == inMemory {
				index.defined[uint64(p.displacement)] = globalPiece{e, p.offset}
			}
		}
		if len(pieces) > 0 || !e.Flag(dw.AttrExternal) && u.language != fields.Go {
			continue
		}
		symbol := e.Text(dw.AttrLinkageName)
		if len(symbol) == 0 {
			symbol = e.Text(dw.AttrName)
		}
		index.declared[string(symbol)] = e
	}
	return index
}

// globalAt returns the variable that a symbol stands for, if its DWARF is near enough to find.
func (us *units) globalAt(addr uint64, symbol string, near *unit) (globalPiece, bool) {
	if found, ok := near.globals().defined[addr]; ok || near == noUnit {
		return found, ok
	}
	if e, ok := near.globals().declared[symbol]; ok {
		return globalPiece{entry: e}, true
	}
	var candidates []*unit
	switch {
	case near.language == fields.Go:
		candidates = us.ofGoSymbol(symbol)
	case strings.HasPrefix(symbol, "__"): // the C library's settings, which memcpy and malloc read, lie among its thousands of units
		candidates = us.hit
	case !hasAnyPrefix(symbol, "_ZT", "_ZG", "_ZSt", "_ZNSt", "std", "anon.", "vtable."): // vtables, guards and the libraries' own have no entries
		candidates = us.searched()
	}
	for _, u := range candidates {
		if found, ok := u.globals().defined[addr]; ok {
			return found, true
		}
	}
	return globalPiece{}, false
}

// ofGoSymbol returns the units of the package that a symbol is in.
func (us *units) ofGoSymbol(symbol string) (list []*unit) {
	folder := strings.LastIndexByte(symbol, '/') + 1
	name, _, _ := strings.Cut(symbol[folder:], ".")
	for _, root := range us.packages()[symbol[:folder]+strings.ReplaceAll(name, "%2e", ".")] {
		list = append(list, us.of(root))
	}
	return list
}
