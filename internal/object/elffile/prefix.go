package elffile

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// A LazySection is inflated only as far as it is read. It is safe for concurrent use.
type LazySection struct {
	file *File
	name string

	mu       sync.Mutex
	opened   bool
	data     []byte
	ready    uint64    // bytes of data that are filled
	inflater io.Reader // nil unless the rest is still to be filled
	err      error
}

// Lazy returns a section without touching it. One that is absent is empty.
func (f *File) Lazy(name string) *LazySection { return &LazySection{file: f, name: name} }

// Prefix returns the section's first n bytes at least, or all of it if it is shorter.
func (s *LazySection) Prefix(n uint64) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opened {
		s.opened = true
		var deflated []byte
		s.data, deflated, s.err = s.file.unpack(s.file.Section(s.name))
		if deflated == nil {
			s.ready = uint64(len(s.data))
		} else {
			s.inflater, s.err = zlib.NewReader(bytes.NewReader(deflated))
		}
	}
	n = min(n, uint64(len(s.data)))
	if s.err == nil && s.ready < n {
		var read int
		read, s.err = io.ReadFull(s.inflater, s.data[s.ready:n])
		s.ready += uint64(read)
	}
	if s.err != nil {
		return nil, sectionError(s.name, s.err)
	}
	return s.data[:s.ready], nil
}
