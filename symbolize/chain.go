package symbolize

import (
	"sync"

	"github.com/hwprof/hwprof/internal/dwarf"
	"github.com/hwprof/hwprof/internal/symname"
	"github.com/hwprof/hwprof/internal/symtab"
)

// A chainBuilder joins what the DWARF and the symbols say of ascending addresses.
type chainBuilder struct {
	symbols *symtab.Table
	names   *nameCache
	// hideClones names parse.cold as the DWARF does, which is what addr2line
	// and llvm-symbolizer do in a stripped file.
	hideClones bool

	// What held at the last address.
	match symtab.Match
	call  *dwarf.Call
	chain []Frame
	body  *dwarf.Function
	outer Frame
}

// frames returns the frames at an address, valid until the next call.
func (b *chainBuilder) frames(addr uint64, place dwarf.Place) []Frame {
	moved := addr >= b.match.End
	if moved {
		b.match = b.symbols.Find(addr)
	}
	if moved || place.Call != b.call {
		b.call = place.Call
		b.rebuild(moved)
	}
	if len(b.chain) == 1 && b.outer.Function == "" && place.File == "" {
		return nil
	}
	b.chain[0].File, b.chain[0].Line = place.File, place.Line
	return b.chain
}

func (b *chainBuilder) rebuild(moved bool) {
	b.chain = b.chain[:0]
	var file string
	var line int
	call := b.call
	for ; call != nil && call.Caller != nil; call = call.Caller {
		function := call.Function
		b.chain = append(b.chain, Frame{b.names.inlined(function), function.Name, file, line, function.Line})
		file, line = call.File, call.Line
	}
	var body *dwarf.Function
	if call != nil {
		body = call.Function
	}
	if moved || body != b.body {
		// The symbol is the name that other tools show, and is complete where
		// the DWARF has none (assembly) or an internal one (__GI___libc_malloc).
		b.body, b.outer = body, Frame{}
		if body != nil {
			b.outer = Frame{SystemName: body.Name, StartLine: body.Line}
		}
		if symbol := b.match.Name(b.outer.SystemName); symbol != "" && !b.yieldsToDWARF(symbol) {
			b.outer.SystemName = symbol
		}
		b.outer.Function = b.names.get(b.outer.SystemName)
	}
	b.outer.File, b.outer.Line = file, line
	b.chain = append(b.chain, b.outer)
}

func (b *chainBuilder) yieldsToDWARF(symbol string) bool {
	return b.hideClones && b.body != nil && b.body.Name != "" && symname.Original(symbol) != symbol &&
		symname.IsMangled(symbol) == symname.IsMangled(b.body.Name)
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

func (c *nameCache) inlined(function *dwarf.Function) string {
	if function.Path != nil {
		return symname.Qualified(function.Path)
	}
	return c.get(function.Name)
}

func (c *nameCache) get(systemName string) string {
	if !symname.IsMangled(systemName) {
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
