package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/object/symtab"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/record"
)

// A symbolFinder looks up the variables of watchpoints in running processes.
type symbolFinder struct {
	proc procfs.FS
	// attached is set where the process has loaded its libraries. One that we launch is held before that.
	attached bool
	loads    *loadAddresses
}

// find is sampler.Config.FindSymbol. NAME#2 picks the second of several that have one name.
func (f symbolFinder) find(pid int, written string, code bool) (address, size uint64, err error) {
	name, ordinal, _ := strings.Cut(written, "#")
	program := f.proc.Executable(pid) // without it, all files count as libraries
	found := f.named(pid, name, code, func(path string) bool { return path == program })
	if len(found) == 0 && f.attached {
		found = f.named(pid, name, code, func(path string) bool { return path != program })
	}
	kind := "global or static variable"
	if code {
		kind = "function"
	}
	n, _ := strconv.Atoi(ordinal)
	switch {
	case len(found) == 0 && f.attached:
		return 0, 0, fmt.Errorf("process %d has no %s of that name in its symbols; nm -C lists them. "+
			"A thread-local one cannot be watched, and a stripped file needs its debug file", pid, kind)
	case len(found) == 0:
		return 0, 0, fmt.Errorf("%s has no %s of that name in its symbols; nm -C lists them. For one in a library, or in a "+
			"program that this one starts, attach with -p. A thread-local one cannot be watched, and a stripped file needs its debug file",
			text.Safe(program), kind)
	case len(found) == 1 && ordinal == "":
		n = 1
	case n < 1 || n > len(found):
		var choices []string
		for i, s := range found[:min(len(found), 10)] {
			choices = append(choices, fmt.Sprintf("%s#%d (%s, %d bytes)", name, i+1, text.Safe(s.Name), s.Size))
		}
		return 0, 0, fmt.Errorf("%d symbols have that name; choose, in the order of nm -n, %s", len(found), strings.Join(choices, " or "))
	}
	return found[n-1].Addr, found[n-1].Size, nil
}

// named returns the symbols of a name in some of the files of a process, at their addresses there.
func (f symbolFinder) named(pid int, name string, code bool, wanted func(path string) bool) (found []symtab.Symbol) {
	symbolizer := symfile.New(symfile.Options{Live: true})
	defer symbolizer.Close()
	seen := map[string]bool{}
	f.proc.Describe(pid, false, func(r record.Record) {
		m, ok := r.(*record.Mmap)
		if !ok || !strings.HasPrefix(m.Path, "/") || seen[m.Path] || !wanted(m.Path) {
			return
		}
		seen[m.Path] = true
		mapping := symfile.Mapping{PID: pid, Path: m.Path, Inode: m.Inode, Start: m.Start, Len: m.Len, Offset: m.Offset}
		file := symbolizer.Open(mapping)
		for _, s := range file.Named(name, code) {
			f.loads.add(m)
			s.Addr += m.Start - file.Address(mapping, m.Start)
			found = append(found, s)
		}
	})
	return found
}

// loadAddresses remembers where the files of watched variables were loaded. A
// watchpoint keeps its address, so it misses the variable where a child or an
// exec loads the file elsewhere.
type loadAddresses struct {
	starts map[filePart][]uint64
	missed []string // the paths of those files
}

type filePart struct {
	path   string
	offset uint64
}

func newLoadAddresses() *loadAddresses { return &loadAddresses{starts: map[filePart][]uint64{}} }

func (h *loadAddresses) add(m *record.Mmap) {
	part := filePart{m.Path, m.Offset}
	h.starts[part] = append(h.starts[part], m.Start)
}

func (h *loadAddresses) apply(r record.Record) {
	m, ok := r.(*record.Mmap)
	if !ok || !m.Executable {
		return
	}
	starts := h.starts[filePart{m.Path, m.Offset}]
	if starts != nil && !slices.Contains(starts, m.Start) && !slices.Contains(h.missed, m.Path) {
		h.missed = append(h.missed, m.Path)
	}
}

func (h *loadAddresses) finding() profile.Finding {
	paths := strings.Join(slices.Sorted(slices.Values(h.missed)), ", ")
	return storedFinding(rule.Watchpoint.Finding(rule.Warning,
		"%s was loaded again at another address, where its variables were not watched, so the counts are lower bounds. "+
			"Link the program with -no-pie, or run hwprof under setarch -R.", paths).About(paths))
}
