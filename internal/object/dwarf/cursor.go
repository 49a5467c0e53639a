package dwarf

import (
	"bytes"
	"encoding/binary"
)

var le = binary.LittleEndian

// A cursor reads a section. Past the end it yields zeros and stays failed, so
// that a parser reads straight down and checks once.
type cursor struct {
	data []byte
	pos  int
}

func cursorAt(data []byte, offset uint64) cursor {
	return cursor{data, int(min(offset, uint64(len(data))+1))}
}

func (c *cursor) failed() bool { return c.pos > len(c.data) }
func (c *cursor) more() bool   { return c.pos < len(c.data) }
func (c *cursor) fail()        { c.pos = len(c.data) + 1 }

func (c *cursor) skip(n uint64) {
	c.pos = min(c.pos+int(min(n, 1<<40)), len(c.data)+1)
}

func (c *cursor) byte() byte {
	if c.pos >= len(c.data) {
		c.fail()
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// uint reads a number of up to 8 bytes.
func (c *cursor) uint(size int) (value uint64) {
	if c.pos+8 <= len(c.data) {
		value = le.Uint64(c.data[c.pos:]) & (1<<(8*uint(size)) - 1)
		c.pos += size
		return value
	}
	for i := range size {
		value |= uint64(c.byte()) << (8 * i)
	}
	return value
}

func (c *cursor) uleb() (value uint64) {
	for shift := uint(0); c.pos < len(c.data) && shift < 128; shift += 7 {
		b := c.data[c.pos]
		c.pos++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
	c.fail()
	return 0
}

func (c *cursor) sleb() int64 {
	start := c.pos
	value := c.uleb()
	spare := uint(max(64-7*(c.pos-start), 0))
	return int64(value<<spare) >> spare
}

func (c *cursor) cstring() []byte {
	if c.more() {
		n := bytes.IndexByte(c.data[c.pos:], 0)
		if n >= 0 {
			c.pos += n + 1
			return c.data[c.pos-n-1 : c.pos-1]
		}
	}
	c.fail()
	return nil
}

// enter reads the length that starts a unit or table, ends the cursor there,
// and returns the size of an offset: 4, or 8 in 64-bit DWARF.
func (c *cursor) enter() (offsetSize int) {
	length, offsetSize := c.uint(4), 4
	if length == 0xffffffff {
		length, offsetSize = c.uint(8), 8
	}
	if c.failed() || length > uint64(len(c.data)-c.pos) {
		c.fail()
	} else {
		c.data = c.data[:c.pos+int(length)]
	}
	return offsetSize
}

// tableEntry reads entry index of an array of numbers that starts at base.
func tableEntry(section []byte, base, index uint64, size int) (value uint64, ok bool) {
	c := cursorAt(section, base)
	c.skip(min(index, 1<<36) * uint64(size))
	value = c.uint(size)
	return value, !c.failed()
}
