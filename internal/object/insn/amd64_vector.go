package insn

import "sync"

// A vectorOp is what an opcode of MMX, SSE, AVX or AVX-512 does outside the vector registers.
type vectorOp struct {
	width width
	does  vectorTrait
}

// A width gives the bytes of a memory operand: a number up to 64, or one of these rules.
type width uint8

const (
	noEntry width = 0
	whole   width = 100 + iota // the vector's length
	half
	quarter
	eighth
	byW      // 4 bytes, or 8 with the W bit
	smallByW // 1 or 2
	widening // half, but whole with EVEX's W bit
	doubled  // movddup: 8 bytes for the shortest vector, else whole
	maskBits // kmov: 1 to 8 bytes
	unsized  // not worked out
)

type vectorTrait uint16

const (
	stores    vectorTrait = 1 << iota
	writesReg             // the reg field names a general register that it writes
	writesRM              // and so for r/m
	writesRCX
	divides
	gathers  // its index is a vector
	packs    // compress, expand: its width is one element's, but it touches up to a vector
	prefetch // it only prefetches
	halves   // it broadcasts 16-bit elements
)

// A vectorTable is indexed by opcode map, mandatory prefix and opcode.
type vectorTable [mapHalf6 + 1][4][256]vectorOp

// Sets of mandatory prefixes.
const (
	pNone, p66, pF3, pF2 = 1 << prefixNone, 1 << prefix66, 1 << prefixF3, 1 << prefixF2
	pPacked, pScalar     = pNone | p66, pF3 | pF2
	pAny                 = pPacked | pScalar
)

// An opcodeMap fills one map of the table. A later entry replaces an earlier one.
type opcodeMap struct{ ops *[4][256]vectorOp }

func (m opcodeMap) set(prefixes int, w width, does vectorTrait, opcodes ...byte) {
	for prefix := range m.ops {
		for _, opcode := range opcodes {
			if prefixes&(1<<prefix) != 0 {
				m.ops[prefix][opcode] = vectorOp{w, does}
			}
		}
	}
}

// span makes the opcodes from first to last plain readers.
func (m opcodeMap) span(w width, first, last int) {
	for opcode := first; opcode <= last; opcode++ {
		m.set(pAny, w, 0, byte(opcode))
	}
}

// floats enters opcodes that come as ps, pd, ss and sd.
func (m opcodeMap) floats(does vectorTrait, opcodes ...byte) {
	m.set(pPacked, whole, does, opcodes...)
	m.set(pF3, 4, does, opcodes...)
	m.set(pF2, 8, does, opcodes...)
}

var vectorOps = sync.OnceValue(func() *vectorTable {
	t := new(vectorTable)
	fill0F(opcodeMap{&t[map0F]})
	fill0F38(opcodeMap{&t[map0F38]})
	fill0F3A(opcodeMap{&t[map0F3A]})
	fillHalves(opcodeMap{&t[mapHalf5]}, opcodeMap{&t[mapHalf6]})
	return t
})

func fill0F(m opcodeMap) {
	m.span(whole, 0x10, 0x17)
	m.span(whole, 0x41, 0x7f)
	m.span(whole, 0xd0, 0xfe)
	m.set(pAny, whole, 0, 0x28, 0x92, 0x98, 0x99, 0xc6)
	m.floats(0, 0x10, 0x52, 0x53, 0x58, 0x59, 0x5a, 0x5c, 0x5d, 0x5f, 0xc2)
	m.floats(stores, 0x11, 0x29, 0x2b)
	m.floats(divides, 0x51, 0x5e)
	m.set(pPacked, 8, 0, 0x12, 0x16, 0x2a) // movlps, movhps, cvtpi2ps
	m.set(pPacked, 8, stores, 0x13, 0x17)
	m.set(pF2, doubled, 0, 0x12)
	m.set(pScalar, byW, 0, 0x2a, 0x7b) // cvtsi2sd
	m.set(pNone, 8, 0, 0x2c, 0x2d)
	m.set(p66, 16, 0, 0x2c, 0x2d)
	m.set(pF3, 4, writesReg, 0x2c, 0x2d, 0x78, 0x79) // cvtss2si
	m.set(pF2, 8, writesReg, 0x2c, 0x2d, 0x78, 0x79)
	m.set(pNone|pF3, 4, 0, 0x2e, 0x2f) // comiss
	m.set(p66|pF2, 8, 0, 0x2e, 0x2f)
	m.set(pAny, whole, writesReg, 0x50, 0x93, 0xc5, 0xd7) // movmskps, kmov, pextrw, pmovmskb
	m.set(pNone, half, 0, 0x5a, 0x60, 0x61, 0x62)         // cvtps2pd, MMX's punpckl
	m.set(pPacked, byW, 0, 0x6e)                          // movd
	m.set(pPacked, byW, stores|writesRM, 0x7e)
	m.set(pF3, 8, 0, 0x7e) // movq
	m.set(p66, 8, stores, 0xd6)
	m.set(pAny, whole, stores, 0x7f, 0xe7)
	m.set(p66, widening, 0, 0x78, 0x79, 0x7a, 0x7b)
	m.set(pF3, widening, 0, 0x7a, 0xe6)
	m.set(pPacked, maskBits, 0, 0x90)
	m.set(pPacked, maskBits, stores, 0x91)
	m.set(pPacked, 2, 0, 0xc4)                                        // pinsrw
	m.set(p66, 16, 0, 0xd1, 0xd2, 0xd3, 0xe1, 0xe2, 0xf1, 0xf2, 0xf3) // shifts by a count
}

func fill0F38(m opcodeMap) {
	m.span(whole, 0x00, 0x7f)
	m.span(whole, 0x83, 0xdf)
	for i, w := range []width{half, quarter, eighth, half, quarter, half} {
		i := byte(i)
		m.set(p66, w, 0, 0x20+i, 0x30+i)              // pmovsx, pmovzx
		m.set(pF3, w, stores, 0x10+i, 0x20+i, 0x30+i) // vpmov, which narrows
	}
	m.set(p66, half, 0, 0x13) // vcvtph2ps
	// Broadcasts.
	m.set(p66, 1, 0, 0x78)
	m.set(p66|pF3, 2, 0, 0x79, 0xb1)
	m.set(p66, 4, 0, 0x18, 0x58)
	m.set(p66, 8, 0, 0x19, 0x59)
	m.set(p66, 16, 0, 0x1a, 0x5a)
	m.set(p66, 32, 0, 0x1b, 0x5b)
	m.set(p66, whole, stores, 0x2e, 0x2f, 0x8e) // vmaskmov
	m.set(p66, byW, 0, 0x2d, 0x43, 0x4d, 0x4f, 0xcb, 0xcd)
	m.set(p66, byW, 0, 0x99, 0x9b, 0x9d, 0x9f, 0xa9, 0xab, 0xad, 0xaf, 0xb9, 0xbb, 0xbd, 0xbf) // scalar FMA
	m.set(pF2, 16, 0, 0x52, 0x53, 0x9a, 0x9b, 0xaa, 0xab)
	m.set(pNone, 64, 0, 0x49) // AMX: ldtilecfg, sttilecfg, tileloadd, tilestored
	m.set(p66, 64, stores, 0x49)
	m.set(p66|pF2, unsized, gathers, 0x4b)
	m.set(pF3, unsized, gathers|stores, 0x4b)
	m.set(p66, smallByW, packs, 0x62)
	m.set(p66, smallByW, packs|stores, 0x63)
	m.set(p66, byW, packs, 0x88, 0x89)
	m.set(p66, byW, packs|stores, 0x8a, 0x8b)
	m.set(p66, byW, gathers, 0x90, 0x91, 0x92, 0x93)
	m.set(p66, byW, gathers|stores, 0xa0, 0xa1, 0xa2, 0xa3)
	m.set(p66, byW, gathers|prefetch, 0xc6, 0xc7)
	m.set(pNone, 16, 0, 0xc8, 0xc9, 0xca, 0xcb, 0xcc, 0xcd) // SHA
}

func fill0F3A(m opcodeMap) {
	m.span(whole, 0x00, 0xdf)
	m.set(p66, 1, stores|writesRM, 0x14) // pextrb
	m.set(p66, 2, stores|writesRM, 0x15)
	m.set(p66, byW, stores|writesRM, 0x16)
	m.set(p66, 4, stores|writesRM, 0x17)
	m.set(p66, 1, 0, 0x20)
	m.set(p66, 4, 0, 0x0a, 0x21, 0x6a, 0x6e, 0x7a, 0x7e) // roundss, insertps, scalar FMA4
	m.set(p66, 8, 0, 0x0b, 0x6b, 0x6f, 0x7b, 0x7f)
	m.set(p66, byW, 0, 0x22, 0x27, 0x51, 0x55, 0x57, 0x67)
	m.set(p66, 16, 0, 0x18, 0x38) // vinsert, vextract
	m.set(p66, 16, stores, 0x19, 0x39)
	m.set(p66, 32, 0, 0x1a, 0x3a)
	m.set(p66, 32, stores, 0x1b, 0x3b)
	m.set(p66, half, stores, 0x1d)        // vcvtps2ph
	m.set(p66, 16, writesRCX, 0x61, 0x63) // pcmpestri, pcmpistri
	m.set(pNone, whole, halves, 0x08, 0x26, 0x56, 0x66, 0xc2)
	m.set(pNone, 2, 0, 0x0a, 0x27, 0x57, 0x67)
	m.set(pF3, 2, 0, 0xc2)
	m.set(pNone, 16, 0, 0xcc) // sha1rnds4
}

// fillHalves enters the maps of 16-bit floating point. Conversions stay unsized.
func fillHalves(five, six opcodeMap) {
	five.span(unsized, 0x10, 0x7f)
	five.set(pNone, whole, halves, 0x58, 0x59, 0x5c, 0x5d, 0x5f)
	five.set(pNone, whole, halves|divides, 0x51, 0x5e)
	five.set(pF3, 2, 0, 0x10, 0x58, 0x59, 0x5a, 0x5c, 0x5d, 0x5f)
	five.set(pF3, 2, divides, 0x51, 0x5e)
	five.set(pF3, 2, stores, 0x11)
	five.set(pF3, 2, writesReg, 0x2c, 0x2d, 0x78, 0x79)
	five.set(p66, 2, 0, 0x6e)
	five.set(p66, 2, stores|writesRM, 0x7e)
	six.span(unsized, 0x10, 0xdf)
}

// vector gives the meaning of an opcode on vector or mask registers.
func (d *x86) vector() {
	const state, maskMove = 0xae, 0x2d
	if d.opcodeMap == map0F && d.opcode == state {
		d.stateGroup()
		return
	}
	var op vectorOp
	if d.opcodeMap <= mapHalf6 {
		op = vectorOps()[d.opcodeMap][d.prefix][d.opcode]
	}
	if op.width == noEntry {
		d.unknown()
		return
	}
	if d.opcodeMap == map0F38 && d.opcode == maskMove && d.encoding == vex {
		op.width = whole // EVEX gave its opcode to a scalar
	}
	if op.does&writesReg != 0 {
		d.Writes |= setOf(d.regOperand(8))
	}
	if op.does&writesRCX != 0 {
		d.number(RCX, 4)
	}
	if op.does&divides != 0 {
		d.Kind = Divide
	}
	if d.mod != 3 {
		d.vectorMemory(op)
	} else if op.does&writesRM != 0 {
		d.rmOperand(Write, 8)
	}
}

func (d *x86) vectorMemory(op vectorOp) {
	m := &d.Mem
	m.Use, m.Size = Read, d.vectorSize(op)
	if op.does&stores != 0 {
		m.Use = Write
	}
	if op.does&prefetch != 0 {
		m.Use = Prefetch
	}
	if d.encoding == evex && d.mod == 1 { // an 8-bit displacement counts in operands
		m.Disp *= int64(m.Size)
		m.Inexact = m.Inexact || m.Size == 0
	}
	if op.does&gathers != 0 {
		m.Index, m.Scale, m.Inexact = NoReg, 0, true
	}
	if op.does&packs != 0 {
		m.Size = 16 << d.vectorL
	}
}

func (d *x86) vectorSize(op vectorOp) uint16 {
	length, w := uint16(16)<<d.vectorL, uint16(0)
	if d.wide {
		w = 1
	}
	if d.isMMX() {
		length = 8
	}
	switch {
	case op.width == unsized:
		return 0
	case d.broadcast && op.does&halves != 0:
		return 2
	case d.broadcast, op.width == byW:
		return 4 << w
	}
	switch op.width {
	case whole, half, quarter, eighth:
		return length >> (op.width - whole)
	case smallByW:
		return 1 << w
	case widening:
		if d.encoding == evex && d.wide {
			return length
		}
		return length / 2
	case doubled:
		if length == 16 {
			return 8
		}
		return length
	case maskBits:
		return 2 << (2 * w) >> d.prefix
	}
	return uint16(op.width)
}

// isMMX reports whether the opcode is one on integers that SSE2 took over with the prefix 66.
func (d *x86) isMMX() bool {
	isFloat := d.opcodeMap == map0F && (d.opcode < 0x60 || d.opcode&0xf0 == 0xc0)
	return d.encoding == legacy && d.prefix == prefixNone && !isFloat
}
