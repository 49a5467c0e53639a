package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// A destination is what a path leads to.
type destination struct {
	path string      // without links
	info fs.FileInfo // nil if there is no such file yet
	// isOpen marks a file that somebody has open and that must not be replaced
	// or emptied: /dev/fd/N, or the file that our output is redirected to.
	isOpen bool
}

func (d destination) isStream() bool {
	return d.isOpen || d.info != nil && !d.info.Mode().IsRegular() && !d.info.IsDir()
}

// IsStream reports whether a path names a pipe, a device or an open file, which is written in place.
func IsStream(path string) bool {
	to, err := resolve(path)
	return err == nil && to.isStream()
}

// CheckPath returns an error if a path cannot be followed, or leads through a link or to a FIFO that another user planted.
func CheckPath(path string) error {
	_, err := resolve(path)
	return Cause(err)
}

// standardStream returns our standard output or error, if it is this file.
func (d destination) standardStream() *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		info, err := stream.Stat()
		if err == nil && os.SameFile(info, d.info) && info.Mode()&fs.ModeCharDevice == 0 {
			return stream
		}
	}
	return nil
}

var descriptorPath = regexp.MustCompile(`^(/dev|/proc/\d+(/task/\d+)?)/fd/\d+$`)

// maxLinks is the kernel's MAXSYMLINKS.
const maxLinks = 40

// resolve follows a path one name at a time, so that it sees who made each link on the way.
func resolve(path string) (destination, error) {
	if path == "" || path == "-" {
		return destination{}, errors.New("that is not a file name")
	}
	var to destination
	dir, names := split(".", path)
	for links := 0; len(names) > 0; {
		to, names = destination{path: filepath.Join(dir, names[0])}, names[1:]
		info, err := os.Lstat(to.path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && len(names) > 0:
			return to, fmt.Errorf("the directory %s does not exist", to.path)
		case errors.Is(err, fs.ErrNotExist):
			return to, nil
		case err != nil:
			return to, err
		case len(names) == 0 && descriptorPath.MatchString(filepath.ToSlash(to.path)):
			info, err = os.Stat(to.path)
			return destination{path: to.path, info: info, isOpen: true}, err
		case isPlanted(dir, info):
			return to, fmt.Errorf("%s is a link or FIFO that another user made in a shared directory", to.path)
		case info.Mode().Type() == fs.ModeSymlink:
			links++
			next, err := os.Readlink(to.path)
			if err != nil {
				return to, err
			}
			if links > maxLinks {
				return to, syscall.ELOOP
			}
			var first []string
			dir, first = split(dir, next)
			names = append(first, names...)
		case len(names) > 0 && info.Mode().IsRegular():
			return to, syscall.ENOTDIR
		default:
			dir, to.info = to.path, info
		}
	}
	to.isOpen = to.standardStream() != nil
	return to, nil
}

// split returns the directory at which a path starts, given the current one, and its names.
func split(current, path string) (dir string, names []string) {
	volume := filepath.VolumeName(path)
	path = filepath.ToSlash(path[len(volume):])
	switch {
	case strings.HasPrefix(path, "/"):
		current = volume + string(filepath.Separator)
	case volume != "":
		current = volume
	}
	return current, strings.Split(path, "/")
}

// isPlanted reports whether another user may have put a link or FIFO in dir to
// receive or redirect our output. It is the rule of Linux's fs.protected_symlinks
// and fs.protected_fifos, which not every system turns on, for any shared directory.
func isPlanted(dir string, entry fs.FileInfo) bool {
	maker := owner(entry)
	if entry.Mode()&(fs.ModeSymlink|fs.ModeNamedPipe) == 0 || maker == 0 || maker == os.Geteuid() {
		return false
	}
	parent, err := os.Stat(dir)
	if err != nil {
		return true
	}
	const byGroup, byAll = 0o020, 0o002
	return parent.Mode()&byAll != 0 || parent.Mode()&byGroup != 0 && maker != owner(parent)
}
