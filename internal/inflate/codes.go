package inflate

import "math/bits"

// An entry says what a Huffman code stands for. From the lowest bit up: the
// code's length (4 bits), the number of extra bits (4), its kind (8) and a
// value (16). The zero entry is an unused code.
type entry uint32

const (
	isLiteral entry = 1 << (8 + iota)
	isBase          // of a length or a distance, to which the extra bits add
	isEnd
	isLink // to the table at value, which the extra bits index
)

func (e entry) length() uint { return uint(e & 15) }
func (e entry) extra() uint  { return uint(e >> 4 & 15) }
func (e entry) value() int   { return int(e >> 16) }

const (
	maxLength = 15
	rootBits  = 10
	rootMask  = 1<<rootBits - 1
	linkBits  = maxLength - rootBits
	// Each linked table serves at least two of at most 288 codes.
	tableSize = 8192
)

// A table is indexed by the next bits of the input.
type table [tableSize]entry

func (t *table) find(bits uint64) entry {
	e := t[bits&rootMask]
	if e&isLink != 0 {
		e = t[(uint64(e>>16)+bits>>rootBits&(1<<linkBits-1))%tableSize]
	}
	return e
}

// build fills the table from the length of each symbol's code.
func (t *table) build(lengths []uint8, meanings []entry) bool {
	var counts, next [maxLength + 1]int
	for _, length := range lengths {
		counts[length]++
	}
	code := 0
	for length := 1; length <= maxLength; length++ {
		code <<= 1
		next[length] = code
		code += counts[length]
	}
	// Codes must fill their space, unless there is none or one of a single bit.
	if code != 1<<maxLength && len(lengths)-counts[0] > min(counts[1], 1) {
		return false
	}
	clear(t[:1<<rootBits])
	free := 1 << rootBits
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		index, step := int(bits.Reverse16(uint16(next[length]))>>(16-length)), 1<<length
		next[length]++
		part := t[:1<<rootBits]
		if length > rootBits {
			link := &t[index&rootMask]
			if *link == 0 {
				*link, free = isLink|entry(free)<<16, free+1<<linkBits
			}
			part, index, step = t[link.value():][:1<<linkBits], index>>rootBits, step>>rootBits
		}
		for e := meanings[symbol] | entry(length); index < len(part); index += step {
			part[index] = e
		}
	}
	return true
}

var literalMeanings, distanceMeanings = func() (literals [288]entry, distances [32]entry) {
	for i := range 256 {
		literals[i] = isLiteral | entry(i)<<16
	}
	literals[256], literals[285] = isEnd, isBase|258<<16
	ranges := func(list []entry, base, perStep int) {
		for i := range list {
			extra := max(i/perStep-1, 0)
			list[i] = isBase | entry(extra)<<4 | entry(base)<<16
			base += 1 << extra
		}
	}
	ranges(literals[257:285], 3, 4)
	ranges(distances[:30], 1, 2)
	return literals, distances
}()

func (d *decoder) useFixedCodes() bool {
	if d.fixed {
		return true
	}
	d.fixed = true
	var lengths []uint8
	for _, run := range [][2]int{{144, 8}, {112, 9}, {24, 7}, {8, 8}, {32, 5}} {
		for range run[0] {
			lengths = append(lengths, uint8(run[1]))
		}
	}
	return d.useCodes(lengths[:288], lengths[288:])
}

func (d *decoder) useCodes(literals, distances []uint8) bool {
	return d.literals.build(literals, literalMeanings[:]) && d.distances.build(distances, distanceMeanings[:])
}

// readCodes reads a block's code lengths, which are themselves Huffman coded.
func (d *decoder) readCodes() bool {
	d.fixed = false
	literals, distances, lengthCodes := 257+d.take(5), 1+d.take(5), 4+d.take(4)
	var first [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:lengthCodes] {
		first[symbol] = uint8(d.take(3))
	}
	if !d.literals.build(first[:], literalMeanings[:]) {
		return false
	}
	lengths := make([]uint8, 0, 512)
	for len(lengths) < literals+distances {
		d.refill()
		e := d.literals.find(d.bits)
		d.take(e.length())
		length, repeat := uint8(e.value()), 1
		switch {
		case e == 0 || length == 16 && len(lengths) == 0:
			return false
		case length == 16:
			length, repeat = lengths[len(lengths)-1], 3+d.take(2)
		case length == 17:
			length, repeat = 0, 3+d.take(3)
		case length == 18:
			length, repeat = 0, 11+d.take(7)
		}
		for range repeat {
			lengths = append(lengths, length)
		}
	}
	return len(lengths) == literals+distances && d.useCodes(lengths[:literals], lengths[literals:])
}
