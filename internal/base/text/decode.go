package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8. A byte-order mark selects UTF-16 and is
// dropped; bytes that are not valid become U+FFFD.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Decode is NewReader for a file that is already in memory.
func Decode(content []byte) []byte {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(content))) // neither the reader nor the decoders can fail
	return decoded
}
