package addrspace

import "slices"

// insertCode adds a mapping of code. Loaders that move a program's text to huge pages copy it into anonymous
// memory, a memfd or hugetlbfs, and map that at the same addresses. Such text stays the code of its file.
func (t *Table) insertCode(space *Space, m *Mapping) {
	var kept []*Mapping
	if m.File.MayHoldCopy() {
		kept = t.movedText(space, m)
	}
	space.Code = space.Code.insert(m)
	for _, piece := range kept {
		space.Code = space.Code.insert(piece)
	}
}

// movedText returns the parts of files' mappings of which m is a copy.
func (t *Table) movedText(space *Space, m *Mapping) (pieces []*Mapping) {
	candidates := space.Code[space.Code.Search(m.Start):]
	// Where we attach after the move, no record has the executable, or only its first pages. It comes first in /proc.
	if len(space.Code) <= 1 && len(candidates) == 0 {
		if origin, ok := t.symbols.ExecutableText(m.Origin); ok {
			candidates = Mappings{{Origin: origin, Start: origin.Start, End: origin.Start + origin.Len, File: t.open(origin), Main: true}}
		}
	}
	for _, old := range candidates {
		if old.Start >= m.End {
			break
		}
		if old.File.PerProcess() {
			continue
		}
		piece := *old
		piece.Start, piece.End = max(old.Start, m.Start), min(old.End, m.End)
		// No record tells of munmap, so m may also be new code where a library was before dlclose.
		same, known := old.File.IsInMemory(old.Origin, m.Origin.PID, piece.Start, piece.End)
		if same || !known && space.cannotUnload(old) {
			pieces = append(pieces, &piece)
		}
	}
	return pieces
}

// cannotUnload reports whether code is that of the executable, or of a library that the executable is linked with.
func (s *Space) cannotUnload(code *Mapping) bool {
	return code.Main || slices.ContainsFunc(s.Code, func(m *Mapping) bool { return m.Main && m.File.Needs(code.Origin.Path) })
}
