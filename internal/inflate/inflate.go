// Package inflate unpacks a zlib stream whose size is known (RFC 1950, 1951).
// Inflating is most of the cost of a debug package, and decoding from one
// slice straight into another takes half the time of a streaming reader.
package inflate

import (
	"encoding/binary"
	"errors"
	"hash/adler32"
)

var le = binary.LittleEndian

var errCorrupt = errors.New("bad zlib data")

// Zlib fills dst, which must have exactly the unpacked size.
func Zlib(dst, src []byte) error {
	const deflate, presetDictionary = 8, 0x20
	if len(src) < 2 || src[0]&15 != deflate || src[1]&presetDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return errCorrupt
	}
	d := &decoder{bitReader: bitReader{src: src, pos: 2}, dst: dst}
	for last := false; !last; {
		last = d.take(1) == 1
		var ok bool
		switch d.take(2) {
		case 0:
			ok = d.storedBlock()
		case 1:
			ok = d.useFixedCodes() && d.codedBlock()
		case 2:
			ok = d.readCodes() && d.codedBlock()
		}
		if !ok {
			return errCorrupt
		}
	}
	if sum := d.wholeBytes(); d.out != len(dst) || len(sum) < 4 || binary.BigEndian.Uint32(sum) != adler32.Checksum(dst) {
		return errCorrupt
	}
	return nil
}

// A bitReader yields zeros past the end, which the checks on its position then catch.
type bitReader struct {
	src   []byte
	pos   int
	bits  uint64
	count uint
}

// refill makes at least 56 bits ready.
func (r *bitReader) refill() {
	for ; r.count < 56; r.count, r.pos = r.count+8, r.pos+1 {
		if r.pos < len(r.src) {
			r.bits |= uint64(r.src[r.pos]) << r.count
		}
	}
}

func (r *bitReader) take(n uint) int {
	r.refill()
	value := r.bits & (1<<n - 1)
	r.bits, r.count = r.bits>>n, r.count-n
	return int(value)
}

// wholeBytes moves to the next byte boundary, and returns the input from there.
func (r *bitReader) wholeBytes() []byte {
	r.pos, r.bits, r.count = r.pos-int(r.count/8), 0, 0
	return r.src[min(r.pos, len(r.src)):]
}

type decoder struct {
	bitReader
	dst                 []byte
	out                 int
	literals, distances table
	fixed               bool // the tables hold the fixed codes
}

func (d *decoder) storedBlock() bool {
	block := d.wholeBytes()
	if len(block) < 4 || le.Uint16(block) != ^le.Uint16(block[2:]) {
		return false
	}
	size := int(le.Uint16(block))
	if size > len(block)-4 || size > len(d.dst)-d.out {
		return false
	}
	d.out += copy(d.dst[d.out:], block[4:4+size])
	d.pos += 4 + size
	return true
}

// codedBlock keeps the reader's state in locals: this loop is all the time.
func (d *decoder) codedBlock() bool {
	src, dst, pos, out, bits, count := d.src, d.dst, d.pos, d.out, d.bits, d.count
	for {
		// A length and a distance take at most 48 bits.
		if pos+8 <= len(src) {
			bits |= le.Uint64(src[pos:pos+8]) << (count & 63)
			pos += int(63-count) >> 3
			count |= 56
		} else {
			if pos > len(src)+8 {
				return false
			}
			d.pos, d.bits, d.count = pos, bits, count
			d.refill()
			pos, bits, count = d.pos, d.bits, d.count
		}
		e := d.literals.find(bits)
		bits, count = bits>>e.length(), count-e.length()
		if e&isLiteral != 0 {
			if uint(out) >= uint(len(dst)) {
				return false
			}
			dst[out] = byte(e.value())
			out++
			if e = d.literals[bits&rootMask]; e&isLiteral != 0 && uint(out) < uint(len(dst)) {
				bits, count = bits>>e.length(), count-e.length()
				dst[out] = byte(e.value())
				out++
			}
			continue
		}
		if e&isBase == 0 {
			d.pos, d.out, d.bits, d.count = pos, out, bits, count
			return e&isEnd != 0
		}
		size := e.value() + int(bits&(1<<e.extra()-1))
		bits, count = bits>>e.extra(), count-e.extra()

		e = d.distances.find(bits)
		bits, count = bits>>e.length(), count-e.length()
		distance := e.value() + int(bits&(1<<e.extra()-1))
		bits, count = bits>>e.extra(), count-e.extra()
		from, end := out-distance, out+size
		if e&isBase == 0 || from < 0 || end > len(dst) {
			return false
		}
		if distance >= 8 && end+16 <= len(dst) {
			// What this writes past the end is overwritten later.
			for ; out < end; from, out = from+16, out+16 {
				source, target := dst[from:from+16], dst[out:out+16]
				le.PutUint64(target, le.Uint64(source))
				le.PutUint64(target[8:], le.Uint64(source[8:]))
			}
		} else {
			for ; out < end; from, out = from+1, out+1 {
				dst[out] = dst[from]
			}
		}
		out = end
	}
}
