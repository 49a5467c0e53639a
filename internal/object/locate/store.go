// Package locate finds the files that name a program's code, checks that
// they are the right ones, and holds them. It treats every path that comes
// from a process or from inside a file as untrusted.
package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// maxImages keeps well below the kernel's limit of 65,530 mappings.
const maxImages = 30000

// A Store holds mapped files until it is closed. It keeps no descriptor for them.
type Store struct {
	dirs       []string
	created    time.Time
	ctx        context.Context
	cancel     context.CancelCauseFunc
	log        io.Writer // see Attend
	debuginfod func() *debuginfodSettings
	dirIndex   func() map[string][]string

	mu       sync.Mutex
	images   map[*Image]int // how many hold each
	tempDirs []heldDir
	reported time.Time // when a download was last reported
}

// NewStore returns a Store that also looks in dirs.
func NewStore(dirs []string) *Store {
	s := &Store{dirs: dirs, created: time.Now(), images: map[*Image]int{}}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.debuginfod = sync.OnceValue(readDebuginfodSettings)
	s.dirIndex = sync.OnceValue(s.indexDirs)
	return s
}

// Interrupt ends downloads, now and later.
func (s *Store) Interrupt() { s.cancel(ErrInterrupted) }

// Close releases every file. Nothing may read them afterwards.
func (s *Store) Close() {
	s.Interrupt()
	s.mu.Lock()
	defer s.mu.Unlock()
	for image := range s.images {
		mapped.Unmap(image.data)
	}
	for _, dir := range s.tempDirs {
		_ = dir.file.Close()
	}
	clear(s.images)
	s.tempDirs = nil
}

// An Image is an ELF file in memory.
type Image struct {
	*elffile.File
	Path string
	ID   string // the build id
	Info fs.FileInfo

	view        View
	data        []byte
	fingerprint uint32
}

// NewImage parses an ELF file.
func NewImage(path string, data []byte) (*Image, error) {
	image := &Image{Path: path, data: data}
	return image, mapped.Guard(func() (err error) {
		if image.File, err = elffile.Parse(data); err == nil {
			image.ID, image.fingerprint = image.BuildID(), image.Fingerprint()
		}
		return err
	})
}

// Open maps the ELF file at a path, if accept has no objection.
func (s *Store) Open(view View, path string, accept func(*Image) error) (*Image, error) {
	f, info, err := view.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := mapped.Map(f, info.Size())
	if err != nil {
		return nil, err
	}
	image, err := NewImage(path, data)
	if err == nil {
		image.Info, image.view = info, view
		err = mapped.Guard(func() error { return accept(image) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && len(s.images) >= maxImages {
		err = fmt.Errorf("hwprof already holds its limit of %d files", maxImages)
	}
	if err != nil {
		mapped.Unmap(data)
		return nil, err
	}
	image.Evict() // most files are never read again
	s.images[image] = 1
	return image, nil
}

// Share adds a holder to an image.
func (s *Store) Share(image *Image) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.images[image] > 0 {
		s.images[image]++
	}
}

// Release takes a holder from an image, and unmaps it with the last. It
// ignores an image that the store does not have.
func (s *Store) Release(image *Image) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if holders := s.images[image]; holders > 1 {
		s.images[image]--
	} else if holders == 1 {
		delete(s.images, image)
		mapped.Unmap(image.data)
	}
}

// Evict takes a mapped file out of resident memory until it is read again.
func (i *Image) Evict() {
	if i != nil && i.Info != nil {
		mapped.Evict(i.data)
	}
}

// ErrOverwritten is the error for a file that changed while it was held.
var ErrOverwritten = errors.New("it was overwritten while it was in use")

// Check reports whether the file still has the content that it was opened with.
func (i *Image) Check() error {
	return mapped.Guard(func() error {
		if i.Fingerprint() != i.fingerprint {
			return ErrOverwritten
		}
		if i.ID != "" || i.Info == nil {
			return nil
		}
		// Without a build id, another build can have the same headers.
		if f, now, err := i.view.Open(i.Path); err == nil {
			_ = f.Close()
			if os.SameFile(now, i.Info) && !now.ModTime().Equal(i.Info.ModTime()) {
				return ErrOverwritten
			}
		}
		return nil
	})
}

// SameID compares build ids. Old versions of perf pad them to 20 bytes.
func SameID(a, b string) bool {
	return a != "" && b != "" && strings.EqualFold(strings.TrimRight(a, "0"), strings.TrimRight(b, "0"))
}
