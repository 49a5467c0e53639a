package unwind

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var errCutOff = errors.New("an entry is cut off")

// A cursor reads part of a little-endian section. After its first error it
// yields zeros, so a parser reads straight down and checks err once.
type cursor struct {
	data []byte // from the start of the section to the end of what may be read
	pos  int
	addr uint64 // the section's
	err  error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.pos = len(c.data)
}

func (c *cursor) more() bool { return c.pos < len(c.data) }

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.pos) {
		c.fail(errCutOff)
		return nil
	}
	c.pos += int(n)
	return c.data[c.pos-int(n) : c.pos]
}

// fixed reads an unsigned integer of up to 8 bytes.
func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) byte() byte { return byte(c.fixed(1)) }

func (c *cursor) uleb() uint64 {
	value, n := binary.Uvarint(c.data[c.pos:])
	if n <= 0 {
		c.fail(errCutOff)
		return 0
	}
	c.pos += n
	return value
}

func (c *cursor) sleb() int64 {
	var value int64
	for shift := 0; ; shift += 7 {
		b := c.byte()
		value |= int64(b&0x7f) << shift
		if b&0x80 == 0 {
			if b&0x40 != 0 {
				value |= -1 << (shift + 7)
			}
			return value
		}
	}
}

// Pointer encodings (DW_EH_PE_*): a format in the low bits, a base above them.
const (
	peAbsolute, peULEB, peUData2, peUData4, peUData8 = 0, 1, 2, 3, 4
	peSLEB, peSData2, peSData4, peSData8             = 9, 10, 11, 12
	peFormat                                         = 0x0f

	pePCRelative, peDataRelative = 0x10, 0x30
	peBase                       = 0x70
)

func (c *cursor) pointer(encoding byte) uint64 {
	var value uint64
	switch encoding & peBase {
	case peAbsolute:
	case pePCRelative:
		value = c.addr + uint64(c.pos)
	case peDataRelative:
		value = c.addr
	default:
		c.fail(fmt.Errorf("pointer encoding %#x is unknown", encoding))
	}
	switch encoding & peFormat {
	case peAbsolute, peUData8, peSData8:
		return value + c.fixed(8)
	case peULEB:
		return value + c.uleb()
	case peUData2:
		return value + c.fixed(2)
	case peUData4:
		return value + c.fixed(4)
	case peSLEB:
		return value + uint64(c.sleb())
	case peSData2:
		return value + uint64(int16(c.fixed(2)))
	case peSData4:
		return value + uint64(int32(c.fixed(4)))
	}
	c.fail(fmt.Errorf("pointer encoding %#x is unknown", encoding))
	return 0
}
