package elffile

import (
	"bytes"
	"debug/elf"
)

// Entry returns the address at which a program starts.
func (f *File) Entry() uint64 { return f.wordAt(f.data, 24) }

// Needed returns the names of the libraries that the file is linked with.
func (f *File) Needed() (names []string) {
	table := f.Symbols(elf.SHT_DYNSYM).Names
	for tags := f.Raw(f.Section(".dynamic")); len(tags) >= 2*f.word; tags = tags[2*f.word:] {
		if f.wordAt(tags, 0) == uint64(elf.DT_NEEDED) {
			names = append(names, string(CString(table, f.wordAt(tags, f.word))))
		}
	}
	return names
}

// LinkerCanFold reports whether the file bears the mark of a linker that has identical code folding (--icf):
// gold, lld, mold or wild. GNU ld has none. Nothing tells whether the option was given.
func (f *File) LinkerCanFold() bool {
	comment := f.Raw(f.Section(".comment"))
	return f.Section(".note.gnu.gold-version") != nil ||
		bytes.Contains(comment, []byte("Linker: ")) || bytes.Contains(comment, []byte("mold "))
}
