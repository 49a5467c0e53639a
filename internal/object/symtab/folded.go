package symtab

import (
	"bytes"
	"slices"
)

// A Function is one of the function symbols at an address.
type Function struct {
	Name        string
	Local, Weak bool
}

// Functions returns the symbols that have the very same code, if there are several. They are aliases, or
// functions whose identical code was folded into one copy. Versions kept only for old programs are left out.
func (m Match) Functions() (functions []Function) {
	if len(m.aliases) < 2 {
		return nil
	}
	// Find looks at only so many symbols, and a linker can fold thousands.
	first := m.first
	for first > 0 && m.table.entries[first-1].start == m.aliases[0].start {
		first--
	}
	same := m.table.entries[first : m.first+len(m.aliases)]
	end := ^uint64(0)
	for _, e := range same {
		if e.isFunction && e.end > m.addr {
			end = min(end, e.end)
		}
	}
	oldVersions := map[string]bool{}
	for _, e := range same {
		name, version, versioned := bytes.Cut(m.table.name(e), []byte("@"))
		switch {
		case versioned && !bytes.HasPrefix(version, []byte("@")):
			oldVersions[string(name)] = true
		case e.isFunction && e.end == end && len(name) > 0:
			functions = append(functions, Function{string(name), e.binding == local, e.binding == weak})
		}
	}
	// The dynamic symbols list an old version again, without the "@".
	return slices.DeleteFunc(functions, func(f Function) bool { return oldVersions[f.Name] })
}
