package unwind

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// A cfiSection is .eh_frame or .debug_frame: for each function a frame
// description entry (FDE), which shares settings with others through a CIE.
type cfiSection struct {
	arch  *arch
	data  []byte
	addr  uint64
	debug bool // .debug_frame

	// The FDEs by address: .eh_frame_hdr's table in place, or else a scan's result.
	header     []byte
	headerAddr uint64
	scanned    []fdeRef

	cies map[uint64]*cie
}

// maxCIE bounds the work that one function can ask for. Real ones have some 20 bytes.
const maxCIE = 256

type fdeRef struct{ start, offset uint64 }

type cie struct {
	codeAlign uint64
	dataAlign int64
	raColumn  uint64
	encoding  byte // of an FDE's addresses
	augmented bool // FDEs have augmentation data
	signal    bool
	initial   cfiState
	err       error
}

// openEHFrame reads only the few bytes that lead the header. Without a usable
// header, as in most static binaries, it scans the section. It may return
// both a section and the error that ended the scan.
func openEHFrame(t *fileTable) (ruleSource, error) {
	s := &cfiSection{arch: t.arch, cies: map[uint64]*cie{}}
	var c cursor
	s.data, s.addr = t.section(".eh_frame")
	c.data, c.addr = t.section(".eh_frame_hdr")
	for _, segment := range t.elf.Segments {
		if segment.Type == elf.PT_GNU_EH_FRAME && len(t.elf.Sections) == 0 {
			c.data, c.addr = t.elf.At(segment.Addr), segment.Addr
		}
	}
	version, sectionEncoding, countEncoding, tableEncoding := c.byte(), c.byte(), c.byte(), c.byte()
	section, count := c.pointer(sectionEncoding), c.pointer(countEncoding)
	s.header, s.headerAddr = c.bytes(min(count, math.MaxUint32)*8), c.addr
	if len(t.elf.Sections) == 0 && c.err == nil {
		s.data, s.addr = t.elf.At(section), section
	}
	if len(s.data) == 0 {
		return nil, nil
	}
	if c.err == nil && version == 1 && tableEncoding == peDataRelative|peSData4 && section == s.addr && count > 0 {
		return s, nil
	}
	s.header = nil
	return s, s.scan()
}

func openDebugFrame(t *fileTable) (ruleSource, error) {
	s := &cfiSection{arch: t.arch, debug: true, cies: map[uint64]*cie{}}
	s.data, _ = t.file.Section(".debug_frame")
	if len(s.data) == 0 {
		return nil, nil
	}
	return s, s.scan()
}

func (s *cfiSection) scan() (err error) {
	for offset := uint64(0); offset < uint64(len(s.data)) && err == nil; {
		c, cieOffset, isFDE := s.entry(offset)
		if isFDE {
			// The linker leaves the FDEs of discarded functions at address 0.
			if _, start, end := s.fdeHead(&c, cieOffset); start != 0 && start < end && c.err == nil {
				s.scanned = append(s.scanned, fdeRef{start, offset})
			}
		}
		err = atOffset(offset, c.err)
		offset = uint64(len(c.data))
	}
	slices.SortFunc(s.scanned, func(a, b fdeRef) int { return cmp.Compare(a.start, b.start) })
	return err
}

func atOffset(offset uint64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w at offset %#x", err, offset)
}

func (s *cfiSection) ref(i int) fdeRef {
	if s.header == nil {
		return s.scanned[i]
	}
	pair := binary.LittleEndian.Uint64(s.header[i*8:])
	return fdeRef{s.headerAddr + uint64(int32(pair)), s.headerAddr + uint64(int32(pair>>32)) - s.addr}
}

func (s *cfiSection) find(addr uint64) (offset uint64, ok bool) {
	after := sort.Search(len(s.header)/8+len(s.scanned), func(i int) bool { return s.ref(i).start > addr })
	if after == 0 {
		return 0, false
	}
	return s.ref(after - 1).offset, true
}

func (s *cfiSection) decode(offset uint64) (*functionRules, error) {
	c, cieOffset, isFDE := s.entry(offset)
	if !isFDE {
		c.fail(errors.New("the index points to no function"))
		return nil, atOffset(offset, c.err)
	}
	common, start, end := s.fdeHead(&c, cieOffset)
	if c.err != nil {
		return nil, atOffset(offset, c.err)
	}
	f := &functionRules{start: start, end: end}
	// On arm64 the CFI of the signal trampoline describes only its frame record.
	if common.signal && !s.arch.hasLinkRegister {
		f.set(start, rule{kind: signal})
		return f, nil
	}
	program := cfiProgram{arch: s.arch, cie: common, state: common.initial}
	program.run(&c, f)
	if c.err != nil {
		return nil, atOffset(offset, c.err)
	}
	return f, nil
}

// entry returns a cursor over the body of the entry at offset.
func (s *cfiSection) entry(offset uint64) (c cursor, cieOffset uint64, isFDE bool) {
	c = cursor{data: s.data, addr: s.addr}
	c.bytes(offset)
	length, idSize := c.fixed(4), uint64(4)
	if length == math.MaxUint32 {
		length = c.fixed(8)
		if s.debug {
			idSize = 8
		}
	}
	body := c.pos
	c.bytes(length)
	if c.err != nil {
		return c, 0, false
	}
	c.data, c.pos = c.data[:c.pos], body
	if length == 0 { // a terminator, which some linkers leave in the middle
		return c, 0, false
	}
	id := c.fixed(idSize)
	if s.debug {
		return c, id, c.err == nil && id != 1<<(8*idSize)-1
	}
	return c, uint64(body) - id, id != 0
}

// fdeHead reads an FDE up to its instructions.
func (s *cfiSection) fdeHead(c *cursor, cieOffset uint64) (common *cie, start, end uint64) {
	common = s.cies[cieOffset]
	if common == nil {
		common = s.readCIE(cieOffset)
		s.cies[cieOffset] = common
	}
	if common.err != nil {
		c.fail(common.err)
		return nil, 0, 0
	}
	start = c.pointer(common.encoding)
	size := c.pointer(common.encoding & peFormat)
	if size > math.MaxUint32 {
		c.fail(errors.New("a function is longer than 4 GB"))
	}
	if common.augmented {
		c.bytes(c.uleb())
	}
	return common, start, start + size
}

func (s *cfiSection) readCIE(offset uint64) *cie {
	c, _, isFDE := s.entry(offset)
	version := c.byte()
	if isFDE || len(c.data)-c.pos > maxCIE || version != 1 && version != 3 && version != 4 {
		c.fail(errors.New("a function refers to a CIE that is not one"))
	}
	augmentation, _, _ := bytes.Cut(c.data[c.pos:], []byte{0})
	c.bytes(uint64(len(augmentation)) + 1)
	if version == 4 {
		c.bytes(2) // sizes of an address and a segment
	}
	common := &cie{codeAlign: c.uleb(), dataAlign: c.sleb()}
	if version == 1 {
		common.raColumn = c.fixed(1)
	} else {
		common.raColumn = c.uleb()
	}
	common.readAugmentation(&c, augmentation)
	program := cfiProgram{arch: s.arch, cie: common}
	program.run(&c, nil)
	common.initial, common.err = program.state, c.err
	return common
}

func (e *cie) readAugmentation(c *cursor, letters []byte) {
	e.augmented = bytes.HasPrefix(letters, []byte("z"))
	if !e.augmented {
		e.signal = string(letters) == "S"
		if len(letters) > 0 && !e.signal {
			c.fail(errors.New("a CIE has an unknown augmentation"))
		}
		return
	}
	data := cursor{data: c.bytes(c.uleb())}
	for _, letter := range letters[1:] {
		switch letter {
		case 'R':
			e.encoding = data.byte()
		case 'P': // the personality routine
			data.pointer(data.byte() & peFormat)
		case 'L': // the encoding of exception tables
			data.byte()
		case 'S':
			e.signal = true
		}
	}
	if data.err != nil {
		c.fail(data.err)
	}
}
