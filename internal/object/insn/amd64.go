package insn

// maxLength is the longest instruction that an x86 core accepts.
const maxLength = 15

// The forms of the opcodes, sixteen to a line as in the manuals' opcode maps.
// A capital letter is the small one after a ModRM byte.
//
//	.  no operand bytes       M  a ModRM byte alone       !  invalid, or a prefix
//	b  8-bit immediate        w  16-bit                   e  16-bit and 8-bit
//	z  16- or 32-bit          v  16-, 32- or 64-bit       d  32-bit
//	a  an address             T  test's group: an immediate for /0 and /1 only
const (
	oneByteForms = "" +
		"MMMMbz!!MMMMbz!!" + // 00
		"MMMMbz!!MMMMbz!!" + // 10
		"MMMMbz!!MMMMbz!!" + // 20
		"MMMMbz!!MMMMbz!!" + // 30
		"!!!!!!!!!!!!!!!!" + // 40
		"................" + // 50
		"!!!M!!!!zZbB...." + // 60
		"bbbbbbbbbbbbbbbb" + // 70
		"BZ!BMMMMMMMMMMMM" + // 80
		"..........!....." + // 90
		"aaaa....bz......" + // a0
		"bbbbbbbbvvvvvvvv" + // b0
		"BBw.!!BZe.w..b!." + // c0
		"MMMM!!!.MMMMMMMM" + // d0
		"bbbbbbbbdd!b...." + // e0
		"!.!!..TT......MM" //   f0
	twoByteForms = "" +
		"MMMM!.....!.!M.B" + // 0f 00
		"MMMMMMMMMMMMMMMM" + // 0f 10
		"MMMM!!!!MMMMMMMM" + // 0f 20
		"......!.!!!!!!!!" + // 0f 30
		"MMMMMMMMMMMMMMMM" + // 0f 40
		"MMMMMMMMMMMMMMMM" + // 0f 50
		"MMMMMMMMMMMMMMMM" + // 0f 60
		"BBBBMMM.MM!!MMMM" + // 0f 70
		"dddddddddddddddd" + // 0f 80
		"MMMMMMMMMMMMMMMM" + // 0f 90
		"...MBMMM...MBMMM" + // 0f a0
		"MMMMMMMMMMBMMMMM" + // 0f b0
		"MMBMBBBM........" + // 0f c0
		"MMMMMMMMMMMMMMMM" + // 0f d0
		"MMMMMMMMMMMMMMMM" + // 0f e0
		"MMMMMMMMMMMMMMMM" //   0f f0
)

// The opcode maps, numbered as VEX, EVEX and XOP number them.
const (
	mapOneByte = 0
	map0F      = 1
	map0F38    = 2
	map0F3A    = 3
	mapHalf5   = 5 // 16-bit floating point
	mapHalf6   = 6
	mapXOP8    = 8
	mapXOP9    = 9
	mapXOPA    = 10
)

// The mandatory prefixes that choose among vector opcodes, as VEX numbers them.
const (
	prefixNone = iota
	prefix66
	prefixF3
	prefixF2
)

type encoding uint8

const (
	legacy encoding = iota
	vex             // and AMD's XOP
	evex
)

// dwarfNumbers turns the number in an encoding into DWARF's.
var dwarfNumbers = [16]Reg{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, 8, 9, 10, 11, 12, 13, 14, 15}

// An x86 holds the fields of one amd64 instruction while it is decoded.
type x86 struct {
	*Inst
	code []byte // no more than maxLength
	pos  int    // beyond the code, once that was too short

	encoding                    encoding
	operand16, address32, lock  bool
	rex, wide, broadcast        bool // wide is the W bit
	prefix, opcodeMap, opcode   byte
	extendR, extendX, extendB   byte // 0 or 8
	mod, reg, rm, vvvv, vectorL byte // reg and rm without their extensions
	sibIndex                    byte // extended; 4 is none, except among vectors
	imm                         int64
}

// decodeAMD64 decodes the instruction at the start of code.
func decodeAMD64(inst *Inst, code []byte, addr uint64) {
	*inst = Inst{Addr: addr, Mem: Mem{Base: NoReg, Index: NoReg}}
	d := x86{Inst: inst, code: code[:min(len(code), maxLength)]}
	if !d.readOperands(d.readOpcode()) || d.pos > len(d.code) {
		*inst = Inst{Addr: addr, Len: 1, Kind: Invalid, Flow: Stop, Writes: AllRegs, Mem: Mem{Base: NoReg, Index: NoReg}}
		return
	}
	inst.Len = uint8(d.pos)
	if inst.Mem.PCRelative {
		inst.Mem.Disp += int64(inst.End())
	}
	switch {
	case d.opcodeMap == mapOneByte:
		d.oneByte()
	case d.opcodeMap == map0F && d.encoding == legacy && d.twoByte():
	case d.opcodeMap == map0F38 && d.opcode >= 0xe0, d.opcodeMap == map0F3A && d.opcode == 0xf0:
		d.threeByte()
	default:
		d.vector()
	}
	if d.lock && inst.Mem.Use == ReadWrite {
		inst.Kind = Atomic
	}
	if inst.Mem.Use == NoMem {
		inst.Mem = Mem{Base: NoReg, Index: NoReg}
	}
	inst.kindByUse()
	if d.isQuick() {
		inst.traits |= quick
	}
}

// isQuick picks out moves, jumps, and the arithmetic of integers short of a product.
func (d *x86) isQuick() bool {
	op := d.opcode
	switch {
	case d.Kind == Padding:
		return true
	case d.Kind != Other && d.Kind != Load && d.Kind != Store && d.Kind != Branch, d.Flow == IndirectJump:
		return false
	case d.opcodeMap == map0F && d.encoding == legacy: // cmov, jcc, setcc, movzx, movsx
		return op&0xf0 == 0x40 || op&0xe0 == 0x80 || op&0xf6 == 0xb6
	case d.opcodeMap != mapOneByte:
		return false
	case op == 0xf6 || op == 0xf7:
		return d.reg < 4
	}
	return op <= 0x63 || 0x70 <= op && op <= 0x8d || op == 0x98 || op == 0x99 || op == 0xa8 || op == 0xa9 ||
		0xb0 <= op && op <= 0xc7 || op&0xfc == 0xd0 || op == 0xe9 || op == 0xeb || op >= 0xfe
}

func (d *x86) peek() byte {
	if d.pos < len(d.code) {
		return d.code[d.pos]
	}
	return 0
}

func (d *x86) byte() byte {
	b := d.peek()
	d.pos++
	return b
}

func (d *x86) signed(size int) int64 {
	var value uint64
	for i := range size {
		value |= uint64(d.byte()) << (8 * i)
	}
	unused := 64 - 8*size
	return int64(value<<unused) >> unused
}

// readOpcode reads the prefixes and the opcode, and returns the opcode's form.
func (d *x86) readOpcode() (form byte) {
	const wait = 0x9b
	rex := d.readPrefixes()
	d.rex, d.wide = rex != 0, rex&8 != 0
	d.extendR, d.extendX, d.extendB = rex&4<<1, rex&2<<2, rex&1<<3
	d.opcode = d.byte()
	switch {
	case d.opcode == 0x0f:
		return d.readEscaped()
	case d.opcode == 0xc4, d.opcode == 0xc5, d.opcode == 0x62, d.opcode == 0x8f && d.peek()&0x1f >= mapXOP8:
		if d.rex || d.lock || d.prefix != prefixNone {
			return '!'
		}
		return d.readVectorPrefix()
	case d.opcode == wait && d.peek()&0xf8 == 0xd8:
		// Assemblers write fstcw and its like as one instruction.
		d.opcode = d.byte()
	}
	return oneByteForms[d.opcode]
}

func (d *x86) readPrefixes() (rex byte) {
	for ; ; d.pos++ {
		b := d.peek()
		switch b {
		case 0x66:
			d.operand16 = true
			d.prefix = max(d.prefix, prefix66)
		case 0xf3:
			d.prefix = prefixF3
		case 0xf2:
			d.prefix = prefixF2
		case 0x67:
			d.address32 = true
		case 0xf0:
			d.lock = true
		case 0x64:
			d.Mem.Segment = FS
		case 0x65:
			d.Mem.Segment = GS
		case 0x26, 0x2e, 0x36, 0x3e:
		default:
			if b&0xf0 != 0x40 {
				return rex
			}
			rex = b
			continue
		}
		rex = 0 // REX counts only right before the opcode
	}
}

func (d *x86) readEscaped() (form byte) {
	d.opcodeMap, d.opcode = map0F, d.byte()
	switch {
	case d.opcode == 0x38:
		d.opcodeMap, d.opcode = map0F38, d.byte()
		return 'M'
	case d.opcode == 0x3a:
		d.opcodeMap, d.opcode = map0F3A, d.byte()
		return 'B'
	case d.opcode == 0x78 && d.prefix != prefixNone: // extrq, insertq
		return 'W'
	}
	return twoByteForms[d.opcode]
}

// readVectorPrefix reads a VEX, XOP or EVEX prefix, whose first byte is in
// d.opcode. They store register numbers inverted.
func (d *x86) readVectorPrefix() (form byte) {
	first := d.opcode
	b := d.byte()
	d.encoding, d.opcodeMap, d.extendR = vex, map0F, ^b>>4&8
	if first != 0xc5 {
		d.opcodeMap, d.extendX, d.extendB = b&0x1f, ^b>>3&8, ^b>>2&8
		b = d.byte()
		d.wide = b&0x80 != 0
	}
	d.vvvv, d.vectorL, d.prefix = ^b>>3&15, b>>2&1, b&3
	if first == 0x62 {
		if d.vectorL == 0 { // this bit is clear only where APX names r16 and above
			return '!'
		}
		b = d.byte()
		d.encoding, d.opcodeMap, d.vectorL, d.broadcast = evex, d.opcodeMap&15, b>>5&3, b&0x10 != 0
	}
	d.opcode = d.byte()
	if isXOP := d.opcodeMap >= mapXOP8; isXOP != (first == 0x8f) {
		return '!'
	}
	switch d.opcodeMap {
	case map0F:
		if twoByteForms[d.opcode] == 'B' || d.opcode == 0x77 {
			return twoByteForms[d.opcode]
		}
		return 'M'
	case map0F38, mapHalf5, mapHalf6, mapXOP9:
		return 'M'
	case map0F3A, mapXOP8:
		return 'B'
	case mapXOPA:
		return 'D'
	}
	return '!'
}

// readOperands reads what follows the opcode, and reports whether the form is valid.
func (d *x86) readOperands(form byte) bool {
	d.mod = 3
	if 'A' <= form && form <= 'Z' {
		d.readModRM()
		form += 'a' - 'A'
	}
	if form == 't' && d.reg < 2 {
		form = "bz"[d.opcode&1]
	}
	switch form {
	case '!':
		return false
	case 'b':
		d.imm = d.signed(1)
	case 'w':
		d.imm = d.signed(2)
	case 'e':
		d.imm = d.signed(3)
	case 'd':
		d.imm = d.signed(4)
		// Intel and AMD disagree on the length of a jump with a 16-bit operand.
		return d.size() != 2
	case 'z':
		d.imm = d.signed(int(min(d.size(), 4)))
	case 'v':
		d.imm = d.signed(int(d.size()))
	case 'a':
		if d.address32 {
			d.Mem.Disp = int64(uint32(d.signed(4)))
		} else {
			d.Mem.Disp = d.signed(8)
		}
	}
	return true
}

func (d *x86) readModRM() {
	const hasSIB, noBase = 4, 5
	b := d.byte()
	d.mod, d.reg, d.rm = b>>6, b>>3&7, b&7
	if d.encoding == legacy && d.opcodeMap == map0F && d.opcode&0xfc == 0x20 {
		d.mod = 3 // moves of control and debug registers ignore it
	}
	if d.mod == 3 {
		return
	}
	base := d.rm
	if d.rm == hasSIB {
		sib := d.byte()
		base, d.sibIndex = sib&7, sib>>3&7|d.extendX
		if index := dwarfNumbers[d.sibIndex]; index != RSP {
			d.Mem.Index, d.Mem.Scale = index, 1<<(sib>>6)
		}
	}
	d.Mem.Base, d.Mem.Inexact = dwarfNumbers[base|d.extendB], d.address32
	switch {
	case d.mod == 1:
		d.Mem.Disp = d.signed(1)
	case d.mod == 2:
		d.Mem.Disp = d.signed(4)
	case base == noBase:
		d.Mem.Base, d.Mem.Disp, d.Mem.PCRelative = NoReg, d.signed(4), d.rm != hasSIB
	}
}

// size returns the operand size in bytes.
func (d *x86) size() uint8 {
	switch {
	case d.wide:
		return 8
	case d.operand16:
		return 2
	}
	return 4
}

// sizeByOpcode is size for the opcodes whose even one works on bytes.
func (d *x86) sizeByOpcode() uint8 {
	if d.opcode&1 == 0 {
		return 1
	}
	return d.size()
}

func (d *x86) general(number, size uint8) Reg {
	if size == 1 && !d.rex { // 4 to 7 are ah, ch, dh and bh
		number &= 3
	}
	return dwarfNumbers[number]
}

func (d *x86) regOperand(size uint8) Reg { return d.general(d.reg|d.extendR, size) }
func (d *x86) inOpcode(size uint8) Reg   { return d.general(d.opcode&7|d.extendB, size) }

// rmOperand returns the register that the r/m field names. Where it names
// memory, it notes the use and returns NoReg.
func (d *x86) rmOperand(use Use, size uint8) Reg {
	if d.mod != 3 {
		d.Mem.Use, d.Mem.Size = use, uint16(size)
		return NoReg
	}
	r := d.general(d.rm|d.extendB, size)
	if use.Writes() {
		d.Writes |= setOf(r)
	}
	return r
}

// unknown allows for anything that an opcode without an entry might do.
func (d *x86) unknown() {
	d.Writes = AllRegs
	if d.mod != 3 {
		d.Mem.Use, d.Mem.Inexact = ReadWrite, true
	}
}
