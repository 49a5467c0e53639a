package elffile

import "bytes"

// LinkerCanFold reports whether the file bears the mark of a linker that has identical code folding (--icf):
// gold, lld, mold or wild. GNU ld has none. Nothing tells whether the option was given.
func (f *File) LinkerCanFold() bool {
	comment := f.Raw(f.Section(".comment"))
	return f.Section(".note.gnu.gold-version") != nil ||
		bytes.Contains(comment, []byte("Linker: ")) || bytes.Contains(comment, []byte("mold "))
}
