package locate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Wanted describes the program or library behind a mapping.
type Wanted struct {
	Path string
	// ID is the build id. Where it is "", a non-zero Inode must match.
	ID    string
	Inode uint64
	// Without an ID, the file may not have been written after a non-zero Time.
	Time time.Time
}

// ErrOtherBuild is the error for a file that is not the one that was recorded.
var ErrOtherBuild = errors.New("the file there is not the one that ran")

// Accept objects to another file than the wanted one.
func (w Wanted) Accept(image *Image) error {
	switch {
	case w.ID != "" && !SameID(w.ID, image.ID):
		return fmt.Errorf("%w (build id %s, not %s)", ErrOtherBuild, cmp.Or(image.ID, "none"), w.ID)
	case w.ID == "" && (w.Inode != 0 && w.Inode != Inode(image.Info) || !w.Time.IsZero() && image.Info.ModTime().After(w.Time)):
		return fmt.Errorf("%w, or nothing shows that it is: no build id was recorded", ErrOtherBuild)
	}
	return nil
}

// Running opens the file that a process has mapped at [start, end), even if it
// has been deleted or replaced, or is in another mount namespace. By now the
// process may have mapped something else there, or ended.
func (s *Store) Running(pid int, start, end uint64, w Wanted) (*Image, error) {
	p, alive := FindProcess(pid)
	image, err := s.Open(p.View, w.Path, w.Accept)
	// With nothing to check a file by, the kernel's own link is the better proof.
	if alive && (err != nil || w.ID == "" && w.Inode == 0) {
		// The first needs privileges; the second serves anyone for the program itself.
		for _, link := range []string{fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, start, end), fmt.Sprintf("/proc/%d/exe", pid)} {
			target, _ := os.Readlink(link)
			if w.ID == "" && w.Inode == 0 && strings.TrimSuffix(target, " (deleted)") != w.Path {
				continue
			}
			if linked, linkErr := s.Open(View{}, link, w.Accept); linkErr == nil {
				if image != nil {
					s.Release(image)
				}
				image, err = linked, nil
				break
			}
		}
	}
	if err != nil && p.Foreign() && w.ID != "" {
		if ours, ourErr := s.Open(View{user: p.user}, w.Path, w.Accept); ourErr == nil {
			image, err, p.root = ours, nil, ""
		}
	}
	if err != nil {
		return nil, err
	}
	image.Path, image.view = w.Path, p.View
	if !alive {
		image.view = OwnerView(image.Info)
	}
	return image, nil
}

// Foreign reports whether the file came from another mount namespace or root.
func (i *Image) Foreign() bool { return i.view.Foreign() }

// Stored looks for a copy of a program: in the symbol folders, and in the
// caches of perf and debuginfod. Without a build id, a file of the same name in
// a symbol folder is taken on the user's word.
func (s *Store) Stored(w Wanted) *Image {
	var paths []string
	for _, dir := range s.dirs {
		paths = append(paths, filepath.Join(dir, filepath.Clean("/"+w.Path)), filepath.Join(dir, filepath.Base(w.Path)))
	}
	w.Inode, w.Time = 0, time.Time{}
	accept := func(image *Image) error {
		if !image.HasCode() {
			return fs.ErrNotExist
		}
		return w.Accept(image)
	}
	found := s.first(View{}, append(paths, s.pathsByID(w.ID, "executable", "", "/elf", "/vdso")...), accept)
	if found != nil || w.ID == "" {
		return found
	}
	return s.first(View{}, s.dirIndex()[indexKey(w.ID)], accept)
}

// HasCode tells a program from its debug file, which keeps only the headers of the code.
func (i *Image) HasCode() bool { return i.Section(".text") != nil || len(i.Sections) == 0 }

func (s *Store) first(view View, paths []string, accept func(*Image) error) *Image {
	for _, path := range paths {
		if image, err := s.Open(view, path, accept); err == nil {
			return image
		}
	}
	return nil
}

// Kallsyms opens perf's copy of the symbols of a kernel, or returns nil.
func (s *Store) Kallsyms(id string) *os.File {
	for _, path := range s.pathsByID(id, "kallsyms", "/kallsyms") {
		if f, _, err := (View{}).Open(path); err == nil {
			return f
		}
	}
	return nil
}
