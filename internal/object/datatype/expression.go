package datatype

import (
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// The operations of DWARF expressions that say where a variable is.
const (
	opAddr         = 0x03
	opDeref        = 0x06
	opConst1u      = 0x08
	opConst8s      = 0x0f
	opConstu       = 0x10
	opConsts       = 0x11
	opMinus        = 0x1c
	opPlus         = 0x22
	opPlusUconst   = 0x23
	opLit0         = 0x30
	opReg0         = 0x50
	opBreg0        = 0x70
	opRegx         = 0x90
	opFbreg        = 0x91
	opBregx        = 0x92
	opPiece        = 0x93
	opCallFrameCFA = 0x9c
	opImplicit     = 0x9e
	opStackValue   = 0x9f
	opAddrx        = 0xa1
	opEntryValue   = 0xa3
	opGNUUninit    = 0xf0
	opGNUEntry     = 0xf3
	opGNUAddrIndex = 0xfb
)

// Bases of a piece that are no general register.
const (
	baseCFA   insn.Reg = 0x80 + iota // the canonical frame address
	baseFrame                        // the function's DW_AT_frame_base
	baseFile                         // nothing: the displacement is an address in the file
)

// A storage says how a piece of a variable follows from base + displacement.
type storage uint8

const (
	inValue    storage = iota // the sum is the piece itself
	inMemory                  // the sum is its address
	byPointer                 // the sum is where its address is kept
	notStorage                // it is somewhere that tells nothing of an operand
)

// A piece says where some bytes of a variable are.
type piece struct {
	offset, size int64 // in the variable; size is 0 for all of it
	displacement int64
	base         insn.Reg
	storage      storage
}

// maxPieces bounds the pieces of one location.
const maxPieces = 64

// appendPieces appends those pieces of a location that have the form base +
// constant. It stops at an operation whose length it does not know. indexed
// gives the addresses that DW_OP_addrx means.
func appendPieces(list []piece, x dwarf.Expression, indexed func(uint64) uint64) []piece {
	var offset int64
	for range maxPieces {
		p, known := readPiece(&x, indexed)
		if !known || x.Failed() || p.size < 0 || p.size > maxStride {
			break
		}
		p.offset = offset
		if p.storage != notStorage {
			list = append(list, p)
		}
		if !x.More() {
			break
		}
		offset += p.size
	}
	return list
}

// readPiece reads up to the end of the expression or of the next DW_OP_piece.
func readPiece(x *dwarf.Expression, indexed func(uint64) uint64) (p piece, known bool) {
	p.storage = notStorage
	var constant int64 // on the stack above the sum, if pending
	pending := false
	for count := 0; x.More(); count++ {
		op := x.Uint(1)
		start := func(base insn.Reg, displacement int64, s storage) {
			p = piece{base: base, displacement: displacement, storage: s}
			if count > 0 || base == insn.NoReg {
				p.storage = notStorage
			}
		}
		require := func(ok bool) {
			if !ok {
				p.storage = notStorage
			}
		}
		if n, isConstant := readConstant(x, op); isConstant {
			require(!pending)
			constant, pending = n, true
			continue
		}
		switch {
		case opReg0 <= op && op < opReg0+32:
			start(insn.Reg(op-opReg0), 0, inValue)
		case opBreg0 <= op && op < opBreg0+32:
			start(insn.Reg(op-opBreg0), x.SLEB(), inMemory)
		case op == opRegx:
			start(generalRegister(x.ULEB()), 0, inValue)
		case op == opBregx:
			start(generalRegister(x.ULEB()), x.SLEB(), inMemory)
		case op == opFbreg:
			start(baseFrame, x.SLEB(), inMemory)
		case op == opCallFrameCFA:
			start(baseCFA, 0, inMemory)
		case op == opAddr:
			start(baseFile, int64(x.Uint(wordSize)), inMemory)
		case op == opAddrx || op == opGNUAddrIndex:
			start(baseFile, int64(indexed(x.ULEB())), inMemory)
		case op == opPlusUconst:
			require(p.storage == inMemory && !pending)
			p.displacement += int64(x.ULEB())
		case op == opPlus || op == opMinus:
			require(p.storage == inMemory && pending)
			if op == opMinus {
				constant = -constant
			}
			p.displacement, pending = p.displacement+constant, false
		case op == opDeref:
			require(p.storage == inMemory && !pending)
			if p.storage == inMemory {
				p.storage = byPointer
			}
		case op == opStackValue:
			require(p.storage != inValue)
			if p.storage != notStorage {
				p.storage-- // one step less to get there
			}
		case op == opImplicit || op == opEntryValue || op == opGNUEntry:
			x.Skip(x.ULEB())
			require(false)
		case op == opGNUUninit:
		case op == opPiece:
			require(!pending)
			p.size = int64(x.ULEB())
			return p, true
		default:
			return p, false
		}
	}
	return p, !pending
}

func readConstant(x *dwarf.Expression, op uint64) (n int64, ok bool) {
	switch {
	case opLit0 <= op && op < opLit0+32:
		return int64(op - opLit0), true
	case op == opConstu:
		return int64(x.ULEB()), true
	case op == opConsts:
		return x.SLEB(), true
	case opConst1u <= op && op <= opConst8s: // of 1, 2, 4 and 8 bytes, each unsigned and then signed
		size := 1 << ((op - opConst1u) / 2)
		n = int64(x.Uint(size))
		if spare := 64 - 8*size; op%2 == 1 {
			n = n << spare >> spare
		}
		return n, true
	}
	return 0, false
}

func generalRegister(number uint64) insn.Reg {
	if number >= 32 {
		return insn.NoReg
	}
	return insn.Reg(number)
}
