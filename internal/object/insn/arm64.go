package insn

import "math/bits"

// An a64 is one arm64 instruction while it is decoded. The groups and the
// names of fields are those of Arm's A64 encoding index.
type a64 struct {
	*Inst
	word uint32
}

func decodeARM64(inst *Inst, code []byte, addr uint64) {
	*inst = Inst{Addr: addr, Len: 4, Mem: Mem{Base: NoReg, Index: NoReg}}
	if len(code) < 4 {
		inst.Len, inst.Kind, inst.Flow, inst.Writes = uint8(len(code)), Invalid, Stop, AllRegs
		return
	}
	d := a64{inst, le.Uint32(code)}
	group := d.field(25, 4)
	switch {
	case d.word>>16 == 0: // udf, with which linkers pad
		d.Kind, d.Flow, d.traits = Padding, Stop, trap
	case group&0b1110 == 0b1000:
		d.immediateData()
	case group&0b1110 == 0b1010:
		d.control()
	case group&0b0101 == 0b0100:
		d.memory()
	case group&0b0111 == 0b0101:
		d.registerData()
	case group&0b0111 == 0b0111:
		d.floatOrSIMD()
	case group == 0b0010:
		d.scalable()
	default:
		d.Writes = AllRegs
	}
	inst.kindByUse()
}

func (d a64) field(low, width uint) uint32 { return d.word >> low & (1<<width - 1) }
func (d a64) bit(n uint) bool              { return d.word>>n&1 != 0 }
func (d a64) is(mask, value uint32) bool   { return d.word&mask == value }

func (d a64) signedField(low, width uint) int64 {
	return int64(d.word>>low) << (64 - width) >> (64 - width)
}

// orSP reads a register field in which 31 is the stack pointer.
func (d a64) orSP(low uint) Reg { return Reg(d.field(low, 5)) }

// orZero reads a register field in which 31 is zero.
func (d a64) orZero(low uint) Reg {
	r := d.orSP(low)
	if r != SP {
		return r
	}
	return NoReg
}

// The lowest bits of the register fields.
const rd, rn, ra, rm = 0, 5, 10, 16

func (d a64) size() uint8 { return 4 << d.field(31, 1) }

// sumDestination is the stack pointer where 31 is named, unless flags are set.
func (d a64) sumDestination() Reg {
	if d.bit(29) {
		return d.orZero(rd)
	}
	return d.orSP(rd)
}

// sign is -1 for sub and 1 for add.
func (d a64) sign() int32 { return 1 - 2*int32(d.field(30, 1)) }

func (d a64) immediateData() {
	dst, size := d.orZero(rd), d.size()
	switch d.field(23, 3) {
	case 0, 1: // adr, adrp
		offset := d.signedField(5, 19)<<2 | int64(d.field(29, 2))
		if d.bit(31) {
			d.fileAddress(dst, int64(d.Addr&^0xfff)+offset<<12)
		} else {
			d.fileAddress(dst, int64(d.Addr)+offset)
		}
	case 2: // add, sub
		imm := int64(d.field(10, 12)) << (12 * d.field(22, 1))
		d.sum(d.sumDestination(), d.orSP(rn), NoReg, 0, int64(d.sign())*imm, size)
	case 3: // with tags; min and max
		d.Writes |= setOf(d.orSP(rd))
	case 4:
		d.logicalImmediate()
	case 5:
		d.moveWide()
	case 6:
		d.bitField()
	default: // extr
		d.Writes |= setOf(dst)
	}
}

func (d a64) logicalImmediate() {
	const and, or, andSetFlags = 0, 1, 3
	operation, dst, src := d.field(29, 2), d.orSP(rd), d.orZero(rn)
	if operation == andSetFlags {
		operation, dst = and, d.orZero(rd)
	}
	switch {
	case operation == and:
		d.set(Effect{Op: Mask, Dst: dst, Src: src, Index: NoReg, Imm: d.bitMask(), Size: d.size()})
	case operation == or && src == NoReg:
		d.constant(dst, d.bitMask(), d.size())
	default:
		d.Writes |= setOf(dst)
	}
}

// bitMask expands a logical immediate: a rotated run of ones, repeated.
func (d a64) bitMask() int64 {
	imms := d.field(10, 6)
	element := uint(1) << max(bits.Len32(d.field(22, 1)<<6|^imms&63)-1, 0)
	mask := uint64(1)<<(uint(imms)&(element-1)+1) - 1
	for ; element < 64; element *= 2 {
		mask |= mask << element
	}
	return d.cut(bits.RotateLeft64(mask, -int(d.field(16, 6))))
}

func (d a64) cut(value uint64) int64 {
	if d.size() == 4 {
		return int64(uint32(value))
	}
	return int64(value)
}

func (d a64) moveWide() {
	value := uint64(d.field(5, 16)) << (16 * d.field(21, 2))
	switch d.field(29, 2) {
	case 0: // movn
		d.constant(d.orZero(rd), d.cut(^value), d.size())
	case 2: // movz
		d.constant(d.orZero(rd), d.cut(value), d.size())
	default: // movk
		d.number(d.orZero(rd), d.size())
	}
}

func (d a64) bitField() {
	const insert = 1
	dst, src, size := d.orZero(rd), d.orZero(rn), d.size()
	rotation, top := d.field(16, 6), d.field(10, 6)
	left := 8*uint32(size) - rotation
	switch {
	case d.field(29, 2) == insert:
		d.Writes |= setOf(dst)
	case top+1 == rotation && left < 31: // lsl
		d.sum(dst, NoReg, src, 1<<left, 0, size)
	case top == 31 && top < rotation && left < 31: // sbfiz, ubfiz of a 32-bit index
		d.sum(dst, NoReg, src, 1<<left, 0, 4)
	default:
		d.number(dst, size)
	}
}

func (d a64) registerData() {
	dst, first, second, size := d.orZero(rd), d.orZero(rn), d.orZero(rm), d.size()
	shift, shiftsLeft := d.field(10, 6), d.field(22, 2) == 0
	switch {
	case d.is(0x7fe0ffe0, 0x2a0003e0): // mov
		d.move(dst, second, size)
	case d.is(0x1f200000, 0x0b000000) && shiftsLeft && shift < 31: // add, sub
		d.sum(dst, first, second, d.sign()<<shift, 0, size)
	case d.is(0x1f200000, 0x0b200000): // add, sub with an extended register
		d.sum(d.sumDestination(), d.orSP(rn), second, d.sign()<<d.field(10, 3), 0, size)
	case d.is(0x1fe00000, 0x1a400000), d.is(0x3fe03c00, 0x3a000800): // ccmp, setf
	case d.is(0x7fe00c00, 0x1a800000): // csel
		d.set(Effect{Op: Select, Dst: dst, Src: first, Index: second, Size: size})
	case d.is(0x7fe0f800, 0x1ac00800): // udiv, sdiv
		d.Kind = Divide
		d.number(dst, size)
	case d.is(0xffe0fc00, 0x9ac01000): // irg
		d.Writes |= setOf(d.orSP(rd))
	case d.is(0x7fe0f000, 0x1ac02000), d.is(0x1f000000, 0x1b000000) && d.orZero(ra) == NoReg, size == 4: // shifts, mul
		d.number(dst, size)
	default:
		d.Writes |= setOf(dst)
	}
}

func (d a64) control() {
	const nop = 0xd503201f
	switch {
	case d.is(0xfc000000, 0x14000000): // b
		d.branch(Jump, d.signedField(0, 26))
	case d.is(0xfc000000, 0x94000000): // bl
		d.branch(Next, d.signedField(0, 26))
		d.Kind, d.Writes = Call, setOf(X30)
	case d.is(0xff000000, 0x54000000), d.is(0x7e000000, 0x34000000): // b.cond, cbz
		d.branch(CondJump, d.signedField(5, 19))
	case d.is(0x7e000000, 0x36000000): // tbz
		d.branch(CondJump, d.signedField(5, 14))
	case d.is(0xfee00000, 0xd6000000): // br
		d.Kind, d.Flow = Branch, IndirectJump
	case d.is(0xfee00000, 0xd6200000): // blr
		d.Kind, d.Writes = Call, setOf(X30)
	case d.is(0xfe000000, 0xd6000000): // ret, eret
		d.Kind, d.Flow = Return, Stop
	case d.is(0xffe00000, 0xd4000000): // svc
		d.Writes = setOf(0, 1)
	case d.is(0xff000000, 0xd4000000): // brk
		d.Flow = Stop
	case d.word == nop:
		d.Kind = Padding
	case d.is(0xffffff3f, 0xd503241f): // bti
	case d.is(0xfffff01f, 0xd503201f): // hints, some of which sign pointers
		d.Writes = setOf(16, 17, X30)
	case d.is(0xffffffe0, 0xd50b7420): // dc zva
		d.Mem = Mem{Use: Write, Base: d.orZero(rd), Index: NoReg}
	case d.is(0xffe00000, 0xd5200000): // mrs
		d.Writes = setOf(d.orZero(rd))
	case d.is(0xffe00000, 0xd5000000): // msr, barriers
	default:
		d.Writes = AllRegs
	}
}

func (d a64) branch(flow Flow, words int64) {
	d.Kind, d.Flow, d.Target = Branch, flow, d.Addr+uint64(4*words)
}

func (d a64) floatOrSIMD() {
	switch {
	case d.is(0x5f20fc00, 0x1e200000), d.is(0x5f200000, 0x1e000000): // conversions, fmov
		operation := d.field(16, 3)
		if operation&6 != 2 && operation != 7 {
			d.Writes = setOf(d.orZero(rd))
		}
	case d.is(0xbfe0ec00, 0x0e002c00): // smov, umov
		d.Writes = setOf(d.orZero(rd))
	case d.is(0xff20fc00, 0x1e201800), d.is(0xff3ffc00, 0x1e21c000), // fdiv, fsqrt
		d.is(0xbfa0fc00, 0x2e20fc00), d.is(0xbfbffc00, 0x2ea1f800):
		d.Kind = Divide
	}
}

// scalable decodes as much of SVE as is the same for every vector length.
func (d a64) scalable() {
	if !d.bit(31) {
		// A few write a general register, always the one in this field.
		d.Writes = setOf(d.orSP(rd))
		return
	}
	d.Mem = Mem{Use: Read, Base: NoReg, Index: NoReg, Inexact: true}
	if d.field(29, 2) == 3 {
		d.Mem.Use = Write
	}
	contiguous := d.field(29, 2) == 1 || d.is(0xfe00e000, 0xe4004000) || d.is(0xfe00e000, 0xe400e000)
	if contiguous {
		d.Mem.Base = d.orSP(rn)
	}
}
