package unwind

import (
	"bytes"
	"encoding/binary"
)

// stubRule covers the PLT, which lld and arm64's linkers leave out of the tables.
func (t *fileTable) stubRule(addr uint64) rule {
	r := entryRule(t.arch)
	code, start := t.section(".plt")
	switch offset := addr - start; {
	case t.startsInitializer(addr):
	case !t.elf.InPLT(addr):
		return rule{kind: noTable}
	case offset >= uint64(len(code)): // the other kinds of PLT only jump
	case t.arch.hasLinkRegister:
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

// startsInitializer reports whether the loader calls this address. The C
// runtime's functions there have no table, and take a file's first page fault.
func (t *fileTable) startsInitializer(addr uint64) bool {
	for _, name := range [...]string{".init", ".fini"} {
		if code, start := t.section(name); len(code) > 0 && addr == start {
			return true
		}
	}
	// The runtime's own is the first in each list.
	for _, name := range [...]string{".init_array", ".fini_array"} {
		list, _ := t.section(name)
		if len(list) >= 8 && binary.LittleEndian.Uint64(list) == addr {
			return true
		}
	}
	return false
}

// entryRule is the rule at a function's first instruction.
func entryRule(a *arch) rule {
	if a.hasLinkRegister {
		return rule{kind: fromSP}
	}
	return rule{kind: fromSP, offset: 8, ra: -8}
}
