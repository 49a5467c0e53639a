// Package gotable reads the tables from which Go's runtime makes its own
// tracebacks, as Go 1.18 and later write them. Stripping leaves them in place.
// Unlike debug/gosym it gives inlined calls and the start lines that
// profile-guided optimization needs.
package gotable

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

var le = binary.LittleEndian

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// Words of the runtime's pcHeader, after its first 8 bytes.
const (
	headerFunctionCount = 0
	headerNames         = 3
	headerWords         = 8
)

// Words of the runtime's moduledata.
const (
	moduleNames       = 1
	moduleText        = 22
	moduleFuncData118 = 38
	moduleFuncData120 = 40
	moduleWords       = 48
)

var errDamaged = errors.New("its Go tables are damaged")

// A Table is the function table of a Go program. It points into the file.
type Table struct {
	names, units, files, values, functions, funcData []byte

	text       uint64 // entries count from here
	count      int
	quantum    uint32 // the size of the smallest instruction
	startLines bool   // from Go 1.20 on
}

// Open returns nil for a file that Go 1.18 or later did not build.
func Open(f *elffile.File) (*Table, error) {
	header, addr := findHeader(f)
	if header == nil {
		return nil, nil
	}
	t := &Table{quantum: uint32(header[6]), startLines: le.Uint32(header) == magic120}
	for i, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		offset := word(f, header[8:], headerNames+i)
		if offset > uint64(len(header)) {
			return nil, errDamaged
		}
		*part = header[offset:]
	}
	count := word(f, header[8:], headerFunctionCount)
	module := findModule(f, addr, addr+word(f, header[8:], headerNames))
	if count >= uint64(len(t.functions)/8) || module == nil {
		return nil, errDamaged
	}
	t.count, t.text = int(count), module[moduleText]
	funcData := module[moduleFuncData118]
	if t.startLines {
		funcData = module[moduleFuncData120]
		// From Go 1.26 on it lies in the table's own section, which finds it
		// even if a release adds fields before it.
		for _, candidate := range module[moduleFuncData120:] {
			if f.Section(".go.module") != nil && candidate-addr < uint64(len(header)) {
				funcData = candidate
				break
			}
		}
	}
	t.funcData = f.At(funcData)
	return t, nil
}

func word(f *elffile.File, b []byte, index int) uint64 {
	if f.WordSize() == 4 {
		return uint64(le.Uint32(b[4*index:]))
	}
	return le.Uint64(b[8*index:])
}

func findHeader(f *elffile.File) (header []byte, addr uint64) {
	isHeader := func(b []byte) bool {
		return len(b) >= 8+8*headerWords && le.Uint32(b)&^1 == magic118 && le.Uint16(b[4:]) == 0 && b[6] != 0 && int(b[7]) == f.WordSize()
	}
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		s := f.Section(name)
		if isHeader(f.Raw(s)) {
			return f.Raw(s), s.Addr
		}
	}
	// Before Go 1.26, the C linker merged the table of a PIE into another section.
	s := f.Section(".data.rel.ro")
	if f.Section(".go.buildinfo") != nil {
		for data, at := f.Raw(s), 0; at < len(data); at += f.WordSize() {
			if isHeader(data[at:]) && word(f, data[at+8:], headerNames) < 256 {
				return data[at:], s.Addr + uint64(at)
			}
		}
	}
	return nil, 0
}

// findModule returns the words of the moduledata, which starts with pointers
// to the header and to the names. No symbol is needed to find it.
func findModule(f *elffile.File, header, names uint64) []uint64 {
	size := f.WordSize()
	read := func(data []byte) []uint64 {
		words := make([]uint64, moduleWords)
		for i := range min(moduleWords, len(data)/size) {
			words[i] = word(f, data, i)
		}
		return words
	}
	signature := le.AppendUint64(le.AppendUint64(nil, header)[:size], names)[:2*size]
	for _, name := range []string{".go.module", ".noptrdata", ".data"} {
		data := f.Raw(f.Section(name))
		at := bytes.Index(data, signature)
		if at >= 0 {
			return read(data[at:])
		}
	}
	// In a PIE from lld, pointers are only in the relocations.
	if f.Type != elf.ET_DYN {
		return nil
	}
	const maxCandidates = 4
	candidates := 0
	for r := range f.Relocations() {
		if r.Symbol != 0 || r.Addend != header {
			continue
		}
		words := make([]uint64, moduleWords)
		for field := range f.Relocations() {
			if i := (field.Addr - r.Addr) / 8; i < moduleWords {
				words[i] = field.Addend
			}
		}
		if words[moduleNames] == names {
			return words
		}
		candidates++
		if candidates == maxCandidates {
			break
		}
	}
	return nil
}
