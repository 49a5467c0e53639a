package insn

// memory decodes arm64's loads and stores.
func (d a64) memory() {
	d.Mem.Base = d.orSP(rn)
	switch {
	case d.is(0x3f000000, 0x08000000):
		d.exclusive()
	case d.is(0xbe000000, 0x0c000000):
		d.structures()
	case d.is(0x3b000000, 0x18000000):
		d.literal()
	case d.is(0x3a000000, 0x28000000):
		d.pair()
	case d.is(0x3f200c00, 0x19000000): // ldapur, stlur
		d.Mem.Disp = d.signedField(12, 9)
		d.single()
	case d.is(0x3b000000, 0x39000000):
		d.single()
		d.Mem.Disp = int64(d.field(10, 12)) << d.singleShift()
	case d.is(0x3b200000, 0x38000000):
		d.single()
		d.indexed(d.signedField(12, 9), d.field(10, 2))
	case d.is(0x3b200c00, 0x38200800):
		d.single()
		d.Mem.Index = d.orZero(rm)
		if d.Mem.Index != NoReg {
			d.Mem.Scale = 1 << (d.singleShift() * d.field(12, 1))
			d.Mem.Inexact = !d.bit(13)
		}
	case d.is(0x3f200c00, 0x38200000):
		d.atomic()
	default: // tags, signed pointers, and the instructions for memcpy
		d.Mem.Use, d.Mem.Inexact, d.Writes = ReadWrite, true, AllRegs
	}
}

func (d a64) onVectors() bool { return d.bit(26) }

// indexed applies an offset before or after the access.
func (d a64) indexed(offset int64, mode uint32) {
	const post, pre = 1, 3
	if mode != post {
		d.Mem.Disp = offset
	}
	if mode == post || mode == pre {
		d.sum(d.Mem.Base, d.Mem.Base, NoReg, 0, offset, 8)
	}
}

// transfer loads or stores the register in a field, after those that came before it.
func (d a64) transfer(loads bool, field uint, size uint8) {
	offset := int64(d.Mem.Size)
	d.Mem.Use, d.Mem.Size = Write, d.Mem.Size+uint16(size)
	if loads {
		d.Mem.Use = Read
	}
	switch {
	case d.onVectors():
	case loads:
		d.load(d.orZero(field), offset, size)
	default:
		d.store(d.orZero(field), offset, size)
	}
}

// singleShift is the logarithm of the size of one register's load or store.
func (d a64) singleShift() uint32 {
	if d.onVectors() && d.bit(23) {
		return 4
	}
	return d.field(30, 2)
}

func (d a64) single() {
	size, operation := uint8(1)<<d.singleShift(), d.field(22, 2)
	switch {
	case d.onVectors():
		d.transfer(d.bit(22), rd, size)
	case size == 8 && operation == 2:
		d.Mem.Use, d.Mem.Size = Prefetch, 1
	default:
		d.transfer(operation != 0, rd, size)
	}
}

func (d a64) pair() {
	size := d.size()
	if d.onVectors() {
		size = 4 << d.field(30, 2)
	}
	d.transfer(d.bit(22), rd, size)
	d.transfer(d.bit(22), ra, size)
	if d.is(0xc4400000, 0x40000000) { // stgp counts in granules
		size = 16
	}
	d.indexed(d.signedField(15, 7)*int64(size), d.field(23, 2))
}

func (d a64) literal() {
	d.Mem.Base, d.Mem.Disp, d.Mem.PCRelative = NoReg, int64(d.Addr)+4*d.signedField(5, 19), true
	operation := d.field(30, 2)
	switch {
	case operation == 3:
		d.Mem.Use, d.Mem.Size = Prefetch, 1
	case operation == 2 && !d.onVectors(): // ldrsw
		d.transfer(true, rd, 4)
	default:
		d.transfer(true, rd, 4<<operation)
	}
}

func (d a64) exclusive() {
	size, ordered, loads, paired := uint8(1)<<d.field(30, 2), d.bit(23), d.bit(22), d.bit(21)
	switch {
	case ordered && !paired: // ldar, stlr
		d.transfer(loads, rd, size)
		return
	case ordered: // cas
		d.Mem.Use, d.Mem.Size = ReadWrite, uint16(size)
		d.load(d.orZero(rm), 0, size)
	case paired && !d.bit(31): // casp
		d.Mem.Use, d.Mem.Size, d.Writes = ReadWrite, 8*uint16(size), setOf(d.orZero(rm), d.orSP(rm)|1)&^setOf(SP)
	default: // ldxr, stxr, ldxp, stxp
		d.transfer(loads, rd, size)
		if paired {
			d.transfer(loads, ra, size)
		}
		if !loads {
			d.number(d.orZero(rm), 4)
		}
	}
	d.Kind = Atomic
}

func (d a64) atomic() {
	const swap, acquire = 8, 12
	size := uint8(1) << d.field(30, 2)
	operation := d.field(12, 4)
	switch {
	case operation == acquire: // ldapr
		d.transfer(true, rd, size)
	case operation <= swap:
		d.transfer(true, rd, size)
		d.Kind, d.Mem.Use = Atomic, ReadWrite
	default: // of 64 bytes
		d.Mem.Use, d.Writes = ReadWrite, AllRegs
	}
}

// structures decodes ld1 to ld4 and st1 to st4.
func (d a64) structures() {
	var size uint8
	oneLane := d.bit(24)
	if oneLane {
		size = d.laneSize() * uint8(d.field(13, 1)<<1|d.field(21, 1)+1)
	} else {
		registers := [16]uint8{0: 4, 2: 4, 4: 3, 6: 3, 7: 1, 8: 2, 10: 2}[d.field(12, 4)]
		size = registers * 8 << d.field(30, 1)
	}
	d.transfer(d.bit(22), rd, size)
	step := d.orZero(rm)
	switch {
	case !d.bit(23):
	case step == NoReg:
		d.sum(d.Mem.Base, d.Mem.Base, NoReg, 0, int64(size), 8)
	default:
		d.sum(d.Mem.Base, d.Mem.Base, step, 1, 0, 8)
	}
}

func (d a64) laneSize() uint8 {
	scale := d.field(14, 2)
	switch scale {
	case 2:
		return 4 << d.field(10, 1)
	case 3: // replicated to all lanes
		return 1 << d.field(10, 2)
	default:
		return 1 << scale
	}
}
