package unwind

import (
	"errors"
	"fmt"
)

// maxRemembered bounds the nesting of DW_CFA_remember_state. Compilers use one level.
const maxRemembered = 64

// Call frame instructions (DW_CFA_*). The first three hold an operand in their low six bits.
const (
	cfaAdvanceLoc, cfaOffset, cfaRestore = 0x40, 0x80, 0xc0

	cfaNop, cfaSetLoc                              = 0x00, 0x01
	cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4 = 0x02, 0x03, 0x04
	cfaOffsetExtended, cfaRestoreExtended          = 0x05, 0x06
	cfaUndefined, cfaSameValue, cfaRegister        = 0x07, 0x08, 0x09
	cfaRememberState, cfaRestoreState              = 0x0a, 0x0b
	cfaDefCFA, cfaDefCFARegister, cfaDefCFAOffset  = 0x0c, 0x0d, 0x0e
	cfaDefCFAExpression, cfaExpression             = 0x0f, 0x10
	cfaOffsetExtendedSF                            = 0x11
	cfaDefCFASF, cfaDefCFAOffsetSF                 = 0x12, 0x13
	cfaValOffset, cfaValOffsetSF, cfaValExpression = 0x14, 0x15, 0x16
	cfaNegateRAStateWithPC, cfaNegateRAState       = 0x2c, 0x2d
	cfaArgsSize, cfaNegativeOffsetExtended         = 0x2e, 0x2f
)

// A cfiState is one row of a DWARF unwind table, for the registers that we follow.
type cfiState struct {
	cfaRegister   uint64
	cfaOffset     int64
	cfaExpression []byte // replaces the two above unless nil
	ra, fp, bx    saved
}

// saved says where the caller's value of a register is.
type saved struct {
	how    savedHow
	offset int64
}

type savedHow uint8

const (
	unchanged  savedHow = iota
	atCFA               // at CFA + offset
	atFP                // where fp points
	inRegister          // in the register whose number is offset
	undefined
	elsewhere // somewhere that a sample does not reach
)

// A cfiProgram runs call frame instructions.
type cfiProgram struct {
	arch       *arch
	cie        *cie
	state      cfiState
	remembered []cfiState
	unfollowed saved
}

// run executes the rest of c and adds a row to f wherever the address moves
// on. f is nil for a CIE's instructions.
func (p *cfiProgram) run(c *cursor, f *functionRules) {
	if f == nil {
		f = &functionRules{}
	}
	addr := f.start
	for c.more() {
		next := p.execute(c, addr)
		if next < addr {
			c.fail(errors.New("a function's addresses run backwards"))
		}
		if next > addr && addr < f.end {
			f.set(addr, p.state.reduce(p.arch))
		}
		addr = next
	}
	if addr < f.end {
		f.set(addr, p.state.reduce(p.arch))
	}
}

// execute runs one instruction, and returns the address after it.
func (p *cfiProgram) execute(c *cursor, addr uint64) uint64 {
	op := c.byte()
	operand := uint64(op & 0x3f)
	if op >= cfaAdvanceLoc {
		op &^= 0x3f
	}
	switch op {
	case cfaAdvanceLoc:
		return addr + operand*p.cie.codeAlign
	case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
		return addr + c.fixed(1<<(op-cfaAdvanceLoc1))*p.cie.codeAlign
	case cfaSetLoc:
		return c.pointer(p.cie.encoding)
	case cfaOffset, cfaRestore:
		p.save(c, op, operand)
	case cfaOffsetExtended, cfaOffsetExtendedSF, cfaNegativeOffsetExtended, cfaRestoreExtended, cfaUndefined,
		cfaSameValue, cfaRegister, cfaExpression, cfaValOffset, cfaValOffsetSF, cfaValExpression:
		p.save(c, op, c.uleb())
	case cfaDefCFA, cfaDefCFASF, cfaDefCFARegister, cfaDefCFAOffset, cfaDefCFAOffsetSF, cfaDefCFAExpression:
		p.defineCFA(c, op)
	case cfaRememberState:
		if len(p.remembered) == maxRemembered {
			c.fail(fmt.Errorf("states are nested more than %d deep", maxRemembered))
		}
		p.remembered = append(p.remembered, p.state)
	case cfaRestoreState:
		if last := len(p.remembered) - 1; last >= 0 {
			p.state, p.remembered = p.remembered[last], p.remembered[:last]
		} else {
			c.fail(errors.New("a state is restored that was not remembered"))
		}
	case cfaArgsSize:
		c.uleb()
	case cfaNop, cfaNegateRAState, cfaNegateRAStateWithPC: // every return address is masked
	default:
		c.fail(fmt.Errorf("instruction %#x is unknown", op))
	}
	return addr
}

func (p *cfiProgram) defineCFA(c *cursor, op byte) {
	s := &p.state
	switch op {
	case cfaDefCFA:
		s.cfaRegister, s.cfaOffset, s.cfaExpression = c.uleb(), int64(c.uleb()), nil
	case cfaDefCFASF:
		s.cfaRegister, s.cfaOffset, s.cfaExpression = c.uleb(), c.sleb()*p.cie.dataAlign, nil
	case cfaDefCFARegister:
		s.cfaRegister, s.cfaExpression = c.uleb(), nil
	case cfaDefCFAOffset:
		s.cfaOffset = int64(c.uleb())
	case cfaDefCFAOffsetSF:
		s.cfaOffset = c.sleb() * p.cie.dataAlign
	case cfaDefCFAExpression:
		s.cfaExpression = c.bytes(c.uleb())
	}
}

// save runs an instruction that says where a register is.
func (p *cfiProgram) save(c *cursor, op byte, register uint64) {
	where := saved{how: elsewhere}
	switch op {
	case cfaOffset, cfaOffsetExtended:
		where = saved{atCFA, int64(c.uleb()) * p.cie.dataAlign}
	case cfaOffsetExtendedSF:
		where = saved{atCFA, c.sleb() * p.cie.dataAlign}
	case cfaNegativeOffsetExtended:
		where = saved{atCFA, -int64(c.uleb()) * p.cie.dataAlign}
	case cfaRestore, cfaRestoreExtended:
		where = *p.column(&p.cie.initial, register)
	case cfaUndefined:
		where.how = undefined
	case cfaSameValue:
		where.how = unchanged
	case cfaRegister:
		where = saved{inRegister, int64(c.uleb())}
		if uint64(where.offset) == register {
			where = saved{how: unchanged}
		}
	case cfaValOffset:
		c.uleb()
	case cfaValOffsetSF:
		c.sleb()
	case cfaExpression, cfaValExpression:
		if string(c.bytes(c.uleb())) == string([]byte{opBreg0 + byte(p.arch.dwarf.fp), 0}) && op == cfaExpression {
			where.how = atFP
		}
	}
	*p.column(&p.state, register) = where
}

func (p *cfiProgram) column(s *cfiState, register uint64) *saved {
	switch register {
	case p.cie.raColumn:
		return &s.ra
	case p.arch.dwarf.fp:
		return &s.fp
	case p.arch.dwarf.bx:
		return &s.bx
	}
	return &p.unfollowed
}
