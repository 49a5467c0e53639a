package symfile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// MayHoldCopy reports whether the memory can be a copy of a program's text, as loaders make to get huge pages.
func (f *File) MayHoldCopy() bool {
	m := f.mapping
	return m.Generated() || m.isSharedMemory() || m.isFile() && m.BuildID == "" && f.program == nil
}

// IsInMemory reports whether a process has at [start, end) the code that the mapping m of this file had there.
// known is false if its memory cannot be read, or is not filled yet.
func (f *File) IsInMemory(m Mapping, pid int, start, end uint64) (same, known bool) {
	if !f.owner.options.Live || f.program == nil {
		return false, false
	}
	const mostCompared = 16 << 10
	f.using(func() {
		_ = mapped.Guard(func() error {
			own := start + m.bias(f.program)
			// A mapping starts at a page boundary, and its segment can start later.
			skip := uint64(0)
			for _, s := range f.program.Segments {
				if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && s.Addr > own && s.Addr-own < end-start {
					skip = s.Addr - own
					break
				}
			}
			want := f.program.At(own + skip)
			got := make([]byte, min(uint64(len(want)), end-start-skip, mostCompared))
			if err := procfs.RunningKernel().ReadMemory(pid, got, start+skip); err != nil {
				return err
			}
			same, known = isCopy(got, want), len(bytes.TrimLeft(got, "\x00")) > 0
			return nil
		})
	})
	return same && known, known
}

// isCopy allows for the few bytes that breakpoints and relocations change.
func isCopy(got, want []byte) bool {
	changed := 0
	for i := range got {
		if got[i] != want[i] {
			changed++
		}
	}
	return changed <= len(got)/32
}

// Needs reports whether the file is linked with a library, which is then loaded for as long as the file is.
func (f *File) Needs(library string) (needs bool) {
	if f.program == nil {
		return false
	}
	f.using(func() {
		_ = mapped.Guard(func() error {
			// libz.so.1 is a link to libz.so.1.3.
			needs = slices.ContainsFunc(f.program.Needed(), func(name string) bool {
				return strings.HasPrefix(path.Base(library)+".", path.Base(name)+".")
			})
			return nil
		})
	})
	return needs
}

// ExecutableText returns the mapping that the code of a running process's executable had
// when it started, if that overlaps m. It serves where no record of that mapping is left.
func (s *Symbolizer) ExecutableText(m Mapping) (text Mapping, found bool) {
	// Any other file may be the executable itself, of a process that has run another program since.
	if !s.options.Live || m.BuildID != "" || !m.Generated() && !m.isSharedMemory() && !strings.HasSuffix(m.Path, " (deleted)") {
		return text, false
	}
	link := fmt.Sprintf("/proc/%d/exe", m.PID)
	entry := procfs.RunningKernel().EntryPoint(m.PID)
	name, err := os.Readlink(link)
	if err != nil || entry == 0 {
		return text, false
	}
	_, _ = s.store.Open(locate.View{}, link, func(image *locate.Image) error {
		for _, segment := range image.Segments {
			start := segment.Addr + entry - image.Entry()
			isCode := segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0
			if isCode && start < m.Start+m.Len && m.Start < start+segment.Size {
				inPage := start % uint64(os.Getpagesize())
				text, found = Mapping{
					PID: m.PID, Path: name, BuildID: image.ID, Inode: locate.Inode(image.Info),
					Start: start - inPage, Len: segment.Size + inPage, Offset: segment.Offset - inPage,
				}, true
			}
		}
		return locate.ErrOtherBuild // so that the store does not keep it
	})
	return text, found
}
