package simulate

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A standIn is a copy of a program, whose debug information valgrind does not
// find. Valgrind has no option to leave it unread, and gives up on some, such
// as the DWARF 5 of clang. Names and lines still come from the original.
type standIn struct{ original, copy string }

// makeStandIn copies the program at path into dir. Both of its paths are as valgrind will give them.
func makeStandIn(path, dir string) (s standIn, err error) {
	if s.original, err = realPath(path); err != nil {
		return s, err
	}
	if dir, err = realPath(dir); err != nil {
		return s, err
	}
	from, err := os.Open(s.original)
	if err != nil {
		return s, err
	}
	defer from.Close()
	nameAt, err := findDebugName(from)
	if err != nil {
		return s, err
	}
	s.copy = filepath.Join(dir, "copy", filepath.Base(path))
	if err := os.Mkdir(filepath.Dir(s.copy), 0o700); err != nil {
		return s, err
	}
	to, err := os.OpenFile(s.copy, os.O_WRONLY|os.O_CREATE, 0o700)
	if err != nil {
		return s, err
	}
	if _, err = io.Copy(to, from); err == nil {
		_, err = to.WriteAt([]byte("_"), nameAt)
	}
	return s, errors.Join(err, to.Close())
}

// findDebugName returns the offset of the name of the section .debug_info, if a copy of the program can run elsewhere.
func findDebugName(program io.ReaderAt) (int64, error) {
	file, err := elf.NewFile(program)
	if err != nil {
		return 0, err
	}
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_NEEDED} {
		paths, _ := file.DynString(tag) // none in a static program
		if slices.ContainsFunc(paths, func(p string) bool { return strings.Contains(p, "ORIGIN") }) {
			return 0, errors.New("it finds libraries by its own path")
		}
	}
	names := file.Section(".shstrtab")
	if names != nil {
		content, _ := names.Data() // NewFile has read it
		i := bytes.Index(content, []byte(".debug_info\x00"))
		if i >= 0 {
			return int64(names.Offset) + int64(i), nil
		}
	}
	return 0, errors.New("its debug information is in another file")
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// source returns the file to take names and lines from.
func (s standIn) source(path string) string {
	if path == s.copy {
		return s.original
	}
	return path
}
