package simulate

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Cachegrind counts by source line, so it can tell nothing of a program without
// DWARF, such as one from go test. An address table is a debug file for such a
// program, in which every address has a line of its own: line n of the file
// "hwprof-address-401000" is the address 0x401000 + n - 1.
const (
	addressFilePrefix = "hwprof-address-"
	addressesPerFile  = 1 << 19 // valgrind keeps 20 bits of a line number
)

// tableAddress returns the address that a line of an address table stands for.
func tableAddress(file string, line int) (address uint64, ok bool) {
	digits, ok := strings.CutPrefix(path.Base(file), addressFilePrefix)
	start, err := strconv.ParseUint(digits, 16, 64)
	return start + uint64(line) - 1, ok && err == nil && line > 0
}

// writeAddressTable writes one where valgrind's --extra-debuginfo-path=dir finds
// it. A program with DWARF gets none, since valgrind would not read it.
func writeAddressTable(program, dir string) error {
	file, err := elf.Open(program)
	if err != nil {
		return nil // valgrind will say what is wrong with it
	}
	defer file.Close()
	text := file.Section(".text")
	hasDWARF := file.Section(".debug_info") != nil || file.Section(".zdebug_info") != nil
	if text == nil || hasDWARF || file.Class != elf.ELFCLASS64 {
		return nil
	}
	if program, err = realPath(program); err != nil {
		return err
	}
	table := filepath.Join(dir, program)
	if err := os.MkdirAll(filepath.Dir(table), 0o700); err != nil {
		return err
	}
	return os.WriteFile(table, addressTable(file.Machine, text.Addr, text.Size), 0o600)
}

// addressTable returns the debug file for size bytes of code from start on.
func addressTable(machine elf.Machine, start, size uint64) []byte {
	const (
		version     = 4
		formOffset  = 0x17 // DW_FORM_sec_offset
		addressSize = 8
	)
	step := uint64(1)
	if machine == elf.EM_AARCH64 {
		step = 4
	}
	// One unit, with nothing but the offset of its line program.
	abbrev := []byte{1, byte(dwarf.TagCompileUnit), 0, byte(dwarf.AttrStmtList), formOffset, 0, 0, 0}
	info := withLength([]byte{version, 0, 0, 0, 0, 0, addressSize, 1, 0, 0, 0, 0})
	return debugFile(machine, []section{{".debug_abbrev", abbrev}, {".debug_info", info}, {".debug_line", lineProgram(start, size, step)}})
}

// lineProgram is written in the terms of DWARF 4, section 6.2.
func lineProgram(start, size, step uint64) []byte {
	const (
		version                    = 4
		lineRange, opcodeBase      = 8, 13
		copyRow, setFile, extended = 1, 4, 0
		endSequence, setAddress    = 1, 2 // extended
	)
	header := []byte{1, 1, 1, 0, lineRange, opcodeBase}
	header = append(header, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1) // the operands of each standard opcode
	header = append(header, 0)                                  // no directories
	nextRow := byte(opcodeBase + step*lineRange + step)         // advances both address and line by step
	var program []byte
	for offset := uint64(0); offset < size; offset += addressesPerFile {
		header = fmt.Appendf(header, "%s%x\x00\x00\x00\x00", addressFilePrefix, start+offset)
		program = binary.LittleEndian.AppendUint64(append(program, extended, 9, setAddress), start+offset)
		program = binary.AppendUvarint(append(program, setFile), offset/addressesPerFile+1)
		program = append(program, copyRow)
		program = append(program, bytes.Repeat([]byte{nextRow}, int(min(size-offset, addressesPerFile)/step))...)
		program = append(program, extended, 1, endSequence)
	}
	unit := append([]byte{version, 0}, withLength(append(header, 0))...)
	return withLength(append(unit, program...))
}

func withLength(content []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(content))), content...)
}

type section struct {
	name    string
	content []byte
}

// debugFile returns an ELF file with those sections, and the one program header that valgrind insists on.
func debugFile(machine elf.Machine, sections []section) []byte {
	names := []byte("\x00.shstrtab\x00")
	headerSize, progSize := binary.Size(elf.Header64{}), binary.Size(elf.Prog64{})
	file := make([]byte, headerSize+progSize)
	headers := []elf.Section64{{}}
	add := func(name int, kind elf.SectionType, content []byte) {
		headers = append(headers, elf.Section64{Name: uint32(name), Type: uint32(kind), Off: uint64(len(file)), Size: uint64(len(content)), Addralign: 1})
		file = append(file, content...)
	}
	for _, s := range sections {
		add(len(names), elf.SHT_PROGBITS, s.content)
		names = append(names, s.name+"\x00"...)
	}
	add(1, elf.SHT_STRTAB, names)
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Ehsize: uint16(headerSize),
		Phoff: uint64(headerSize), Phentsize: uint16(progSize), Phnum: 1,
		Shoff: uint64(len(file)), Shentsize: uint16(binary.Size(elf.Section64{})), Shnum: uint16(len(headers)), Shstrndx: uint16(len(headers) - 1),
	}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	_, _ = binary.Encode(file, binary.LittleEndian, header) // the types have fixed sizes
	file, _ = binary.Append(file, binary.LittleEndian, headers)
	return file
}
