package locate

import (
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// Links finds the files that the DWARF in a debug file refers to.
type Links struct {
	store          *Store
	program, debug *Image
	packages       func() []*Image

	mu    sync.Mutex
	split map[string]*Image // nil for a path that has none
	used  []*Image
}

// Links returns the Links of a program whose DWARF is in debug, which may be the same file.
func (s *Store) Links(program, debug *Image) *Links {
	l := &Links{store: s, program: program, debug: debug, split: map[string]*Image{}}
	l.packages = sync.OnceValue(func() (found []*Image) {
		for _, image := range []*Image{program, debug} {
			for _, path := range image.places() {
				found = append(found, l.splitFile(image.view, path+".dwp"))
			}
		}
		for _, dir := range s.dirs {
			found = append(found, l.splitFile(View{}, filepath.Join(dir, filepath.Base(program.Path)+".dwp")))
		}
		return found
	})
	return l
}

// Supplement returns dwz's file of shared entries, or nil.
func (l *Links) Supplement(path, id string) *elffile.File {
	accept := func(image *Image) error {
		if _, own := image.SupplementLink(); !SameID(image.ID, id) && !SameID(own, id) || image.Section(".debug_str") == nil && image.Section(".debug_info") == nil {
			return ErrOtherBuild
		}
		return nil
	}
	s := l.store
	theirs := []string{path}
	if !filepath.IsAbs(path) {
		theirs = nil
		for _, place := range l.debug.places() {
			theirs = append(theirs, filepath.Join(filepath.Dir(place), path))
		}
	}
	ours := s.pathsByID(id, "debuginfo", ".debug")
	for _, dir := range s.dirs {
		ours = append(ours, filepath.Join(dir, filepath.Base(path)))
	}
	image := s.first(l.debug.view, theirs, accept)
	if image == nil {
		image = s.first(View{}, append(ours, s.dirIndex()[indexKey(id)]...), accept)
	}
	if image == nil {
		image, _ = s.Download(path, id, DebugFile)
		if image == nil {
			return nil
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used = append(l.used, image)
	return image.File
}

// SplitFiles yields the .dwp files of the program, and then the .dwo files
// with that name: where the compiler wrote it, beside the program, and in the
// symbol folders.
func (l *Links) SplitFiles(compDir, name string) iter.Seq[*elffile.File] {
	return func(yield func(*elffile.File) bool) {
		offer := func(image *Image) bool { return image == nil || yield(image.File) }
		for _, image := range l.packages() {
			if !offer(image) {
				return
			}
		}
		written, beside := filepath.Join(compDir, name), filepath.Dir(l.program.Path)
		if filepath.IsAbs(name) {
			written = name
		}
		for _, path := range []string{written, filepath.Join(beside, name), filepath.Join(beside, filepath.Base(name))} {
			if !offer(l.splitFile(l.program.view, path)) {
				return
			}
		}
		for _, dir := range l.store.dirs {
			for _, path := range []string{filepath.Clean("/" + name), filepath.Base(name)} {
				if !offer(l.splitFile(View{}, filepath.Join(dir, path))) {
					return
				}
			}
		}
	}
}

func (l *Links) splitFile(view View, path string) *Image {
	l.mu.Lock()
	defer l.mu.Unlock()
	image, tried := l.split[path]
	if !tried {
		image, _ = l.store.Open(view, path, func(image *Image) error {
			if image.Section(".debug_info.dwo") == nil {
				return ErrOtherBuild
			}
			return nil
		})
		l.split[path] = image
		if image != nil {
			l.used = append(l.used, image)
		}
	}
	return image
}

// Used returns the files found so far.
func (l *Links) Used() []*Image {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.used)
}
