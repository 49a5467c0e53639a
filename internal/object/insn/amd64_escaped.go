package insn

// twoByte gives the meaning of an opcode after 0f. It returns false for those on vectors.
func (d *x86) twoByte() bool {
	op, size := d.opcode, d.size()
	switch {
	case op&0xf0 == 0x40: // cmov
		dst := d.regOperand(size)
		src := d.rmOperand(Read, size)
		if src != NoReg {
			d.add(Effect{Op: Select, Dst: dst, Src: dst, Index: src, Size: size})
		} else {
			d.add(Effect{Op: SelectMem, Dst: dst, Src: dst, Index: NoReg, Size: size})
		}
	case op&0xf0 == 0x80:
		d.branch(CondJump)
	case op&0xf0 == 0x90: // setcc
		d.number(d.rmOperand(Write, 1), 1)
	case op&0xf8 == 0xc8: // bswap
		d.number(d.inOpcode(size), size)
	case op&0xf8 == 0x18, op == 0x0d:
		d.hint()
	case op&^1 == 0x78 && d.prefix == prefixNone: // vmread, vmwrite
		d.unknown()
	case op < 0x10, op&0xf8 == 0x20, op&0xf0 == 0x30, 0xa0 <= op && op <= 0xc7:
		return d.twoByteSingle(size)
	default:
		return false
	}
	return true
}

func (d *x86) twoByteSingle(size uint8) bool {
	switch d.opcode {
	case 0xc2, 0xc4, 0xc5, 0xc6:
		return false
	case 0x05, 0x34: // syscall, sysenter
		d.systemCall()
	case 0x07, 0x35: // sysret, sysexit
		d.Kind, d.Flow = Return, Stop
	case 0x0b, 0xb9: // ud2, ud1
		d.Flow = Stop
	case 0x31, 0x32, 0x33: // rdtsc, rdmsr, rdpmc
		d.Writes |= setOf(RAX, RDX)
	case 0xa2: // cpuid
		d.Writes |= setOf(RAX, RBX, RCX, RDX)
	case 0xa3, 0xab, 0xb3, 0xbb: // bt, bts, btr, btc: the bit's number may lie beyond the operand
		d.bitTest(d.opcode == 0xa3)
		d.Mem.Inexact = true
	case 0xba:
		d.bitTest(d.reg == 4)
	case 0xa4, 0xa5, 0xac, 0xad: // shld, shrd
		d.number(d.rmOperand(ReadWrite, size), size)
	case 0xae:
		d.stateGroup()
	case 0xaf, 0xb8, 0xbc, 0xbd: // imul, popcnt, bsf, bsr
		d.rmOperand(Read, size)
		d.number(d.regOperand(size), size)
	case 0xb0, 0xb1: // cmpxchg
		d.rmOperand(ReadWrite, d.sizeByOpcode())
		d.Writes |= setOf(RAX)
	case 0xb6, 0xb7, 0xbe, 0xbf: // movzx, movsx
		d.extend(1 + d.opcode&1)
	case 0xc0, 0xc1: // xadd
		size = d.sizeByOpcode()
		if d.rmOperand(ReadWrite, size) == NoReg {
			d.load(d.regOperand(size), 0, size)
		}
		d.Writes |= setOf(d.regOperand(size))
	case 0xc3: // movnti
		if d.rmOperand(Write, size) == NoReg {
			d.store(d.regOperand(size), 0, size)
		}
	case 0xc7:
		d.compareExchangeGroup(size)
	default:
		d.unknown()
	}
	return true
}

// hint decodes prefetches and the opcodes that are kept for nops.
func (d *x86) hint() {
	switch {
	case d.opcode == 0x1e && d.prefix == prefixF3 && d.mod == 3 && d.reg == 1: // rdssp
		d.rmOperand(Write, 8)
	case d.opcode == 0x1e && d.prefix == prefixF3 && d.mod == 3: // endbr64
	case d.opcode == 0x0d, d.opcode == 0x18, d.opcode == 0x1c:
		d.rmOperand(Prefetch, 1)
	default:
		d.rmOperand(Ignored, 0)
		d.Kind = Padding
	}
}

func (d *x86) bitTest(onlyReads bool) {
	if onlyReads {
		d.rmOperand(Read, d.size())
	} else {
		d.rmOperand(ReadWrite, d.size())
	}
}

// stateGroup decodes 0f ae: fences, flushes, and the saving of registers.
func (d *x86) stateGroup() {
	switch {
	case d.mod == 3 && d.prefix == prefixF3 && d.reg < 2: // rdfsbase, rdgsbase
		d.rmOperand(Write, 8)
	case d.mod == 3:
	case d.reg == 7, d.reg == 6 && d.prefix == prefix66: // clflush, clwb
		d.rmOperand(Prefetch, 1)
	case d.reg == 2: // ldmxcsr
		d.rmOperand(Read, 4)
	case d.reg == 3: // stmxcsr
		d.rmOperand(Write, 4)
	case d.reg == 1, d.reg == 5: // fxrstor, xrstor
		d.rmOperand(Read, 0)
	default:
		d.rmOperand(Write, 0)
	}
}

// compareExchangeGroup decodes 0f c7.
func (d *x86) compareExchangeGroup(size uint8) {
	switch {
	case d.mod == 3: // rdrand, rdseed, rdpid
		d.rmOperand(Write, size)
	case d.reg == 1: // cmpxchg8b, cmpxchg16b
		d.rmOperand(ReadWrite, 2*max(size, 4))
		d.Writes |= setOf(RAX, RDX)
	case d.reg == 3: // xrstors
		d.rmOperand(Read, 0)
	default: // xsavec, xsaves
		d.rmOperand(Write, 0)
	}
}

// threeByte gives the meaning of the opcodes on general registers that end the maps 0f38 and 0f3a.
func (d *x86) threeByte() {
	op, size := d.opcode, d.size()
	dst, second := d.regOperand(size), dwarfNumbers[d.vvvv]
	switch {
	case d.encoding == evex:
		d.unknown()
	case d.encoding == vex && op < 0xf0: // cmpccxadd
		d.lock = true
		d.rmOperand(ReadWrite, size)
		d.Writes |= setOf(dst)
	case d.encoding == vex && op == 0xf3: // blsr, blsmsk, blsi
		d.rmOperand(Read, size)
		d.number(second, size)
	case d.encoding == vex && op == 0xf6: // mulx
		d.rmOperand(Read, size)
		d.number(dst, size)
		d.number(second, size)
	case d.encoding == vex && (op == 0xf5 || op == 0xf7): // bzhi, pext, pdep, bextr and shifts
		d.rmOperand(Read, size)
		d.number(dst, size)
	case d.encoding == legacy && op&^1 == 0xf0 && d.prefix == prefixF2: // crc32
		d.rmOperand(Read, d.sizeByOpcode())
		d.number(dst, size)
	case d.encoding == legacy && (op == 0xf1 || op == 0xf9): // movbe, movdiri
		d.rmOperand(Write, size)
	case op == 0xf6 && d.prefix != prefixNone: // adcx, adox
		d.rmOperand(Read, max(size, 4))
		d.Writes |= setOf(dst)
	case op == 0xf0, op == 0xf2: // movbe, rorx, andn
		d.rmOperand(Read, size)
		d.Writes |= setOf(dst)
	default:
		d.unknown()
	}
}
