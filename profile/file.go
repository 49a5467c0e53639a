package profile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/pprofio"
)

// maxUnpacked bounds what a small, highly compressed file can make us allocate.
const maxUnpacked = 512 << 20

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxUnpacked>>20)

// Read parses a pprof profile, gzipped or not. It refuses one that unpacks to
// more than 512 MiB, or is past one of the limits in docs/profile-format.md.
func Read(r io.Reader) (*Profile, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(8)
	switch {
	case len(magic) == 0 && errors.Is(err, io.EOF):
		return nil, errors.New("it is empty; record it again")
	case len(magic) == 0:
		return nil, err
	case string(magic) == "PERFILE2":
		return nil, errors.New("it is a perf.data file; convert it with hwprof import")
	}
	data, err := readAll(buffered, sizeOf(r))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxUnpacked:
		return nil, refusal(errTooLarge)
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		packedSize := len(data)
		data, err = unpack(data)
		if err == nil {
			err = pprofio.CheckPacking(data, packedSize)
		}
		if err != nil {
			return nil, refusal(err)
		}
	}
	p, err := pprofio.Parse(data)
	if err != nil {
		return nil, refusal(err)
	}
	return fromPprof(p)
}

// sizeOf returns the size of a file, and 0 for another reader.
func sizeOf(r io.Reader) int64 {
	f, ok := r.(*os.File)
	if !ok {
		return 0
	}
	info, err := f.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// readAll reads up to one byte past the limit. With the size known, it allocates half of what io.ReadAll does.
func readAll(r io.Reader, size int64) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, min(size, maxUnpacked)+bytes.MinRead))
	_, err := content.ReadFrom(io.LimitReader(r, maxUnpacked+1))
	return content.Bytes(), err
}

// unpack allocates the size that gzip's trailer gives. Where that is too large
// or proves wrong, it first measures the content without keeping it.
func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	const maxRatio = 1032 // of deflate
	size := int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
	if size > min(maxUnpacked, maxRatio*int64(len(packed))) {
		size = 0
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, maxUnpacked+1-size))
	switch {
	case size+more > maxUnpacked:
		return nil, errTooLarge
	case err != nil || more == 0:
		return data, err
	}
	data = make([]byte, size+more)
	if err = r.Reset(bytes.NewReader(packed)); err == nil {
		_, err = io.ReadFull(r, data)
	}
	return data, err
}

// refusal adds the way out to the reason why a file cannot be read.
func refusal(cause error) error {
	if errors.Is(cause, errTooLarge) || errors.Is(cause, pprofio.ErrTooMany) {
		return fmt.Errorf("%w; record with fewer labels or a coarser --timeline", cause)
	}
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
	return errors.Join(pprofio.Write(packed, p.Pprof), packed.Close())
}

// WriteFile replaces the file at path in one step, so that a failure leaves
// the old one whole. A new file is private to its owner.
func (p *Profile) WriteFile(path string) error {
	var packed bytes.Buffer
	if err := p.Write(&packed); err != nil {
		return err
	}
	return outfile.Replace(path, packed.Bytes())
}
