package perfdata

import (
	"bytes"
	"encoding/binary"
)

var le = binary.LittleEndian

// fields reads perf's own structures. Past the end it yields zeros and sets short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) bytes(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number(size uint64) uint64 {
	var word [8]byte
	copy(word[:], f.bytes(size))
	return le.Uint64(word[:])
}

func (f *fields) u32() uint64 { return f.number(4) }
func (f *fields) u64() uint64 { return f.number(8) }

func (f *fields) words(count uint64) (words []uint64) {
	f.repeat(count, func() { words = append(words, f.u64()) })
	return words
}

// string reads a length and that many bytes, padded with zeros.
func (f *fields) string() string { return untilZero(f.bytes(f.u32())) }

func (f *fields) strings() (list []string) {
	f.repeat(f.u32(), func() { list = append(list, f.string()) })
	return list
}

// repeat stops at the end of the input, whatever count that claims.
func (f *fields) repeat(count uint64, read func()) {
	for ; count > 0 && !f.short; count-- {
		read()
	}
}

func untilZero(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
