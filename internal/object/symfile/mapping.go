package symfile

import (
	"cmp"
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
	// It is asked for each address, so it allocates nothing.
	var first, firstHolding *elffile.Segment
	hasCode := image.HasCode()
	for i := range image.Segments {
		s := &image.Segments[i]
		if s.Type != elf.PT_LOAD {
			continue
		}
		first = cmp.Or(first, s)
		isCode := s.Flags&elf.PF_X != 0
		holds := hasCode && s.Offset < m.Offset+max(m.Len, 1) && m.Offset < s.Offset+s.FileSize
		switch {
		case holds && isCode:
			return m.biasIn(s)
		case holds:
			firstHolding = cmp.Or(firstHolding, s)
		case isCode && !hasCode: // a debug file keeps addresses and sizes, but not offsets
			for _, page := range [...]uint64{4 << 10, 16 << 10, 64 << 10} {
				start := s.Addr &^ (page - 1)
				if (s.Addr+s.Size-start+page-1)&^(page-1) == m.Len {
					return start - m.Start
				}
			}
		}
	}
	if first != nil {
		return m.biasIn(cmp.Or(firstHolding, first))
	}
	return m.Offset - m.Start
}

func (m Mapping) biasIn(s *elffile.Segment) uint64 { return m.Offset - s.Offset + s.Addr - m.Start }
