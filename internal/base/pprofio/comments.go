package pprofio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Comments returns the comments of a gzipped profile. It skips the samples as they
// go by, so it takes a fraction of Parse's time, and next to none of its memory.
func Comments(packed io.Reader) ([]string, error) {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	kept, err := stringsAndComments(bufio.NewReader(io.LimitReader(unpacked, maxCommentBytes)))
	if err != nil {
		return nil, err
	}
	p, err := Parse(kept)
	if err != nil {
		return nil, err
	}
	return p.Comments, nil
}

// stringsAndComments returns an encoded profile without its other fields.
func stringsAndComments(r *bufio.Reader) ([]byte, error) {
	var kept bytes.Buffer
	for {
		tag, err := binary.ReadUvarint(r)
		if errors.Is(err, io.EOF) {
			return kept.Bytes(), nil
		}
		value, valueErr := binary.ReadUvarint(r)
		if err != nil || valueErr != nil {
			return nil, errCutShort
		}
		number, kind := tag>>3, tag&7
		wanted := number == profileString || number == profileComment
		if wanted {
			kept.Write(binary.AppendUvarint(binary.AppendUvarint(kept.AvailableBuffer(), tag), value))
		}
		length := min(value, maxCommentBytes)
		switch {
		case kind == varint:
		case kind != delimited:
			err = errWireType
		case wanted:
			_, err = io.CopyN(&kept, r, int64(length))
		default:
			_, err = r.Discard(int(length))
		}
		if err != nil {
			return nil, err
		}
	}
}
