package record

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A cursor reads little-endian fields. Past the end it yields zeros, so a
// parser reads straight down and asks once whether the data was short.
type cursor struct {
	data []byte
	at   int
}

func (c *cursor) short() bool { return c.at > len(c.data) }

func (c *cursor) u64() uint64 {
	c.at += 8
	if c.short() {
		return 0
	}
	return binary.LittleEndian.Uint64(c.data[c.at-8 : c.at])
}

func (c *cursor) u32() uint32 {
	c.at += 4
	if c.short() {
		return 0
	}
	return binary.LittleEndian.Uint32(c.data[c.at-4 : c.at])
}

// u64If reads an optional field, which is 0 where it is absent.
func (c *cursor) u64If(present bool) uint64 { return c.u64Or(present, 0) }

func (c *cursor) u64Or(present bool, otherwise uint64) uint64 {
	if present {
		return c.u64()
	}
	return otherwise
}

// pair reads two 32-bit ids, such as a pid and a tid.
func (c *cursor) pair() (first, second int32) { return halves(c.u64()) }

func halves(word uint64) (low, high int32) { return int32(word), int32(word >> 32) }

// take returns the bytes of count items, however large a count the input claims.
func (c *cursor) take(count, itemSize uint64) []byte {
	start := c.at
	c.at += int(min(count, uint64(len(c.data))+1) * itemSize)
	if c.short() {
		return nil
	}
	return c.data[start:c.at]
}

// skip steps over 64-bit words.
func (c *cursor) skip(words int) { c.at += 8 * words }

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
	text, _, _ := bytes.Cut(c.data[min(c.at, len(c.data)):], []byte{0})
	c.at += len(text) + 1
	return string(text)
}
