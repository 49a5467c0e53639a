package symfile

import (
	"cmp"
	"sync"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// nameNative names addresses from the DWARF and the symbols.
func (f *File) nameNative(q query) {
	var inlined []*dwarf.Function
	symbols := &symtab.Table{}
	f.note(mapped.Each(2, func(i int) (err error) {
		if i == 1 {
			table := f.functions()
			if table != nil {
				symbols = table
			}
		} else if data := f.dwarf(); data != nil {
			inlined, err = data.Lookup(q.addrs, q.places, !f.owner.options.Signatures)
			f.debug().Evict() // before demangling takes its memory
		}
		return err
	}))
	names := newNameCache(f.displayName)
	f.note(inParts(len(inlined), func(from, to int) error {
		for _, function := range inlined[from:to] {
			if function.Path != nil {
				function.Display = symtab.QualifiedName(function.Path)
			} else {
				function.Display = names.get(function.Name)
			}
		}
		return nil
	}))
	f.nameOuters(q, symbols, names)
}

// nameOuters names the outermost frames. The symbol is the name that other
// tools show, and is complete where the DWARF has none (assembly) or an
// internal one (__GI___libc_malloc).
func (f *File) nameOuters(q query, symbols *symtab.Table, names *nameCache) {
	f.note(inParts(len(q.addrs), func(from, to int) error {
		var match symtab.Match
		var lastBody, outer *dwarf.Function
		for i := from; i < to; i++ {
			body := q.places[i].Body()
			if q.addrs[i] >= match.End || body != lastBody {
				match, lastBody = symbols.Find(q.addrs[i]), body
				outer = f.outerFunction(match, body, names)
			}
			if outer.Name != "" || q.places[i].File != "" {
				q.outers[i] = outer
			}
		}
		return nil
	}))
}

// outerFunction joins the symbols at an address with the function that the DWARF has there, which may be nil.
func (f *File) outerFunction(match symtab.Match, body *dwarf.Function, names *nameCache) *dwarf.Function {
	outer := &dwarf.Function{}
	if body != nil {
		outer.Name, outer.Line = body.Name, body.Line
	}
	asAddr2line := f.owner.options.Signatures
	// In a stripped file, addr2line and llvm-symbolizer call parse.cold parse.
	hideClones := asAddr2line && f.debug() != f.image()
	symbol := match.Name(outer.Name)
	if symbol != "" && (!hideClones || !isCloneOf(symbol, outer.Name)) {
		outer.Name = symbol
	}
	outer.Display = names.get(outer.Name)
	if !asAddr2line {
		outer.Display = cmp.Or(f.foldedName(match, symbol, body != nil, names), outer.Display)
	}
	return outer
}

func isCloneOf(symbol, function string) bool {
	return function != "" && symtab.OriginalName(symbol) != symbol && symtab.IsMangled(symbol) == symtab.IsMangled(function)
}

func (f *File) displayName(systemName string) string {
	if f.owner.options.Signatures {
		return symtab.FullName(systemName)
	}
	return symtab.ShortName(systemName)
}

// A nameCache demangles each name once: that costs more than finding it.
type nameCache struct {
	display func(string) string
	mu      sync.Mutex
	known   map[string]string
}

func newNameCache(display func(string) string) *nameCache {
	return &nameCache{display: display, known: map[string]string{}}
}

func (c *nameCache) get(systemName string) string {
	if !symtab.IsMangled(systemName) {
		return c.display(systemName)
	}
	c.mu.Lock()
	name, ok := c.known[systemName]
	c.mu.Unlock()
	if !ok {
		name = c.display(systemName)
		c.mu.Lock()
		c.known[systemName] = name
		c.mu.Unlock()
	}
	return name
}
