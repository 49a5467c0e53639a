package stat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// An Output is where results go. A file is opened before the run, so that a
// bad path costs no run, and keeps its old content until there is new. It is
// written in place, so that intervals can be followed as they come.
type Output struct {
	file *os.File
	// owned is false for a standard stream. stale is set while the file holds
	// nothing of ours, and created if it did not exist before.
	owned, stale, created bool
}

// OpenOutput opens a file, standard output for "-", or standard error for "".
func OpenOutput(path string) (*Output, error) {
	switch path {
	case "":
		return &Output{file: os.Stderr}, nil
	case "-":
		return &Output{file: os.Stdout}, nil
	}
	old, err := os.Stat(path)
	created := errors.Is(err, fs.ErrNotExist)
	// /dev/stdout may lead to a file that the program is writing to.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(old, info) {
			return &Output{file: stream}, nil
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write the result: %w; give -o another path", err)
	}
	return &Output{file: file, owned: true, stale: old == nil || old.Mode().IsRegular(), created: created}, nil
}

func (o *Output) Write(p []byte) (int, error) {
	if o.stale {
		o.stale = false
		if err := o.file.Truncate(0); err != nil {
			return 0, err
		}
	}
	return o.file.Write(p)
}

// Close removes a new file that got no result.
func (o *Output) Close() error {
	if !o.owned {
		return nil
	}
	if o.created && o.stale {
		_ = os.Remove(o.file.Name()) // an empty file does no harm
	}
	return o.file.Close()
}
