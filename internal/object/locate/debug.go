package locate

import (
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

const (
	systemDebugDir = "/usr/lib/debug"
	maxIndexed     = 100000 // files looked at in the symbol folders
)

func isID(id string) bool {
	_, err := hex.DecodeString(id)
	return err == nil && len(id) >= 4
}

func idPath(root, id string) string { return filepath.Join(root, ".build-id", id[:2], id[2:]) }

// pathsByID lists where our own folders keep files by build id: under .build-id
// with each suffix, as distributions and perf do, and in debuginfod's layout.
func (s *Store) pathsByID(id, kind string, suffixes ...string) (paths []string) {
	id = strings.ToLower(id)
	if !isID(id) {
		return nil
	}
	roots := append(s.dirs[:len(s.dirs):len(s.dirs)], systemDebugDir)
	perfCache := os.Getenv("PERF_BUILDID_DIR")
	if perfCache != "" {
		roots = append(roots, perfCache)
	} else if home, err := os.UserHomeDir(); err == nil {
		roots = append(roots, filepath.Join(home, ".debug"))
	}
	for _, root := range roots {
		for _, suffix := range suffixes {
			paths = append(paths, idPath(root, id)+suffix)
		}
	}
	for _, dir := range s.dirs {
		paths = append(paths, filepath.Join(dir, id, kind))
	}
	if cache, err := downloadDir(); err == nil {
		paths = append(paths, filepath.Join(cache, id, kind))
	}
	return paths
}

// Debug looks on this machine for the debug file of a program. program is nil
// if only its path and build id are known. useful says what the file must have.
func (s *Store) Debug(program *Image, w Wanted, useful func(*elffile.File) bool) *Image {
	var link string
	var sum uint32
	var view View
	if program != nil {
		view, w.ID = program.view, program.ID
		_ = mapped.Guard(func() error {
			link, sum = program.DebugLink()
			return nil
		})
	}
	accept := func(image *Image) error {
		if !useful(image.File) || !SameID(image.ID, w.ID) && (w.ID != "" || link == "" || image.Checksum() != sum) {
			return ErrOtherBuild
		}
		return nil
	}
	base := filepath.Base(w.Path)
	var ours, theirs []string
	for _, dir := range s.dirs {
		ours = append(ours, filepath.Join(dir, filepath.Base(link)), filepath.Join(dir, base+".debug"),
			filepath.Join(dir, base), filepath.Join(dir, filepath.Clean("/"+w.Path)))
	}
	ours = append(ours, s.pathsByID(w.ID, "debuginfo", ".debug", "/debug", "/elf")...)
	if link != "" {
		for _, path := range program.places() {
			dir := filepath.Dir(path)
			theirs = append(theirs, filepath.Join(dir, link), filepath.Join(dir, ".debug", link), filepath.Join(systemDebugDir, dir, link))
		}
	}
	if view.Foreign() && isID(w.ID) {
		theirs = append(theirs, idPath(systemDebugDir, w.ID)+".debug")
	}
	image := s.first(View{}, ours, accept)
	if image == nil {
		image = s.first(view, theirs, accept)
	}
	if image == nil && w.ID != "" {
		image = s.first(View{}, s.dirIndex()[indexKey(w.ID)], accept)
	}
	if image != nil && program != nil && image.view.user == nil {
		image.view.user = view.user // the program chose this file, and so what it refers to
	}
	return image
}

// places returns the file's absolute path, and its real one if that differs.
func (i *Image) places() []string {
	path, _ := filepath.Abs(i.Path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path && !i.Foreign() {
		return []string{path, resolved}
	}
	return []string{path}
}

func indexKey(id string) string { return strings.TrimRight(strings.ToLower(id), "0") }

// indexDirs lists the ELF files anywhere under the symbol folders by build id.
func (s *Store) indexDirs() map[string][]string {
	index := map[string][]string{}
	seen := 0
	for _, dir := range s.dirs {
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			seen++
			if seen > maxIndexed {
				return fs.SkipAll
			}
			path := filepath.Join(dir, name)
			if err == nil && !entry.IsDir() {
				_, _ = s.Open(View{}, path, func(image *Image) error {
					index[indexKey(image.ID)] = append(index[indexKey(image.ID)], path)
					return ErrOtherBuild // do not keep it
				})
			}
			return nil
		})
	}
	return index
}
