package addrspace

import (
	"slices"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// open returns the file behind code. The table holds each file once.
func (t *Table) open(m symfile.Mapping) *symfile.File {
	file := t.symbols.Open(m)
	if _, held := t.files[file]; held {
		file.Release()
	}
	t.files[file] = true
	return file
}

// inherit returns the code of a forked child. Parent and child go on to
// generate different code at the same addresses, so each has its own names for it.
func (t *Table) inherit(code Mappings, child int32) Mappings {
	code = slices.Clone(code)
	for i, m := range code {
		if m.File.PerProcess() {
			own := *m
			own.Origin.PID = int(child)
			own.File = t.open(own.Origin)
			code[i] = &own
		}
	}
	return code
}

// TakeUnused returns the files that are not mapped now and have not been since the
// last call, for the caller to release. So a program that runs again and again stays loaded.
func (t *Table) TakeUnused() (unused []*symfile.File) {
	keep := func(space *Space) {
		for _, m := range space.Code {
			t.files[m.File] = true
		}
	}
	keep(&t.Kernel)
	for _, process := range t.processes {
		keep(&process.Space)
	}
	for file, used := range t.files {
		t.files[file] = false
		if !used {
			delete(t.files, file)
			unused = append(unused, file)
		}
	}
	return unused
}
