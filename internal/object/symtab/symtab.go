// Package symtab finds the symbol at an address, in ELF symbol tables, the
// kernel's list of symbols and the maps of JIT compilers.
package symtab

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/radix"
)

// A Table holds symbols in order of address. The zero Table is empty.
type Table struct {
	entries []entry
	pools   [][]byte // string tables
}

type entry struct {
	start, end uint64
	name       uint32 // offset in its pool
	pool       uint8
	binding    binding
	unsized    bool // end is only a limit
	isFunction bool // STT_FUNC, with a size
}

// A binding ranks the aliases of an address; the least is the best.
type binding uint8

const (
	global binding = iota
	weak
	local
)

// maxOverlap bounds the search among symbols that share or nest addresses.
const maxOverlap = 256

// finish sorts the table. A symbol without a size reaches to the next one,
// unless it is only a label inside another.
func (t *Table) finish() {
	sorted := radix.Sorted(t.entries, func(e *entry) uint64 { return e.start })
	t.entries = sorted[:0]
	var covered uint64
	for first, next := 0, 0; first < len(sorted); first = next {
		for next = first; next < len(sorted) && sorted[next].start == sorted[first].start; next++ {
			if !sorted[next].unsized {
				covered = max(covered, sorted[next].end)
			}
		}
		for _, e := range sorted[first:next] {
			if e.unsized && next < len(sorted) {
				e.end = min(e.end, sorted[next].start)
			}
			if e.start < e.end && (!e.unsized || e.start >= covered) {
				t.entries = append(t.entries, e)
			}
		}
	}
}

// A Match is the aliases at an address. The zero Match is none.
type Match struct {
	// End is an address up to which the match stays the same.
	End     uint64
	table   *Table
	aliases []entry
	first   int // index of aliases[0] in the table
	addr    uint64
}

// Find returns the innermost symbol that covers addr.
func (t *Table) Find(addr uint64) Match {
	after := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].start > addr })
	m := Match{End: ^uint64(0), table: t, addr: addr}
	if after < len(t.entries) {
		m.End = t.entries[after].start
	}
	near := t.entries[max(after-maxOverlap, 0):after]
	last := len(near) - 1
	for last >= 0 && near[last].end <= addr {
		last--
	}
	first := last
	for ; first >= 0 && near[first].start == near[last].start; first-- {
		if near[first].end > addr {
			m.End = min(m.End, near[first].end)
		}
	}
	m.aliases, m.first = near[first+1:last+1], after-len(near)+first+1
	return m
}

// Name returns the alias that people know best (malloc, not __libc_malloc),
// or "". preferred, the name in the debug information, wins among equals: it
// tells which of several folded functions the source lines belong to.
func (m Match) Name(preferred string) string {
	type alias struct {
		name                []byte
		obscurity, disfavor int
		binding             binding
	}
	var best alias
	for _, e := range m.aliases {
		if e.end <= m.addr {
			continue
		}
		name, version, versioned := bytes.Cut(m.table.name(e), []byte("@"))
		if string(version) == "plt" {
			name, versioned = m.table.name(e), false
		}
		a := alias{name, len(name) - len(bytes.TrimLeft(name, "_")), 1, e.binding}
		if bytes.HasPrefix(name, []byte("__GI_")) { // glibc's prefix for its own calls
			a.obscurity += len(name)
		}
		if string(name) == preferred {
			a.disfavor = 0
		} else if versioned && !bytes.HasPrefix(version, []byte("@")) { // kept only for old programs
			a.disfavor = 2
		}
		if len(best.name) == 0 || len(name) > 0 && cmp.Or(a.obscurity-best.obscurity, a.disfavor-best.disfavor,
			cmp.Compare(a.binding, best.binding), len(a.name)-len(best.name), bytes.Compare(a.name, best.name)) < 0 {
			best = a
		}
	}
	return string(best.name)
}

func (t *Table) name(e entry) []byte { return elffile.CString(t.pools[e.pool], uint64(e.name)) }

// add adds a symbol whose name is in no string table. Those go in the last pool.
func (t *Table) add(e entry, name []byte) {
	last := len(t.pools) - 1
	e.pool, e.name = uint8(last), uint32(len(t.pools[last]))
	t.pools[last] = append(append(t.pools[last], name...), 0)
	t.entries = append(t.entries, e)
}

// Span returns a range outside which Find finds nothing.
func (t *Table) Span() (start, end uint64) {
	if len(t.entries) == 0 {
		return 0, 0
	}
	for _, e := range t.entries {
		end = max(end, e.end)
	}
	return t.entries[0].start, end
}
