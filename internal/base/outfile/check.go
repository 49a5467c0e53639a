package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Check says now whether writing will be refused, and changes nothing.
func (t Target) Check() error {
	to, err := resolve(t.Path)
	if err == nil {
		err = t.checkAccess(to)
	}
	if err != nil {
		return t.failure(err)
	}
	replaced := []destination{to}
	if t.Previous != "" && to.info != nil && !to.isStream() {
		previous := destination{path: t.Previous}
		previous.info, _ = os.Lstat(t.Previous) // nil if there is none
		if err := checkRename(previous); err != nil {
			return t.failure(err)
		}
		replaced = append(replaced, previous)
	}
	for i, old := range replaced {
		what := t.worthKeeping(old)
		if what != "" && !t.Force {
			return fmt.Errorf("%s is %s, so it is left alone; "+
				"%s takes the name of the %s to write. Add --force, or write to another file",
				[]string{t.Path, t.Previous}[i], what, t.Flag, t.Kind.Name)
		}
	}
	return nil
}

// worthKeeping says what a file is, if the user is unlikely to want it replaced.
func (t Target) worthKeeping(old destination) string {
	isOld := func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, old.info)
	}
	switch {
	case old.info == nil:
		return ""
	case old.info.Mode().Type() == fs.ModeDevice:
		return "a block device"
	case !old.info.Mode().IsRegular():
		return ""
	case slices.ContainsFunc(t.Inputs, isOld):
		return t.InputsAre
	case old.isOpen: // it is appended to
		return ""
	case t.Kind.matchesFile(old.path): // even if executable, as every file is on a FAT or Windows mount
		return ""
	case old.info.Mode()&0o111 != 0:
		return "an executable"
	case old.info.Size() > 0:
		return "not " + t.Kind.Earlier
	}
	return ""
}

// checkAccess says whether the system will let us write.
func (t Target) checkAccess(to destination) error {
	switch {
	case to.info == nil:
	case to.info.IsDir():
		return errors.New("it is a directory")
	case to.info.Mode().Type() == fs.ModeNamedPipe:
		return nil // opening it would wait for its reader, and closing it would end that
	case to.standardStream() != nil:
		return nil
	case to.isStream():
		return tryOpen(to.path)
	case t.Previous == "" && !t.Force: // respect a file that was made read-only
		if err := tryOpen(to.path); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := checkRename(to); err != nil {
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(to.path), ".hwprof")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func tryOpen(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// checkRename says whether another file may take a name. In a sticky directory,
// such as /tmp, that is up to root and the owners of the file and the directory.
func checkRename(old destination) error {
	if old.info == nil {
		return nil
	}
	if old.info.IsDir() {
		return fmt.Errorf("%s is a directory", old.path)
	}
	dir, err := os.Stat(filepath.Dir(old.path))
	if err != nil {
		return err
	}
	allowed := []int{0, owner(old.info), owner(dir)}
	if dir.Mode()&fs.ModeSticky != 0 && !slices.Contains(allowed, os.Geteuid()) {
		return fmt.Errorf("%s belongs to another user", old.path)
	}
	return nil
}
