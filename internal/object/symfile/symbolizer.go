// Package symfile finds and holds the file behind each mapping, and joins its
// DWARF, symbols and Go tables into frames. symbolize is its public face.
package symfile

import (
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// Options are described at symbolize.Options.
type Options struct {
	SymbolDirs []string
	Live       bool
	Signatures bool
}

// A Symbolizer finds and holds the files behind mappings. It and its Files are
// safe for concurrent use.
type Symbolizer struct {
	options Options
	store   *locate.Store

	kallsyms, kallsymsWithModules func() (*symtab.Kernel, error)

	mu    sync.Mutex
	files map[fileKey]*File
	held  map[string]*locate.Image // by build id

	// inUse keeps Close from unmapping what is being read.
	inUse  sync.RWMutex
	closed bool
}

type fileKey struct {
	path, buildID   string
	inode           uint64
	pid             int
	kernel, is32Bit bool
}

// New returns a Symbolizer, which the caller must close.
func New(options Options) *Symbolizer {
	s := &Symbolizer{
		options: options, store: locate.NewStore(options.SymbolDirs),
		files: map[fileKey]*File{}, held: map[string]*locate.Image{},
	}
	s.kallsyms = sync.OnceValues(func() (*symtab.Kernel, error) { return readKallsyms(false) })
	s.kallsymsWithModules = sync.OnceValues(func() (*symtab.Kernel, error) { return readKallsyms(true) })
	return s
}

// Close releases every file. Frames and names stay valid; sections do not.
func (s *Symbolizer) Close() error {
	s.store.Interrupt()
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.closed = true
	s.store.Close()
	return nil
}

// using runs read unless the Symbolizer is closed.
func (s *Symbolizer) using(read func()) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	if !s.closed {
		read()
	}
}

// Open gets hold of the file behind an executable mapping, and reads only its
// headers. Call it while the process lives: the file then stays available even
// if it is deleted or replaced. It uses no descriptor.
//
// Mappings of one file give the same File. Open never returns nil: a File that
// was not found names nothing, and its Problem says why.
func (s *Symbolizer) Open(m Mapping) *File {
	m.Path = strings.TrimSuffix(m.Path, " (deleted)")
	key := fileKey{path: m.Path, buildID: m.BuildID, kernel: m.Kernel}
	switch {
	case m.Generated():
		key = fileKey{path: anonymous, pid: m.PID}
	case m.Path == vdsoPath:
		key.is32Bit = m.is32Bit()
	case m.BuildID == "":
		key.inode = m.Inode
	}
	s.mu.Lock()
	known := s.files[key]
	current := known != nil && !s.mayBeOutdated(known)
	if current {
		known.opens++
	}
	s.mu.Unlock()
	if current {
		return known
	}
	f := newFile(s, key, m)
	s.using(f.hold)
	known = s.adopt(f)
	if known != f {
		f.free()
	} else if f.program != nil && f.program.Foreign() {
		// A container's debug files go with it.
		s.using(func() { f.localDebug() })
	}
	return known
}

// adopt returns the File for f's key: f, unless as good a one is known.
func (s *Symbolizer) adopt(f *File) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.files[f.key]; known != nil && !f.supersedes(known) {
		known.opens++
		return known
	}
	s.files[f.key], f.opens = f, 1
	if f.program != nil && f.program.ID != "" {
		s.held[f.program.ID] = f.program
	}
	return f
}

// mayBeOutdated reports whether another process could lead to a better file:
// the first one ended too soon, or the inode is all that identifies the file.
func (s *Symbolizer) mayBeOutdated(f *File) bool {
	return s.options.Live && f.mapping.isFile() && (f.program == nil || f.mapping.BuildID == "")
}

// shareWithID returns an intact file that another mapping led to, or nil. The caller must release it.
func (s *Symbolizer) shareWithID(id string) *locate.Image {
	s.mu.Lock()
	defer s.mu.Unlock()
	image := s.held[id]
	if image == nil || image.Check() != nil {
		return nil
	}
	s.store.Share(image)
	return image
}
