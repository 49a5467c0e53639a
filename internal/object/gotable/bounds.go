package gotable

import "github.com/hwprof/hwprof/internal/object/elffile"

// Bounds returns the Go function at addr, with the padding after it. C code
// that was linked in has an entry too, but that may stand for many functions.
func (t *Table) Bounds(addr uint64) (start, end uint64, ok bool) {
	i, ok := t.FunctionAt(addr)
	if !ok {
		return 0, 0, false
	}
	header := from(t.functions, le.Uint32(t.functions[8*i+4:]))
	if len(header) < funcSize118 || le.Uint32(header[funcLineTable:]) == 0 {
		return 0, 0, false
	}
	return t.entry(i), t.entry(i + 1), true
}

// NameAt returns the name of the Go function that starts at addr, or "".
func (t *Table) NameAt(addr uint64) string {
	i, ok := t.FunctionAt(addr)
	if !ok || t.entry(i) != addr {
		return ""
	}
	header := from(t.functions, le.Uint32(t.functions[8*i+4:]))
	if len(header) < funcSize118 {
		return ""
	}
	return string(elffile.CString(t.names, uint64(le.Uint32(header[funcName:]))))
}
