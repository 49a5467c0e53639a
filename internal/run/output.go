package run

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hwprof/hwprof/profile"
)

// The default profile, and the one before it.
const (
	DefaultProfile  = "hwprof.pb.gz"
	PreviousProfile = "hwprof.old.pb.gz"
)

// Output is the path at which a profile is saved.
type Output string

// isStream reports whether a path names a pipe or a device, which is written in place.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Check says now whether Save will be refused, and changes nothing.
func (o Output) Check() error {
	if err := o.try(); err != nil {
		return fmt.Errorf("cannot write %s: %w; name another file with -o", o, withoutPath(err))
	}
	return nil
}

func (o Output) try() error {
	path := string(o)
	info, err := os.Stat(path)
	switch {
	case path == "" || path == "-":
		return errors.New("that is not a file name")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a directory")
	case info.Mode().Type() == fs.ModeNamedPipe:
		return nil // opening it would wait for its reader, and closing it would end that
	case isStream(path):
		return tryOpen(path)
	case o.keepsPrevious():
		if err := cmp.Or(tryReplace(path), tryReplace(o.previous())); err != nil {
			return err
		}
	default:
		if err := tryOpen(path); err != nil {
			return err
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil // a link to a file without a name, which is written in place
		}
		if err := tryReplace(path); err != nil {
			return err
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".hwprof")
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the directory %s does not exist", filepath.Dir(path))
	}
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

// tryReplace says whether another file may take the name.
func tryReplace(path string) error {
	switch info, err := os.Lstat(path); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a directory", path)
	// rmdir cannot remove a file, but first checks the right to, which /tmp gives only to the file's owner.
	case errors.Is(syscall.Rmdir(path), syscall.EPERM):
		return fmt.Errorf("%s belongs to another user, or is immutable", path)
	}
	return nil
}

func (o Output) previous() string { return filepath.Join(filepath.Dir(string(o)), PreviousProfile) }

func (o Output) keepsPrevious() bool { return filepath.Base(string(o)) == DefaultProfile }

// Save writes the profile. If that fails, the files that were there stay
// whole, and the error says where the profile went instead.
func (o Output) Save(p *profile.Profile) error {
	err := o.write(p)
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("cannot write %s: %w", o, withoutPath(err))
	home, _ := os.UserHomeDir()
	for _, dir := range []string{os.TempDir(), "/var/tmp", home, "/dev/shm"} {
		if f, err := os.CreateTemp(dir, "hwprof-*.pb.gz"); err == nil {
			if errors.Join(p.Write(f), f.Close()) == nil {
				return fmt.Errorf("%w; the profile is saved as %s instead", failure, f.Name())
			}
			_ = os.Remove(f.Name())
		}
	}
	return fmt.Errorf("%w, and no temporary or home directory has room for it either; free some space and record again", failure)
}

func (o Output) write(p *profile.Profile) error {
	path := string(o)
	info, err := os.Lstat(path)
	if err == nil && !info.Mode().IsRegular() {
		return p.WriteFile(path)
	}
	// The older two move only once the new one is safe on the disk. As a new
	// file, it is private even if the one that it replaces was not.
	staged := filepath.Join(filepath.Dir(path), ".hwprof"+rand.Text())
	if err := p.WriteFile(staged); err != nil {
		return err
	}
	defer os.Remove(staged)
	if info != nil && o.keepsPrevious() {
		// With a second link, the name holds a whole profile at every moment.
		older := staged + ".old"
		defer os.Remove(older)
		if os.Link(path, older) != nil {
			older = path
		}
		if err := os.Rename(older, o.previous()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Rename(staged, path)
}

// withoutPath drops the name of a temporary file from an error.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
