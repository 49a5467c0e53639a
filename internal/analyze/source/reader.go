// Package source knows the source files that a profile names. A recording
// stores short hashes of their lines, never the text (docs/profile-format.md).
// These line up two builds, and tell whether a file is the one that was recorded.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/profile"
)

// maxSize bounds what is read of a path that a profile may name at will.
const maxSize = 16 << 20

// A File is the text of a source file.
type File struct {
	Lines []string // nil if the file cannot be read, or may not be shown
	// Path is where the lines are on this machine.
	Path string
	// Problem says why there are no lines, or why they may be the wrong ones.
	Problem string
}

// A Reader reads the source of one profile.
type Reader struct {
	paths    Map
	recorded Fingerprints
	ended    time.Time
	files    map[string]File
}

// NewReader returns a Reader for the files that p names.
func NewReader(p *profile.Profile, paths Map) *Reader {
	r := &Reader{paths: paths, recorded: ReadFingerprints(p), files: map[string]File{}}
	if p.Pprof.TimeNanos > 0 {
		r.ended = time.Unix(0, p.Pprof.TimeNanos+p.Pprof.DurationNanos)
	}
	return r
}

// Read returns the file that the profile knows by path. It has lines only if it matches its
// fingerprint or, without one, if the user can be taken to want it shown.
func (r *Reader) Read(path string) File {
	file, ok := r.files[path]
	if !ok {
		file = r.read(path)
		r.files[path] = file
	}
	return file
}

func (r *Reader) read(path string) File {
	local, named := r.paths.Local(path)
	content, modified, err := readRegular(locate.View{}, local, maxSize)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) { // under -trimpath, app/main.go may lie beside the program app
		return File{Problem: local + " is missing; if it has moved, give --source-map OLD=NEW"}
	}
	if err != nil {
		return File{Problem: err.Error()}
	}
	file := File{Path: resolve(local)}
	_, known := r.recorded[path]
	switch {
	case r.recorded.Changed(path, content):
		return File{Problem: local + " has changed since it was recorded, so it is not shown; record again, or restore it"}
	case r.recorded[path].Digest == "" && !mayShow(local, named):
		return File{Problem: local + " is not shown, since the profile has no fingerprint of it and it is no source file" +
			" under the current folder; to show it, give --source-map PATH=PATH with its path, or with its folder if it is source"}
	case r.recorded.Doubtful(path):
		file.Problem = local + " may have changed since the build: it was newer than the program, or differed between runs"
	case !known && local == path && !r.ended.IsZero() && modified.After(r.ended):
		file.Problem = local + " may have changed: it was written after the recording"
	}
	decoded := string(text.Decode(content))
	file.Lines = strings.Split(strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded), "\n"), "\n")
	return file
}

func readRegular(view locate.View, path string, limit int64) (content []byte, modified time.Time, err error) {
	f, info, err := view.Open(path)
	if err != nil {
		return nil, modified, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, modified, fmt.Errorf("%s is over the limit of %d MiB for source, so it is not read", path, limit>>20)
	}
	// Files in /proc have size 0, and some never end.
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(f, info.Size()))
	return buffer.Bytes(), info.ModTime(), err
}
