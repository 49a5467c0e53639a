package insn

// The operations of opcodes 00 to 3f, and of the groups 80 to 83.
const (
	aluAdd = iota
	aluOr
	aluAdc
	aluSbb
	aluAnd
	aluSub
	aluXor
	aluCmp
)

// oneByte gives the meaning of an opcode of the one-byte map.
func (d *x86) oneByte() {
	op, size := d.opcode, d.sizeByOpcode()
	switch {
	case op < 0x40:
		d.arithmeticForm(size)
	case op < 0x58:
		d.push(d.inOpcode(8))
	case op < 0x60:
		d.pop(d.inOpcode(8))
	case op&0xf0 == 0x70:
		d.branch(CondJump)
	case op == 0x90 && d.extendB == 0:
		if d.prefix != prefixF3 { // pause
			d.Kind = Padding
		}
	case op&0xf8 == 0x90:
		d.exchange(RAX, d.inOpcode(8), d.size())
	case op&0xf8 == 0xb0:
		d.number(d.inOpcode(1), 1)
	case op&0xf8 == 0xb8:
		d.immediate(d.inOpcode(8), d.size())
	case op&0xf8 == 0xd8:
		d.x87()
	default:
		d.oneByteSingle(size)
	}
}

func (d *x86) oneByteSingle(size uint8) {
	switch d.opcode {
	case 0x63: // movsxd
		d.extend(4)
	case 0x68, 0x6a, 0x9c:
		d.push(NoReg)
	case 0x69, 0x6b: // imul
		src := d.rmOperand(Read, size)
		if src != NoReg {
			d.compute(d.regOperand(size), NoReg, src, int32(d.imm), 0, size)
		} else {
			d.number(d.regOperand(size), size)
		}
	case 0x80, 0x81, 0x83:
		d.arithmeticImmediate(d.reg, d.rmOperand(arithmeticUse(d.reg), size), size)
	case 0x84, 0x85: // test
		d.rmOperand(Read, size)
		d.traits |= fusible
		if d.opcode == 0x84 && d.reg == 0 {
			d.traits |= testsWithAL
		}
	case 0xa8, 0xa9:
		d.traits |= fusible
	case 0x86, 0x87: // xchg, which locks memory without a prefix
		d.lock = true
		d.exchange(d.regOperand(size), d.rmOperand(ReadWrite, size), size)
	case 0x88, 0x89:
		dst := d.rmOperand(Write, size)
		if dst != NoReg {
			d.compute(dst, d.regOperand(size), NoReg, 0, 0, size)
		} else {
			d.store(d.regOperand(size), 0, size)
		}
	case 0x8a, 0x8b:
		src := d.rmOperand(Read, size)
		if src != NoReg {
			d.compute(d.regOperand(size), src, NoReg, 0, 0, size)
		} else {
			d.load(d.regOperand(size), 0, size)
		}
	case 0x8c:
		d.rmOperand(Write, 2)
	case 0x8e:
		d.rmOperand(Read, 2)
	case 0x8d:
		d.lea()
	case 0x8f:
		d.pop(d.rmOperand(Write, 8))
	case 0x9d:
		d.pop(NoReg)
	case 0x98: // cltq
		d.move(RAX, RAX, d.size()/2)
	case 0x99: // cqto
		d.number(RDX, d.size())
	case 0x9f, 0xd7, 0xe4, 0xe5, 0xec, 0xed: // lahf, xlat, in
		d.number(RAX, 1)
	case 0xa0, 0xa1:
		d.Mem.Use, d.Mem.Size = Read, uint16(size)
		d.load(RAX, 0, size)
	case 0xa2, 0xa3:
		d.Mem.Use, d.Mem.Size = Write, uint16(size)
		d.store(RAX, 0, size)
	case 0xa4, 0xa5: // movs: of its two operands, the load is what it waits for
		d.stringOp(Read, RSI, size, setOf(RSI, RDI))
	case 0xa6, 0xa7, 0x6e, 0x6f: // cmps, outs
		d.stringOp(Read, RSI, size, setOf(RSI, RDI))
	case 0xaa, 0xab, 0x6c, 0x6d: // stos, ins
		d.stringOp(Write, RDI, size, setOf(RDI))
	case 0xac, 0xad: // lods
		d.stringOp(Read, RSI, size, setOf(RSI, RAX))
	case 0xae, 0xaf: // scas
		d.stringOp(Read, RDI, size, setOf(RDI))
	case 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3:
		d.shift(size)
	case 0xc2, 0xc3, 0xca, 0xcb, 0xcf:
		d.pop(NoReg)
		d.Kind, d.Flow = Return, Stop
	case 0xc6, 0xc7:
		d.moveImmediate(size)
	case 0xc8: // enter
		d.stack(Write, RSP, -8)
		d.Writes |= setOf(RSP, RBP)
	case 0xc9: // leave
		d.stack(Read, RBP, 0)
		d.load(RBP, 0, 8)
		d.sum(RSP, RBP, NoReg, 0, 8, 8)
	case 0xcc:
		d.Kind, d.Flow, d.traits = Padding, Stop, trap
	case 0xcd:
		d.systemCall()
	case 0xf1, 0xf4: // int1, hlt: the kernel goes on after hlt
	case 0xe0, 0xe1, 0xe2: // loop
		d.number(RCX, 8)
		d.branch(CondJump)
	case 0xe3: // jrcxz
		d.branch(CondJump)
	case 0xe8:
		d.stack(Write, RSP, -8)
		d.Kind, d.Target = Call, d.End()+uint64(d.imm)
	case 0xe9, 0xeb:
		d.branch(Jump)
	case 0xf6, 0xf7:
		d.unary(size)
	case 0xfe, 0xff:
		d.incrementGroup(size)
	}
}

// compute is sum, but a write of 8 or 16 bits leaves the rest of the register as it was.
func (d *x86) compute(dst, src, index Reg, scale int32, imm int64, size uint8) {
	if size < 4 {
		d.number(dst, size)
		return
	}
	d.sum(dst, src, index, scale, imm, size)
}

func (d *x86) immediate(dst Reg, size uint8) {
	if size == 4 {
		d.imm = int64(uint32(d.imm))
	}
	d.compute(dst, NoReg, NoReg, 0, d.imm, size)
}

func (d *x86) moveImmediate(size uint8) {
	const transaction = 7
	if d.reg == transaction { // xabort, and xbegin with the address at which an abort goes on
		d.Writes |= setOf(RAX)
		if d.opcode == 0xc7 {
			d.branch(CondJump)
		}
		return
	}
	dst := d.rmOperand(Write, size)
	if dst != NoReg {
		d.immediate(dst, size)
	} else {
		d.store(NoReg, 0, size)
	}
}

// extend is a move from a narrower operand.
func (d *x86) extend(from uint8) {
	src := d.rmOperand(Read, from)
	if src != NoReg {
		d.move(d.regOperand(8), src, from)
	} else {
		d.load(d.regOperand(8), 0, from)
	}
}

func (d *x86) exchange(a, b Reg, size uint8) {
	if b == NoReg {
		d.load(a, 0, size)
		d.store(a, 0, size)
		return
	}
	d.compute(a, b, NoReg, 0, 0, size)
	d.compute(b, a, NoReg, 0, 0, size)
}

func (d *x86) lea() {
	dst, size, m := d.regOperand(8), d.size(), &d.Mem
	if d.rmOperand(AddressOnly, 0) != NoReg {
		d.unknown()
		return
	}
	if d.address32 {
		size = min(size, 4)
	}
	if m.PCRelative {
		d.fileAddress(dst, m.Disp)
		return
	}
	d.compute(dst, m.Base, m.Index, int32(m.Scale), m.Disp, size)
}

func arithmeticUse(operation byte) Use {
	if operation == aluCmp {
		return Read
	}
	return ReadWrite
}

// arithmeticForm decodes opcodes 00 to 3f: eight operations in six forms.
func (d *x86) arithmeticForm(size uint8) {
	operation := d.opcode >> 3
	switch d.opcode & 6 {
	case 0:
		d.arithmetic(operation, d.rmOperand(arithmeticUse(operation), size), d.regOperand(size), size)
	case 2:
		d.arithmetic(operation, d.regOperand(size), d.rmOperand(Read, size), size)
	default:
		d.arithmeticImmediate(operation, RAX, size)
	}
}

// markFusible follows the rules that Intel's and AMD's cores share or exceed:
// the first of a pair does not write memory, nor use the carry.
func (d *x86) markFusible(operation byte) {
	if operation != aluAdc && operation != aluSbb && !d.Mem.Use.Writes() {
		d.traits |= fusible
	}
}

// arithmetic takes NoReg for the operand in memory.
func (d *x86) arithmetic(operation byte, dst, src Reg, size uint8) {
	d.markFusible(operation)
	sign := int32(1)
	if operation == aluSub {
		sign = -1
	}
	adds := operation == aluAdd || operation == aluSub
	switch {
	case operation == aluCmp || dst == NoReg:
	case dst == src && (operation == aluXor || operation == aluSub):
		d.compute(dst, NoReg, NoReg, 0, 0, size)
	case adds && src != NoReg:
		d.compute(dst, dst, src, sign, 0, size)
	case adds:
		d.add(Effect{Op: AddMem, Dst: dst, Src: dst, Index: NoReg, Scale: sign, Size: size})
	case size < 8:
		d.number(dst, size)
	default:
		d.Writes |= setOf(dst)
	}
}

func (d *x86) arithmeticImmediate(operation byte, dst Reg, size uint8) {
	d.markFusible(operation)
	switch {
	case operation == aluCmp || dst == NoReg:
	case operation == aluAdd:
		d.compute(dst, dst, NoReg, 0, d.imm, size)
	case operation == aluSub:
		d.compute(dst, dst, NoReg, 0, -d.imm, size)
	case operation == aluAnd && size >= 4:
		d.add(Effect{Op: Mask, Dst: dst, Src: dst, Index: NoReg, Imm: d.imm, Size: size})
	case size < 8:
		d.number(dst, size)
	default:
		d.Writes |= setOf(dst)
	}
}

func (d *x86) shift(size uint8) {
	const left, byOne, byCL = 4, 0xd0, 0xd2
	dst, count := d.rmOperand(ReadWrite, size), d.imm&63
	if d.opcode&^1 == byOne {
		count = 1
	}
	switch {
	case d.reg < left: // a rotate, as glibc hides pointers with
	case d.reg == left && d.opcode&^1 != byCL && count < 31:
		d.compute(dst, NoReg, dst, 1<<count, 0, size)
	default:
		d.number(dst, size)
	}
}

// unary decodes the groups f6 and f7.
func (d *x86) unary(size uint8) {
	switch d.reg {
	case 0, 1: // test
		d.rmOperand(Read, size)
		d.traits |= fusible
	case 2: // not
		d.rmOperand(ReadWrite, size)
	case 3: // neg
		dst := d.rmOperand(ReadWrite, size)
		d.compute(dst, NoReg, dst, -1, 0, size)
	default: // mul, imul, div, idiv
		d.rmOperand(Read, size)
		d.number(RAX, size)
		if size > 1 {
			d.number(RDX, size)
		}
		if d.reg >= 6 {
			d.Kind = Divide
		}
	}
}

// incrementGroup decodes the groups fe and ff.
func (d *x86) incrementGroup(size uint8) {
	switch d.reg {
	case 0, 1: // inc, dec
		dst := d.rmOperand(ReadWrite, size)
		d.compute(dst, dst, NoReg, 0, 1-2*int64(d.reg), size)
		d.markFusible(aluAdd)
	case 2, 3:
		d.rmOperand(Read, 8)
		d.stack(Write, RSP, -8)
		d.Kind = Call
	case 4, 5:
		d.rmOperand(Read, 8)
		d.Kind, d.Flow = Branch, IndirectJump
	case 6:
		d.push(d.rmOperand(Read, 8))
	default:
		d.unknown()
	}
}

func (d *x86) branch(flow Flow) { d.Kind, d.Flow, d.Target = Branch, flow, d.End()+uint64(d.imm) }

func (d *x86) systemCall() {
	d.Writes |= setOf(RAX, RCX, 11)
}

// stack gives the instruction its implicit operand, unless it has an explicit one.
func (d *x86) stack(use Use, base Reg, offset int64) {
	if d.Mem.Use == NoMem {
		d.Mem = Mem{Use: use, Base: base, Index: NoReg, Disp: offset, Size: 8, Stack: true}
	}
}

func (d *x86) stackStep() int64 {
	if d.size() == 2 {
		return 2
	}
	return 8
}

func (d *x86) push(src Reg) {
	d.stack(Write, RSP, -d.stackStep())
	if d.Mem.Stack {
		d.store(src, 0, uint8(d.stackStep()))
	}
	d.sum(RSP, RSP, NoReg, 0, -d.stackStep(), 8)
}

func (d *x86) pop(dst Reg) {
	d.stack(Read, RSP, 0)
	d.load(dst, 0, uint8(d.stackStep()))
	if dst != RSP {
		d.sum(RSP, RSP, NoReg, 0, d.stackStep(), 8)
	}
}

func (d *x86) stringOp(use Use, base Reg, size uint8, writes RegSet) {
	d.Mem.Use, d.Mem.Base, d.Mem.Size = use, base, uint16(size)
	d.Writes |= writes
	if d.prefix >= prefixF3 {
		d.Kind, d.Mem.Size = Rep, 0
		d.Writes |= setOf(RCX)
	}
}

// x87Sizes has, for opcodes d8 to df and each /digit, the bytes that are read or, if negative, written.
var x87Sizes = [8][8]int8{
	{4, 4, 4, 4, 4, 4, 4, 4},
	{4, 0, -4, -4, 28, 2, -28, -2},
	{4, 4, 4, 4, 4, 4, 4, 4},
	{4, -4, -4, -4, 0, 10, 0, -10},
	{8, 8, 8, 8, 8, 8, 8, 8},
	{8, -8, -8, -8, 108, 0, -108, -2},
	{2, 2, 2, 2, 2, 2, 2, 2},
	{2, -2, -2, -2, 10, 8, -10, -8},
}

func (d *x86) x87() {
	size := x87Sizes[d.opcode&7][d.reg]
	switch {
	case d.mod != 3 && size < 0:
		d.rmOperand(Write, uint8(-size))
	case d.mod != 3:
		d.rmOperand(Read, uint8(size))
	case d.opcode == 0xdf && d.reg == 4: // fnstsw %ax
		d.number(RAX, 2)
	case d.opcode == 0xd9 && d.reg == 7 && d.rm == 2: // fsqrt
		d.Kind = Divide
	}
	if d.opcode&1 == 0 && d.reg >= 6 && (d.mod != 3 || d.opcode != 0xda) {
		d.Kind = Divide
	}
}
