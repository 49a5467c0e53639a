package symfile

import "github.com/hwprof/hwprof/internal/object/mapped"

// An Extent is the addresses of one function, or of a part that was split off one.
type Extent struct {
	Start, End uint64
	Named      bool   // a symbol or Go's table gave it, and not an unwind table
	Symbol     string // mangled; empty for Go's table
}

// Extent returns the function that holds one of the file's own addresses.
func (f *File) Extent(addr uint64) (extent Extent, ok bool) { return f.extent(addr, true) }

// QuickExtent is Extent by Go's table and the unwind tables alone. Symbols may
// have to be sorted or downloaded first, for which a recorder cannot wait.
func (f *File) QuickExtent(addr uint64) (extent Extent, ok bool) { return f.extent(addr, false) }

func (f *File) extent(addr uint64, bySymbols bool) (extent Extent, ok bool) {
	f.using(func() {
		f.note(mapped.Guard(func() error {
			extent = f.findExtent(addr, bySymbols)
			return nil
		}))
	})
	return extent, extent.Start <= addr && addr < extent.End
}

func (f *File) findExtent(addr uint64, bySymbols bool) Extent {
	if f.image() == nil {
		return Extent{}
	}
	table := f.goTable()
	if table != nil {
		if start, end, ok := table.Bounds(addr); ok {
			return Extent{Start: start, End: end, Named: true}
		}
	}
	if bySymbols && f.functions() != nil {
		match := f.functions().Find(addr)
		if start, end, ok := match.Bounds(); ok {
			return Extent{Start: start, End: end, Named: true, Symbol: match.Name("")}
		}
	}
	start, end := f.frames().Find(addr)
	return Extent{Start: start, End: end}
}

// SymbolAt returns the mangled name of the function that starts at one of the file's own addresses, or "".
func (f *File) SymbolAt(addr uint64) string {
	name := f.QuickSymbolAt(addr)
	if name != "" {
		return name
	}
	extent, ok := f.Extent(addr)
	if !ok || extent.Start != addr {
		return ""
	}
	return extent.Symbol
}

// QuickSymbolAt is SymbolAt by Go's table alone. See QuickExtent.
func (f *File) QuickSymbolAt(addr uint64) (name string) {
	f.using(func() {
		f.note(mapped.Guard(func() error {
			if f.image() != nil && f.goTable() != nil {
				name = f.goTable().NameAt(addr)
			}
			return nil
		}))
	})
	return name
}
