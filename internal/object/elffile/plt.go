package elffile

import (
	"bytes"
	"debug/elf"
	"slices"
)

// A Stub is an entry of a procedure linkage table: it jumps to the address
// that the loader stores in Slot.
type Stub struct{ Addr, Size, Slot uint64 }

var pltSections = []string{".plt", ".plt.sec", ".plt.got", ".iplt"}

// IsPLT reports whether a section is a procedure linkage table.
func (s *Section) IsPLT() bool { return slices.Contains(pltSections, s.Name) }

// InPLT reports whether an address is in a procedure linkage table.
func (f *File) InPLT(addr uint64) bool {
	for _, name := range pltSections {
		s := f.Section(name)
		if s != nil && addr-s.Addr < s.Size {
			return true
		}
	}
	return false
}

// Stubs decodes the procedure linkage tables. The order of stubs differs
// between linkers, so only their instructions tell which is which.
func (f *File) Stubs() (stubs []Stub) {
	for _, name := range pltSections {
		s := f.Section(name)
		switch {
		case s == nil:
		case f.Machine == elf.EM_X86_64:
			stubs = append(stubs, f.stubsAMD64(s)...)
		case f.Machine == elf.EM_AARCH64:
			stubs = append(stubs, f.stubsARM64(s)...)
		}
	}
	return stubs
}

func (f *File) stubsAMD64(s *Section) (stubs []Stub) {
	const endbr64, bnd, jumpIndirect, push = "\xf3\x0f\x1e\xfa", "\xf2", "\xff\x25", 0x68
	const movToR11 = "\x41\xbb"
	code, lazy := f.Raw(s), f.Raw(f.Section(".rela.plt"))
	size := 16
	// Stubs without lazy binding are a jump and two bytes of padding.
	isShort := len(code) >= 8 && string(code[:2]) == jumpIndirect &&
		(string(code[6:8]) == "\x66\x90" || len(code) == 8 || bytes.HasPrefix(code[8:], []byte(jumpIndirect)))
	if s.entrySize == 8 || isShort {
		size = 8
	}
	for at := 0; at+size <= len(code); at += size {
		rest := bytes.TrimPrefix(bytes.TrimPrefix(code[at:at+size], []byte(endbr64)), []byte(bnd))
		if len(rest) > 6 && string(rest[:2]) == movToR11 { // mold passes the stub's index so
			rest = rest[6:]
		}
		stub := Stub{Addr: s.Addr + uint64(at), Size: uint64(size)}
		switch {
		case len(rest) < 6:
			continue
		case string(rest[:2]) == jumpIndirect:
			next := stub.Addr + uint64(size-len(rest)+6)
			stub.Slot = next + uint64(int32(le.Uint32(rest[2:])))
		case rest[0] == push && uint64(le.Uint32(rest[1:])) < uint64(len(lazy)/24):
			// With branch protection, the half that calls the loader stands apart.
			stub.Slot = le.Uint64(lazy[24*int(le.Uint32(rest[1:])):])
		default:
			continue
		}
		stubs = append(stubs, stub)
	}
	return stubs
}

func (f *File) stubsARM64(s *Section) (stubs []Stub) {
	const btiC = 0xd503245f
	code := f.Raw(s)
	for at := 0; at+8 <= len(code); at += 4 {
		adrp, ldr := le.Uint32(code[at:]), le.Uint32(code[at+4:])
		if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 { // adrp x16, page; ldr x17, [x16, offset]
			continue
		}
		addr := s.Addr + uint64(at)
		pages := int64(adrp>>5&0x7ffff<<2|adrp>>29&3) << 43 >> 43
		slot := addr&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
		if at >= 4 && le.Uint32(code[at-4:]) == btiC {
			addr -= 4
		}
		if last := len(stubs) - 1; last >= 0 {
			stubs[last].Size = addr - stubs[last].Addr
		}
		stubs = append(stubs, Stub{addr, s.Addr + s.Size - addr, slot})
	}
	return stubs
}
