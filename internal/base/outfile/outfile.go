// Package outfile is the one way in which hwprof writes a file. It refuses to
// destroy what the user may still want, and a failure leaves the old file whole.
package outfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Target is a file that a command is asked to write.
type Target struct {
	Path string
	Flag string // the one that named it, such as -o
	Kind Kind
	// Inputs are the files that the command reads, and InputsAre says what to
	// call one in a refusal, such as "the recording itself".
	Inputs    []string
	InputsAre string
	// Previous, if set, is the path to which the file that is replaced moves.
	Previous string
	// Force allows replacing an executable, an input or a file of another kind.
	Force bool
}

// Save checks the target again, since a long run may have changed it, and writes all of content.
func (t Target) Save(ctx context.Context, content []byte) error {
	w := t.Writer(ctx)
	_, err := w.Write(content)
	return errors.Join(err, w.Close())
}

// A Writer replaces its target with the first Write, in one step, and appends
// later ones. Until then the old file stays as it is.
type Writer struct {
	target Target
	ctx    context.Context // once it is done, a pipe that nobody reads is given up
	saved  string          // the regular file that the first Write made
	stream *os.File        // nil until a Write has to append
}

// Writer returns a writer, without touching the file yet.
func (t Target) Writer(ctx context.Context) *Writer { return &Writer{target: t, ctx: ctx} }

func (w *Writer) Write(content []byte) (int, error) {
	if w.stream == nil && w.saved == "" {
		if err := w.target.Check(); err != nil {
			return 0, err
		}
	}
	if err := w.write(content); err != nil {
		return 0, w.target.failure(err)
	}
	return len(content), nil
}

func (w *Writer) write(content []byte) error {
	if w.stream != nil {
		return writeStream(w.ctx, w.stream, content)
	}
	to, err := resolve(w.target.Path)
	if err != nil {
		return err
	}
	if w.saved == "" && !to.isStream() {
		if err := replace(to, content, w.target.Kind.mode(to.info), w.target.Previous); err != nil {
			return err
		}
		w.saved = to.path
		return nil
	}
	if w.stream, err = openStream(to); err != nil {
		return err
	}
	return writeStream(w.ctx, w.stream, content)
}

// Close closes what the writer has opened.
func (w *Writer) Close() error {
	if w.stream == nil || w.stream == os.Stdout || w.stream == os.Stderr {
		return nil
	}
	return w.stream.Close()
}

// Replace writes a private file at path, whatever was there. It is for
// programs that use hwprof as a library, and so choose their own files.
func Replace(path string, content []byte) error {
	w := Target{Path: path, Kind: Profile}.Writer(context.Background())
	return errors.Join(w.write(content), w.Close())
}

// replace writes a new file beside the old one, and renames it once it is safe on the disk.
func replace(to destination, content []byte, mode fs.FileMode, previous string) error {
	staged := filepath.Join(filepath.Dir(to.path), ".hwprof"+rand.Text())
	f, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	_, err = f.Write(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if to.info != nil && previous != "" {
		// With a second link, the name holds a whole file at every moment.
		older := staged + ".old"
		defer os.Remove(older)
		if os.Link(to.path, older) != nil {
			older = to.path
		}
		if err := os.Rename(older, previous); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Rename(staged, to.path)
}

func (t Target) failure(cause error) error {
	return fmt.Errorf("cannot write the %s %s: %w; name another file with %s", t.Kind.Name, t.Path, Cause(cause), t.Flag)
}

// Cause drops the operation and the file's name, which may be a temporary one, from an error.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// Rescue writes content that its target did not take to a new private file in
// the first temporary or home directory with room. pattern is as for os.CreateTemp.
func Rescue(pattern string, content []byte) (path string, ok bool) {
	home, _ := os.UserHomeDir()
	for _, dir := range []string{os.TempDir(), "/var/tmp", home, "/dev/shm"} {
		f, err := os.CreateTemp(dir, pattern)
		if err != nil {
			continue
		}
		_, err = f.Write(content)
		if errors.Join(err, f.Close()) == nil {
			return f.Name(), true
		}
		_ = os.Remove(f.Name())
	}
	return "", false
}
