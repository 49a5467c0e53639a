package pprofio

import (
	"encoding/binary"
	"errors"
)

// The wire types of protocol buffers.
const (
	varint    = 0
	fixed64   = 1
	delimited = 2
	fixed32   = 5
)

var (
	errCutShort = errors.New("a field is cut short")
	errWireType = errors.New("a field has the wrong type")
)

// A cursor walks the fields of one message. It stops at the first error.
type cursor struct {
	rest []byte
	err  error

	number, kind uint64
	value        uint64 // of a varint field
	payload      []byte // of a delimited field; for a varint, its own bytes
	whole        []byte // the field with its tag
}

func (c *cursor) next() bool {
	if len(c.rest) == 0 || c.err != nil {
		return false
	}
	start := c.rest
	// Nearly every field is a short message with one byte of tag and one of length.
	if len(start) >= 2 && start[0]&0x87 == delimited && start[1] < 0x80 && 2+int(start[1]) <= len(start) {
		end := 2 + int(start[1])
		c.number, c.kind = uint64(start[0]>>3), delimited
		c.whole, c.payload, c.rest = start[:end], start[2:end], start[end:]
		return true
	}
	tag := c.uvarint()
	c.number, c.kind = tag>>3, tag&7
	switch c.kind {
	case varint:
		from := c.rest
		c.value = c.uvarint()
		c.payload = from[:len(from)-len(c.rest)]
	case delimited:
		c.take(c.uvarint())
	case fixed64:
		c.take(8)
	case fixed32:
		c.take(4)
	default:
		c.err = errWireType
	}
	c.whole = start[:len(start)-len(c.rest)]
	return c.err == nil
}

func (c *cursor) uvarint() uint64 {
	if len(c.rest) > 0 && c.rest[0] < 0x80 { // as nearly every tag and length is
		value := c.rest[0]
		c.rest = c.rest[1:]
		return uint64(value)
	}
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.rest, c.err = nil, errCutShort
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *cursor) take(n uint64) {
	if n > uint64(len(c.rest)) {
		c.rest, c.err = nil, errCutShort
		return
	}
	c.payload, c.rest = c.rest[:n], c.rest[n:]
}

// bytes returns a field that must be a string or a message.
func (c *cursor) bytes() []byte {
	if c.kind != delimited {
		c.err = errWireType
	}
	return c.payload
}

// integer returns a field that must be a varint.
func (c *cursor) integer() uint64 {
	if c.kind != varint {
		c.err = errWireType
	}
	return c.value
}

// appendIntegers appends a repeated field, packed or not.
func (c *cursor) appendIntegers(list []uint64) []uint64 {
	if c.kind != varint && c.kind != delimited {
		c.err = errWireType
	}
	for packed := c.payload; len(packed) > 0; {
		value, n := binary.Uvarint(packed)
		if n <= 0 {
			c.err = errCutShort
			break
		}
		list, packed = append(list, value), packed[n:]
	}
	return list
}
