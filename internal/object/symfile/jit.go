package symfile

import (
	"io"
	"strings"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// isSharedMemory reports whether the file is of a kind that JIT compilers make to map their code twice.
func (m Mapping) isSharedMemory() bool {
	return strings.HasPrefix(m.Path, "/memfd:") || strings.HasPrefix(m.Path, "/dev/shm/") || strings.HasPrefix(m.Path, "/dev/hugepages/")
}

// PerProcess reports whether the names are those of one process, even where a fork has shared the memory.
func (f *File) PerProcess() bool { return f.mapping.Generated() || f.jit != nil }

// isGenerated reports whether names come from the process's JIT map. They do for anonymous memory, and for any
// file that turns out to be no program: a JIT compiler can keep its code in a memfd or a file of any name.
func (f *File) isGenerated() bool { return f.mapping.Generated() || f.jit != nil && f.image() == nil }

func (f *File) nameGenerated(q query) {
	if f.jit == nil {
		return
	}
	var names []string
	var reused int
	file, err := f.jit.Open()
	if err == nil {
		defer file.Close()
		names, reused, err = symtab.ReadJITMap(io.LimitReader(file, locate.MaxJITMap), q.addrs)
	}
	f.mu.Lock()
	f.trouble.jitMap, f.trouble.reused = err, reused
	f.mu.Unlock()
	for i, name := range names {
		if name != "" {
			q.outers[i] = &dwarf.Function{Name: name, Display: name}
		}
	}
}
