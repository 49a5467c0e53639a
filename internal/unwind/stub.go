package unwind

import "bytes"

// stubRule covers the PLT, which lld and arm64's linkers leave out of the tables.
func (t *table) stubRule(addr uint64) rule {
	r := entryRule(t.arch)
	code, start := t.section(".plt")
	switch offset := addr - start; {
	case !t.elf.InPLT(addr):
		return rule{kind: noTable}
	case offset >= uint64(len(code)): // the other kinds of PLT only jump
	case t.arch.linked:
		// The header, which a static binary lacks, pushes x16 and lr, and leaves lr as it is.
		const push, headerSize = "\xf0\x7b\xbf\xa9", 32
		if offset < headerSize && bytes.Contains(code[:offset], []byte(push)) {
			r.offset = 16
		}
	case !bytes.HasPrefix(code, []byte("\xff\x35")): // no header that pushes: a static binary's plain jumps
	case offset < 6: // the header, with the stub's index pushed
		r.offset = 16
	case offset < 16:
		r.offset = 24
	case code[offset&^15] == 0xf3: // endbr64; push; jmp
		r.kind, r.add = plt, 9
	default: // jmp; push; jmp
		r.kind, r.add = plt, 11
	}
	return r
}

// entryRule is the rule at a function's first instruction.
func entryRule(a *arch) rule {
	if a.linked {
		return rule{kind: fromSP}
	}
	return rule{kind: fromSP, offset: 8, ra: -8}
}
