package symfile

import (
	"slices"

	"github.com/hwprof/hwprof/internal/object/locate"
)

// Release undoes one Open. After the last, the File names nothing, and its
// memory and its hold on deleted files are given up. Only a Symbolizer that
// meets new files without end needs it: Close releases all.
func (f *File) Release() {
	if f.owner.forget(f) {
		f.free()
	}
}

// forget counts one Open less, and reports whether that was the last.
func (s *Symbolizer) forget(f *File) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.opens--
	if f.opens != 0 {
		return false
	}
	if s.files[f.key] == f {
		delete(s.files, f.key)
	}
	if f.program != nil && s.held[f.program.ID] == f.program {
		delete(s.held, f.program.ID)
	}
	return true
}

func (f *File) free() {
	f.inUse.Lock()
	defer f.inUse.Unlock()
	f.released = true
	images := slices.DeleteFunc(f.usedImages(), func(image *locate.Image) bool { return image == f.program })
	for _, image := range append(images, f.program) {
		f.owner.store.Release(image)
	}
}

// evict takes the files out of resident memory, where a long recording would collect them.
func (f *File) evict() {
	for _, image := range f.usedImages() {
		image.Evict()
	}
}

// using runs read unless the File has been released, or its Symbolizer closed.
func (f *File) using(read func()) {
	f.inUse.RLock()
	defer f.inUse.RUnlock()
	if !f.released {
		f.owner.using(read)
	}
}
