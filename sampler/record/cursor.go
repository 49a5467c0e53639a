package record

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A cursor reads little-endian fields. Past the end it yields zeros and sets
// short, so a parser reads straight down and checks once.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) u64() uint64 {
	if len(c.rest) < 8 {
		c.rest, c.short = nil, true
		return 0
	}
	v := binary.LittleEndian.Uint64(c.rest)
	c.rest = c.rest[8:]
	return v
}

func (c *cursor) u32() uint32 {
	if len(c.rest) < 4 {
		c.rest, c.short = nil, true
		return 0
	}
	v := binary.LittleEndian.Uint32(c.rest)
	c.rest = c.rest[4:]
	return v
}

// pair reads two 32-bit ids, such as a pid and a tid.
func (c *cursor) pair() (first, second int32) {
	v := c.u64()
	return int32(v), int32(v >> 32)
}

// take returns the bytes of count items, however large a count the input claims.
func (c *cursor) take(count, itemSize uint64) []byte {
	if left := uint64(len(c.rest)); count > left || count*itemSize > left {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:count*itemSize]
	c.rest = c.rest[count*itemSize:]
	return taken
}

// skip steps over 64-bit words.
func (c *cursor) skip(words int) { c.take(uint64(words), 8) }

// words reads 64-bit words into the storage of buffer.
func (c *cursor) words(buffer []uint64, count uint64) []uint64 {
	raw := c.take(count, 8)
	buffer = slices.Grow(buffer[:0], len(raw)/8)[:len(raw)/8]
	for i := range buffer {
		buffer[i] = binary.LittleEndian.Uint64(raw[8*i : 8*i+8])
	}
	return buffer
}

// text reads a string that ends at a zero byte, and leaves its padding unread.
func (c *cursor) text() string {
	text, rest, found := bytes.Cut(c.rest, []byte{0})
	c.rest, c.short = rest, c.short || !found
	return string(text)
}
