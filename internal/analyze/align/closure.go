package align

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/object/symtab"
)

// poolLambdas makes one function of a function's C++ lambdas, if either build lacks the first line of one.
// Nothing else tells which is which: their numbers shift, and GCC gives an inlined one none.
func (m matcher) poolLambdas() {
	unplaced := map[string]bool{}
	for _, f := range slices.Concat(m.base.functions, m.next.functions) {
		if f.start == 0 && strings.HasSuffix(f.family, lambdas) {
			unplaced[f.family] = true
		}
	}
	for _, b := range []*Build{m.base, m.next} {
		for _, f := range b.functions {
			if !unplaced[f.family] {
				continue
			}
			f.pool = b.intern(identity{group: group{family: f.family, file: f.file}}, f.family)
			f.pool.buildID = f.buildID
			for number, l := range f.lines {
				f.pool.at(number).line.add(l.weight)
			}
		}
		b.functions = slices.DeleteFunc(b.functions, func(f *function) bool { return f.pool != nil })
	}
}

// nameClosures adds their first lines to the names of closures that have one name and file, as report does.
func (b *Build) nameClosures() {
	type label struct{ name, file string }
	uses := map[label]int{}
	for _, f := range b.functions {
		uses[label{f.name, f.file}]++
	}
	for _, f := range b.functions {
		givesName := f.common.Name == f.name && f.common.Start == f.start
		if f.unnamed && f.start > 0 && givesName && uses[label{f.name, f.file}] > 1 {
			f.common.Name = symtab.AtLine(f.name, f.start)
		}
	}
}
