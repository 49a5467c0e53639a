package symfile

import (
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// DebugInfo is the parts of a file that tell of its data. They point into mapped bytes.
type DebugInfo struct {
	Program *elffile.File
	DWARF   *dwarf.Data // nil if there is none
	// Variables reads the data symbols when it is first called.
	Variables func() *symtab.Table
	// IsFolded reports whether the code at an address serves several functions of the source.
	IsFolded func(addr uint64) bool
}

// ReadDebugInfo runs read under mapped.Guard, unless the file was not found.
// read must keep nothing that points into the file.
func (f *File) ReadDebugInfo(read func(DebugInfo) error) (err error) {
	f.using(func() {
		image := f.image()
		if image == nil {
			return
		}
		d := DebugInfo{Program: image.File, DWARF: f.dwarf(), Variables: f.variablesOrNone, IsFolded: f.isFolded}
		err = mapped.Guard(func() error { return read(d) })
		if d.DWARF != nil {
			d.DWARF.Wait()
		}
		f.evict()
	})
	return err
}

func (f *File) variablesOrNone() *symtab.Table {
	table := f.variables()
	if table != nil {
		return table
	}
	return &symtab.Table{}
}

func (f *File) isFolded(addr uint64) bool {
	symbols := f.functions()
	if symbols == nil {
		return false
	}
	match := symbols.Find(addr)
	return f.foldedName(match, match.Name(""), f.dwarf() != nil, newNameCache(f.displayName)) != ""
}
