package symfile

import "github.com/hwprof/hwprof/internal/object/symtab"

// Named returns the file's variables of a name, or with code its functions. See symtab.Table.Named.
func (f *File) Named(name string, code bool) (symbols []symtab.Symbol) {
	f.using(func() {
		table := f.variables
		if code {
			table = f.functions
		}
		if table() != nil {
			symbols = table().Named(name)
		}
	})
	return symbols
}
