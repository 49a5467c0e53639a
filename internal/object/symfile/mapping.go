package symfile

import (
	"debug/elf"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
)

// A Mapping is described at symbolize.Mapping.
type Mapping struct {
	PID                int
	Path               string
	BuildID            string
	Inode              uint64
	Time               time.Time
	Start, Len, Offset uint64
	Kernel             bool
}

const anonymous = "//anon"

// Generated reports whether the code was written at run time. Its names are
// then those of one process, even where a fork has shared the memory.
func (m Mapping) Generated() bool {
	if m.Kernel || m.BuildID != "" {
		return false
	}
	// These are never programs. .NET's memfd is listed only to spare its many mappings a look at the file.
	for _, prefix := range []string{anonymous, "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper"} {
		if strings.HasPrefix(m.Path, prefix) {
			return true
		}
	}
	return m.Path == ""
}

// isFile reports whether the path is one that the process could open.
func (m Mapping) isFile() bool {
	return !m.Kernel && !m.Generated() && !strings.HasPrefix(m.Path, "[")
}

// bias returns what to add to an address in the mapping to get the file's own.
// Linkers lay out segments at different distances from their file offsets, and
// lld lets neighbours share a page of the file.
func (m Mapping) bias(image *locate.Image) uint64 {
	var loads, code []elffile.Segment
	for _, s := range image.Segments {
		if s.Type == elf.PT_LOAD {
			loads = append(loads, s)
			if s.Flags&elf.PF_X != 0 {
				code = append(code, s)
			}
		}
	}
	if !image.HasCode() {
		// A debug file keeps addresses and sizes, but not offsets.
		for _, s := range code {
			for _, page := range []uint64{4 << 10, 16 << 10, 64 << 10} {
				first := s.Addr &^ (page - 1)
				if (s.Addr+s.Size-first+page-1)&^(page-1) == m.Len {
					return first - m.Start
				}
			}
		}
	} else {
		for _, s := range append(code, loads...) {
			if s.Offset < m.Offset+max(m.Len, 1) && m.Offset < s.Offset+s.FileSize {
				return m.Offset - s.Offset + s.Addr - m.Start
			}
		}
	}
	if len(loads) > 0 {
		return m.Offset - loads[0].Offset + loads[0].Addr - m.Start
	}
	return m.Offset - m.Start
}
