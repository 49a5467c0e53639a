package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A compressed section may not claim more than this, so that a small file
// cannot ask for much memory. Deflate itself cannot pass 1,032 to 1.
const (
	maxInflated = 8 << 30
	maxRatio    = 1100
)

// Section returns the section with that name if its content is in this file.
// Of several it returns the last: type units precede the main one in a .dwo.
func (f *File) Section(name string) *Section {
	suffix, isDebug := strings.CutPrefix(name, ".debug")
	for i := len(f.Sections) - 1; i >= 0; i-- {
		s := &f.Sections[i]
		if s.Type != elf.SHT_NOBITS && (s.Name == name || isDebug && strings.HasPrefix(s.Name, ".zdebug") && s.Name[len(".zdebug"):] == suffix) {
			return s
		}
	}
	return nil
}

// Raw returns a section as it is stored, or nil if it is absent or cut off.
func (f *File) Raw(s *Section) []byte {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil
	}
	return f.span(s.Offset, s.Size)
}

// Data returns the inflated content of a section, or nil if there is none.
func (f *File) Data(name string) ([]byte, error) {
	data, deflated, err := f.unpack(f.Section(name))
	if deflated != nil {
		err = inflate(data, deflated, func(int) {})
	}
	if err != nil {
		return nil, sectionError(name, err)
	}
	return data, nil
}

func sectionError(name string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("its section %s is damaged (%w)", name, cause)
}

// unpack returns a section's content, or room for it and the zlib stream that fills it.
func (f *File) unpack(s *Section) (data, deflated []byte, err error) {
	raw := f.Raw(s)
	var method elf.CompressionType
	var size uint64
	switch {
	case s == nil:
		return nil, nil, nil
	case raw == nil:
		return nil, nil, io.ErrUnexpectedEOF
	case s.Flags&elf.SHF_COMPRESSED != 0 && len(raw) >= 3*f.word:
		method, size, raw = elf.CompressionType(le.Uint32(raw)), f.wordAt(raw, f.word), raw[3*f.word:]
	case strings.HasPrefix(s.Name, ".zdebug") && len(raw) >= 12 && string(raw[:4]) == "ZLIB":
		method, size, raw = elf.COMPRESS_ZLIB, binary.BigEndian.Uint64(raw[4:]), raw[12:]
	default:
		return raw, nil, nil
	}
	limit := inflatedLimit(raw)
	if size > limit {
		return nil, nil, fmt.Errorf("it claims %d bytes, over the limit of %d", size, limit)
	}
	data = make([]byte, size)
	switch method {
	case elf.COMPRESS_ZLIB:
		return data, raw, nil
	case elf.COMPRESS_ZSTD:
		r, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, nil, err
		}
		defer r.Close()
		data, err = r.DecodeAll(raw, data[:0])
		return data, nil, err
	}
	return nil, nil, fmt.Errorf("unknown compression %d", method)
}

func inflatedLimit(raw []byte) uint64 { return min(maxInflated, uint64(len(raw))*maxRatio) }

// DebugLink returns the name and checksum of the separate debug file, or "".
func (f *File) DebugLink() (name string, sum uint32) {
	link := f.Raw(f.Section(".gnu_debuglink"))
	if len(link) < 8 {
		return "", 0
	}
	return string(CString(link, 0)), le.Uint32(link[len(link)-4:])
}

// SupplementLink returns the path and id of the file into which dwz moved
// the DWARF that several files share, or "". In that file itself, the DWARF 5
// form gives only the id.
func (f *File) SupplementLink() (path, id string) {
	link := f.Raw(f.Section(".gnu_debugaltlink"))
	standard, _ := f.Data(".debug_sup")
	if len(standard) > 3 {
		link = standard[3:] // after the version and a flag
	}
	name, sum, _ := bytes.Cut(link, []byte{0})
	if len(standard) > 3 && len(sum) > 0 {
		sum = sum[1:] // after its length
	}
	if len(sum) > maxBuildID {
		return "", ""
	}
	return string(CString(name, 0)), hex.EncodeToString(sum)
}

// MiniDebugInfo returns the file of symbols packed in .gnu_debugdata, or nil.
func (f *File) MiniDebugInfo() (*File, error) {
	packed := f.Raw(f.Section(".gnu_debugdata"))
	if packed == nil {
		return nil, nil
	}
	var data []byte
	var inner *File
	r, err := xz.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, int64(inflatedLimit(packed))))
	}
	if err == nil {
		inner, err = Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("its section .gnu_debugdata is damaged (%w)", err)
	}
	return inner, nil
}

// IsRust reports whether rustc compiled some of the file.
func (f *File) IsRust() bool {
	return bytes.Contains(f.Raw(f.Section(".comment")), []byte("rustc version"))
}
