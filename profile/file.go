package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/renameio/v2/maybe"
	"github.com/klauspost/compress/gzip"

	"github.com/hwprof/hwprof/internal/wire"
)

// maxUnpacked bounds what a small, highly compressed file can make us allocate.
const maxUnpacked = 512 << 20

// Read parses a pprof profile, gzipped or not. It refuses one that unpacks to
// more than 512 MiB.
func Read(r io.Reader) (*Profile, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(8)
	r = buffered
	switch {
	case len(magic) == 0 && errors.Is(err, io.EOF):
		return nil, errors.New("it is empty; record it again")
	case len(magic) == 0:
		return nil, err
	case string(magic) == "PERFILE2":
		return nil, errors.New("it is a perf.data file; convert it with hwprof import")
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, damaged(err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	if err != nil {
		return nil, damaged(err)
	}
	if len(data) > maxUnpacked {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB; record with fewer labels or a coarser --timeline", maxUnpacked>>20)
	}
	p, err := wire.Parse(data)
	if err != nil {
		return nil, damaged(err)
	}
	return fromPprof(p)
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or not a pprof profile (%w); copy or record it again", cause)
}

// ReadFile reads the profile at path.
func ReadFile(path string) (*Profile, error) {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; name a profile, or make one with hwprof record", err)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return p, nil
}

// Write writes the profile as gzipped pprof.
func (p *Profile) Write(w io.Writer) error {
	comments, err := p.comments()
	if err != nil {
		return err
	}
	defer func(own []string) { p.Pprof.Comments = own }(p.Pprof.Comments)
	p.Pprof.Comments = comments
	packed := gzip.NewWriter(w)
	return errors.Join(p.Pprof.WriteUncompressed(packed), packed.Close())
}

// WriteFile replaces the file at path in one step, so that a failure leaves
// the old one whole. A new file is private to its owner.
func (p *Profile) WriteFile(path string) error {
	var packed bytes.Buffer
	if err := p.Write(&packed); err != nil {
		return err
	}
	// Renaming would replace a device or pipe, such as /dev/null, with a file.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, packed.Bytes(), 0o600)
	}
	return maybe.WriteFile(path, packed.Bytes(), 0o600)
}
