// Package elffile reads little-endian ELF files in place. Unlike debug/elf it
// copies no section or symbol, and keeps what a damaged file still has.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
)

var le = binary.LittleEndian

const (
	maxSectionName = 64
	maxBuildID     = 64
	maxNoteBytes   = 4096 // searched for a build id in each note segment or section
)

// ErrNotELF is the error for a file of another kind.
var ErrNotELF = errors.New("it is not an ELF file")

// A File is a parsed ELF file. It points into the bytes that it came from.
type File struct {
	Type     elf.Type
	Machine  elf.Machine
	Segments []Segment
	Sections []Section
	// Damage says why the file has no section table, if it should have one.
	Damage error

	data                     []byte
	word                     int // bytes in an address
	segmentTable, headerList []byte
}

// A Segment is an entry of the program header table.
type Segment struct {
	Type                         elf.ProgType
	Flags                        elf.ProgFlag
	Offset, Addr, FileSize, Size uint64
}

// A Section is an entry of the section header table.
type Section struct {
	Name               string
	Type               elf.SectionType
	Flags              elf.SectionFlag
	Addr, Offset, Size uint64
	link               uint32
	entrySize          uint64
}

// Parse reads the headers of an ELF file.
func Parse(data []byte) (*File, error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, ErrNotELF
	}
	if len(data) < 64 {
		return nil, errors.New("it is cut off in its header")
	}
	class := elf.Class(data[elf.EI_CLASS])
	if elf.Data(data[elf.EI_DATA]) != elf.ELFDATA2LSB || class != elf.ELFCLASS32 && class != elf.ELFCLASS64 {
		return nil, errors.New("it is not little-endian ELF of 32 or 64 bits")
	}
	f := &File{Type: elf.Type(le.Uint16(data[16:])), Machine: elf.Machine(le.Uint16(data[18:])), data: data, word: 4 * int(class)}
	counts := data[32+3*f.word:] // e_phnum, e_shentsize, e_shnum, e_shstrndx
	if !f.readSegments(f.wordAt(data, 24+f.word), uint64(le.Uint16(counts))) {
		return nil, errors.New("it is cut off in its program headers")
	}
	offset := f.wordAt(data, 24+2*f.word)
	if offset != 0 && !f.readSections(offset, uint64(le.Uint16(counts[4:])), uint32(le.Uint16(counts[6:]))) {
		f.Sections, f.Damage = nil, errors.New("its section table is cut off or damaged")
	}
	return f, nil
}

func (f *File) wordAt(b []byte, offset int) uint64 {
	if f.word == 4 {
		return uint64(le.Uint32(b[offset:]))
	}
	return le.Uint64(b[offset:])
}

// span returns nil unless the file has all of those bytes.
func (f *File) span(offset, size uint64) []byte {
	if offset > uint64(len(f.data)) || size > uint64(len(f.data))-offset {
		return nil
	}
	return f.data[offset : offset+size : offset+size]
}

func (f *File) readSegments(offset, count uint64) bool {
	w := f.word
	size := 8 + 6*w
	f.segmentTable = f.span(offset, count*uint64(size))
	flagsAt := 4
	if w == 4 {
		flagsAt = 24
	}
	for b := f.segmentTable; len(b) > 0; b = b[size:] {
		f.Segments = append(f.Segments, Segment{
			Type: elf.ProgType(le.Uint32(b)), Flags: elf.ProgFlag(le.Uint32(b[flagsAt:])),
			Offset: f.wordAt(b, w), Addr: f.wordAt(b, 2*w), FileSize: f.wordAt(b, 4*w), Size: f.wordAt(b, 5*w),
		})
	}
	return f.segmentTable != nil || count == 0
}

func (f *File) readSections(offset, count uint64, namesIndex uint32) bool {
	w := f.word
	size := 16 + 6*w
	decode := func(b []byte) Section {
		return Section{
			Type: elf.SectionType(le.Uint32(b[4:])), Flags: elf.SectionFlag(f.wordAt(b, 8)),
			Addr: f.wordAt(b, 8+w), Offset: f.wordAt(b, 8+2*w), Size: f.wordAt(b, 8+3*w),
			link: le.Uint32(b[8+4*w:]), entrySize: f.wordAt(b, 16+5*w),
		}
	}
	first := f.span(offset, uint64(size))
	if first == nil {
		return false
	}
	// Numbers too large for the file header are in the first section's.
	if count == 0 {
		count = min(decode(first).Size, uint64(len(f.data)))
	}
	if namesIndex == uint32(elf.SHN_XINDEX) {
		namesIndex = decode(first).link
	}
	f.headerList = f.span(offset, count*uint64(size))
	if f.headerList == nil || uint64(namesIndex) >= count {
		return false
	}
	namesSection := decode(f.headerList[int(namesIndex)*size:])
	names := f.Raw(&namesSection)
	f.Sections = make([]Section, count)
	for i := range f.Sections {
		header := f.headerList[i*size:]
		f.Sections[i] = decode(header)
		name := names[min(uint64(le.Uint32(header)), uint64(len(names))):]
		f.Sections[i].Name = string(CString(name[:min(len(name), maxSectionName)], 0))
	}
	return names != nil
}

// MaxName is the length at which a name is cut.
const MaxName = 1 << 16

// CString returns the NUL-terminated string at an offset of a string table.
func CString(table []byte, offset uint64) []byte {
	if offset >= uint64(len(table)) {
		return nil
	}
	s := table[offset:min(offset+MaxName, uint64(len(table)))]
	end := bytes.IndexByte(s, 0)
	if end >= 0 {
		return s[:end]
	}
	return s
}

// Bytes returns the whole file.
func (f *File) Bytes() []byte { return f.data }

// WordSize returns the bytes in an address.
func (f *File) WordSize() int { return f.word }

// At returns the file's bytes from an address to the end of its segment.
func (f *File) At(addr uint64) []byte {
	for _, s := range f.Segments {
		if skip := addr - s.Addr; s.Type == elf.PT_LOAD && skip < s.FileSize {
			return f.span(s.Offset+skip, s.FileSize-skip)
		}
	}
	return nil
}

// Code returns the bounds of the executable sections.
func (f *File) Code() (start, end uint64) {
	start = ^uint64(0)
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 {
			start, end = min(start, s.Addr), max(end, s.Addr+s.Size)
		}
	}
	return start, end
}

// BuildID returns the GNU build id in hex, or "".
func (f *File) BuildID() string {
	// Sections come first: a debug file's segments point at the wrong bytes.
	note := f.Section(".note.gnu.build-id")
	if note != nil {
		return NoteBuildID(f.Raw(note))
	}
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOTE {
			id := NoteBuildID(f.Raw(&s))
			if id != "" {
				return id
			}
		}
	}
	for _, s := range f.Segments {
		if s.Type == elf.PT_NOTE {
			id := NoteBuildID(f.span(s.Offset, s.FileSize))
			if id != "" {
				return id
			}
		}
	}
	return ""
}

// NoteBuildID returns the GNU build id among ELF notes, in hex, or "".
func NoteBuildID(notes []byte) string {
	const typeBuildID = 3
	notes = notes[:min(len(notes), maxNoteBytes)]
	for len(notes) >= 16 {
		nameSize, size := uint64(le.Uint32(notes)), uint64(le.Uint32(notes[4:]))
		start := 12 + (nameSize+3)&^3
		if start+size > uint64(len(notes)) {
			break
		}
		if le.Uint32(notes[8:]) == typeBuildID && string(notes[12:16]) == "GNU\x00" && size <= maxBuildID {
			return hex.EncodeToString(notes[start : start+size])
		}
		notes = notes[min(start+(size+3)&^3, uint64(len(notes))):]
	}
	return ""
}

// Fingerprint sums the headers and the build id as they are now. It changes
// when a mapped file is overwritten with another.
func (f *File) Fingerprint() (sum uint32) {
	for _, part := range [][]byte{f.data[:64], f.segmentTable, f.headerList, []byte(f.BuildID())} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// Checksum returns the sum by which a debug link knows this file.
func (f *File) Checksum() uint32 { return crc32.ChecksumIEEE(f.data) }
