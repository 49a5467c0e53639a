package unwind

// DWARF expression operations (DW_OP_*).
const (
	opDeref, opAnd, opPlus, opPlusUconst, opShl, opGE = 0x06, 0x1a, 0x22, 0x23, 0x24, 0x2a
	opLit0, opBreg0                                   = 0x30, 0x70
)

// reduce turns a row into a rule. What no rule can say, such as a return
// address given by an expression, is left to the frame pointer.
func (s *cfiState) reduce(a *arch) rule {
	if s.ra.how == undefined {
		return rule{kind: outermost}
	}
	r := s.cfaRule(a)
	r.ra, r.fp, r.bx = s.ra.slot(), s.fp.slot(), s.bx.slot()
	if s.ra.how == inRegister && r.kind == fromSP && uint64(s.ra.offset) < uint64(len(a.general)) {
		r.flags, r.add = raInRegister, int16(s.ra.offset)
		return r
	}
	if r.kind == noTable || r.ra == 0 && (!a.hasLinkRegister || s.ra.how != unchanged) {
		return rule{kind: noTable}
	}
	if r.kind == fromOther && r.ra > 0 { // longjmp and setcontext describe the context that they load
		return rule{kind: noTable}
	}
	// gcc leaves this rule in force in the epilogue, after fp is restored.
	if s.fp.how == atFP && (r.kind == loadFP || r.kind == fromOther) {
		r.flags |= realigned
	}
	return r
}

func (s saved) slot() int32 {
	if s.how != atCFA || !fits32(s.offset) {
		return 0
	}
	return int32(s.offset)
}

func fits32(n int64) bool { return n == int64(int32(n)) }

func (s *cfiState) cfaRule(a *arch) rule {
	if s.cfaExpression != nil {
		return expressionRule(a, s.cfaExpression)
	}
	r := rule{kind: noTable, offset: int32(s.cfaOffset)}
	switch {
	case !fits32(s.cfaOffset):
	case s.cfaRegister == a.dwarf.sp:
		r.kind = fromSP
	case s.cfaRegister == a.dwarf.fp:
		r.kind = fromFP
	case s.cfaRegister == a.dwarf.bx:
		r.kind = fromBX
	case s.cfaRegister < uint64(len(a.general)): // while a function realigns or probes its stack
		r.kind, r.add = fromOther, int16(s.cfaRegister)
	}
	return r
}

// expressionRule recognises the expressions that compilers, linkers and
// hand-written assembly use for the CFA.
func expressionRule(a *arch, expression []byte) rule {
	c := cursor{data: expression}
	base, offset := uint64(c.byte()-opBreg0), c.sleb()
	r := rule{kind: noTable, offset: int32(offset)}
	if c.err != nil || !fits32(offset) || base != a.dwarf.sp && base != a.dwarf.fp {
		return r
	}
	plain, loaded := fromSP, loadSP
	if base == a.dwarf.fp {
		plain, loaded = fromFP, loadFP
	}
	switch rest := expression[c.pos:]; {
	case len(rest) == 0:
		r.kind = plain
	case len(rest) == 1 && rest[0] == opDeref: // gcc, when it realigns the stack
		r.kind = loaded
	case len(rest) == 3 && rest[0] == opDeref && rest[1] == opPlusUconst && rest[2] < 0x80: // OpenSSL
		r.kind, r.add = loaded, int16(rest[2])
	case len(rest) == 9 && plain == fromSP: // GNU ld's PLT: + ((rip & 15) >= N) << 3
		const rip = 16
		stub := [...]byte{opBreg0 + rip, 0, opLit0 + 15, opAnd, rest[4], opGE, opLit0 + 3, opShl, opPlus}
		if string(rest) == string(stub[:]) {
			r.kind, r.add = plt, int16(rest[4])-opLit0
		}
	}
	return r
}
