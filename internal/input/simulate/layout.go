package simulate

import (
	"debug/elf"
	"os"
	"slices"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// A layout places the files of one program, and of the children that it forks,
// in an address space.
type layout struct {
	mappings []record.Mmap // the executable's first
	biases   map[string]uint64
	started  time.Time
	standIn  standIn
	isGo     bool
	changed  []string // files written since started
}

// A file whose real place is unknown, or was also another's, gets a slot that valgrind never uses.
const (
	spareStart = 1 << 46
	spareSize  = 1 << 32
)

func newLayout(started time.Time) *layout {
	return &layout{biases: map[string]uint64{unknownObject: 0}, started: started}
}

// load places a file, unless it has a place.
func (l *layout) load(file loadedFile) {
	if _, ok := l.biases[file.path]; ok {
		return
	}
	source := l.standIn.source(file.path)
	segments, isExecutable := l.readSegments(source), len(l.mappings) == 0
	overlaps := func(s record.Mmap) bool {
		return slices.ContainsFunc(l.mappings, func(m record.Mmap) bool {
			return s.Start+file.bias < m.Start+m.Len && m.Start < s.Start+file.bias+s.Len
		})
	}
	if segments == nil || slices.ContainsFunc(segments, overlaps) {
		file.bias = l.spare()
	}
	if segments == nil { // the symbolizer will say what is wrong with it
		segments = []record.Mmap{{Len: spareSize}}
	}
	for _, m := range segments {
		m.Start, m.Path, m.Executable = m.Start+file.bias, source, true
		// A library may be made after the start, but a newer executable is not the one that ran.
		if isExecutable && slices.Contains(l.changed, source) {
			m.Date = l.started
		}
		l.mappings = append(l.mappings, m)
	}
	l.biases[file.path] = file.bias
}

func (l *layout) spare() uint64 { return spareStart + uint64(len(l.biases))*spareSize }

// readSegments returns a file's code as the kernel would map it at the file's own addresses.
func (l *layout) readSegments(path string) (segments []record.Mmap) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	written := info.ModTime()
	if written.After(l.started) && written.Before(time.Now()) {
		l.changed = append(l.changed, path)
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	l.isGo = l.isGo || hasGoRuntime(file)
	page := uint64(os.Getpagesize())
	for _, p := range file.Progs {
		if before := p.Off % page; p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			segments = append(segments, record.Mmap{Start: p.Vaddr - before, Offset: p.Off - before, Len: (before + p.Memsz + page - 1) &^ (page - 1)})
		}
	}
	return segments
}

func hasGoRuntime(file *elf.File) bool { return file.Section(".go.buildinfo") != nil }

// locate turns an address of callgrind's into one of the layout. The context's object must be loaded.
func (l *layout) locate(c *callContext, address uint64) uint64 { return address + l.biases[c.object] }
