// Package align finds the same function and the same line in two builds of a
// program, from their profiles alone.
package align

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/source"
)

// A Function is one function in both builds, or in the only one that has it.
type Function struct {
	// Name, File and Start are the new build's where it has the function.
	Name, File string
	Start      int64
	// BaseFile is empty where the base does not have it.
	BaseFile string
	// Guessed is set where lines were paired by position, for want of fingerprints.
	Guessed bool

	base *function
	// whole is set where only one build has line numbers, so that none can be compared.
	whole bool
}

// A Place is one line in both builds. A number is 0 where that build is not
// known to have the line.
type Place struct {
	*Function
	Line, BaseLine int64
}

// Place returns where a frame is, once its build has been matched.
func (f Frame) Place() Place {
	l := f.line
	if l.of.pool != nil {
		l = l.of.pool.at(l.number).line
	}
	switch common := l.of.common; {
	case common.whole:
		return Place{Function: common}
	case common.base == l.of:
		return Place{common, l.counterpart, l.number}
	default:
		return Place{common, l.number, l.counterpart}
	}
}

// Match lines up two builds, after which their frames have places.
func Match(base, next *Build) {
	m := matcher{base, next}
	m.poolLambdas()
	files := pairFiles(slices.Collect(maps.Keys(base.files)), slices.Collect(maps.Keys(next.files)))
	inBase, inNext := base.groups(), next.groups()
	for g, functions := range inBase {
		file, ok := files[g.file]
		if other := (group{g.family, g.unnamed, file}); (ok || g.file == "") && inNext[other] != nil {
			m.pairFunctions(functions, inNext[other])
			delete(inBase, g)
			delete(inNext, other)
		}
	}
	m.pairAcrossFiles(inBase, inNext, files)
	if a, b := base.program, next.program; a != nil && b != nil && a.common == nil && b.common == nil {
		m.join(a, b) // two stripped builds under two names
	}

	for _, f := range base.functions {
		if f.common == nil {
			f.common = &Function{Name: f.name, File: f.file, Start: f.start, BaseFile: f.file, base: f}
		}
	}
	for _, f := range next.functions {
		if f.common == nil {
			f.common = &Function{Name: f.name, File: f.file, Start: f.start}
		}
	}
	base.nameClosures()
	next.nameClosures()
}

type matcher struct{ base, next *Build }

func (b *Build) groups() map[group][]*function {
	groups := map[group][]*function{}
	for _, f := range b.functions {
		groups[f.group] = append(groups[f.group], f)
	}
	for _, functions := range groups {
		slices.SortStableFunc(functions, func(x, y *function) int { return cmp.Compare(x.start, y.start) })
		if len(functions) > 1 && !functions[0].unnamed {
			nameOverloads(functions)
		}
	}
	return groups
}

// pairAcrossFiles follows a function into another file, and then into another
// Rust module or Go package, whose names come from those of files and folders.
func (m matcher) pairAcrossFiles(inBase, inNext map[group][]*function, files map[string]string) {
	paired := map[string]bool{}
	for _, file := range files {
		paired[file] = true
	}
	// Where both files are in both builds these may be two static functions, so their text must agree too.
	m.pairLeftOver(inBase, inNext, func(g group) string { return g.family }, func(a, b *function) bool {
		return files[a.file] == "" || !paired[b.file] || m.alike(a, b)
	})
	m.pairLeftOver(inBase, inNext, func(g group) string { return withoutModule(g.family, g.file) }, m.alike)
}

// pairLeftOver pairs and removes the groups whose name is left once in each build, if they agree.
func (m matcher) pairLeftOver(inBase, inNext map[group][]*function, nameOf func(group) string, agree func(a, b *function) bool) {
	leftOver := map[group][2][]group{}
	for side, groups := range [2]map[group][]*function{inBase, inNext} {
		for g := range groups {
			name := group{family: nameOf(g), unnamed: g.unnamed}
			both := leftOver[name]
			both[side] = append(both[side], g)
			leftOver[name] = both
		}
	}
	for _, both := range leftOver {
		if len(both[0]) != 1 || len(both[1]) != 1 {
			continue
		}
		if from, to := both[0][0], both[1][0]; agree(inBase[from][0], inNext[to][0]) {
			m.pairFunctions(inBase[from], inNext[to])
			delete(inBase, from)
			delete(inNext, to)
		}
	}
}

// alike reports whether most of one function's first lines are known to be among the other's.
func (m matcher) alike(a, b *function) bool {
	first, others := m.base.firstLines(a, alikeLines), m.next.firstLines(b, 2*alikeLines)
	shared := 0
	for _, l := range first {
		if slices.ContainsFunc(others, func(other source.LineHash) bool { return other.Hash == l.Hash }) {
			shared++
		}
	}
	return shared > 0 && 4*shared >= 3*len(first)
}

// pairFunctions pairs the members of two groups: one function each, overloads, or closures.
func (m matcher) pairFunctions(from, to []*function) {
	if !from[0].unnamed {
		if len(from) == 1 && len(to) == 1 {
			m.join(from[0], to[0])
			return
		}
		from, to = m.pairBySignature(from, to)
		if len(from) == 0 || len(to) == 0 {
			return
		}
	}
	unchanged := m.unchanged(from[0], to[0])
	if unchanged || from[0].start == 0 || to[0].start == 0 {
		byStart, byName := map[int64]*function{}, map[string]*function{}
		for _, f := range to {
			byStart[f.start], byName[f.name] = f, f
		}
		for _, f := range from {
			other := byName[f.name]
			if unchanged && f.start > 0 {
				other = byStart[f.start]
			}
			if other != nil && other.common == nil {
				m.join(f, other)
			}
		}
		return
	}
	for i, j := range pairItems(m.base.closureItems(from), m.next.closureItems(to)) {
		if j >= 0 {
			m.join(from[i], to[j])
		}
	}
}

// unchanged reports whether two functions are known to come from the same source text.
func (m matcher) unchanged(a, b *function) bool {
	if x, y := m.base.sources[a.file].Digest, m.next.sources[b.file].Digest; x != "" && y != "" {
		return x == y
	}
	return a.buildID != "" && a.buildID == b.buildID
}

func (m matcher) join(a, b *function) {
	common := &Function{Name: b.name, File: b.file, Start: b.start, BaseFile: a.file, base: a}
	a.common, b.common = common, common
	numbersA, numbersB := a.numbers(), b.numbers()
	switch {
	case a.file == "" || b.file == "":
		common.whole = true
	case m.unchanged(a, b) && a.start == b.start: // a build id can be fixed by hand
		for _, f := range []*function{a, b} {
			for _, l := range f.lines {
				l.counterpart = l.number
			}
		}
	case len(numbersA) > 0 && len(numbersB) > 0:
		common.Guessed = len(m.base.sources[a.file].Lines) == 0 || len(m.next.sources[b.file].Lines) == 0
		withStart := a.start > 0 && b.start > 0
		itemsA, linesA := m.base.lineItems(a, numbersA, !common.Guessed, withStart)
		itemsB, linesB := m.next.lineItems(b, numbersB, !common.Guessed, withStart)
		pairs := pairItems(itemsA, itemsB)
		if !common.Guessed {
			dropStrays(itemsA, itemsB, pairs)
		}
		for i, j := range pairs {
			if j >= 0 {
				a.link(linesA[i], linesB[j])
				b.link(linesB[j], linesA[i])
			}
		}
	}
}

// numbers returns the function's known lines in order.
func (f *function) numbers() []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.lines)), func(n int64) bool { return n == 0 })
}

func (f *function) link(number, counterpart int64) {
	if l := f.lines[number]; l != nil {
		l.counterpart = counterpart
	}
}
