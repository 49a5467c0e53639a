package insn

import (
	"debug/elf"
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

const (
	// maxFunction is the size of the largest function that is decoded. One of
	// that size takes some 40 MB while it is held.
	maxFunction = 1 << 20
	// maxParts bounds the other functions that are searched for jumps into one.
	maxParts = 16
)

// A Code decodes the functions of one file. It is safe for concurrent use,
// and must not outlast the file.
type Code struct {
	// Arch is AMD64, ARM64, or "" where the file has no code that can be decoded.
	Arch string

	extent  func(addr uint64) (symfile.Extent, bool)
	nameAt  func(addr uint64) string
	image   *elffile.File
	endings sync.Map // by a function's address, whether it never returns
}

// Open returns the code of a file. Where that cannot be read, it has no functions.
func Open(file *symfile.File) *Code {
	c := &Code{extent: file.Extent, nameAt: file.SymbolAt}
	// The file's own Problem tells users of any damage.
	_ = mapped.Guard(func() (err error) {
		c.image, err = elffile.Parse(file.Contents())
		if err == nil && c.image.WordSize() == 8 && c.hasInstructions() {
			c.Arch = file.Arch()
		}
		return err
	})
	return c
}

// OpenQuickly is Open for a recorder: it finds functions by symfile.QuickExtent.
func OpenQuickly(file *symfile.File) *Code {
	c := Open(file)
	c.extent, c.nameAt = file.QuickExtent, file.QuickSymbolAt
	return c
}

// hasInstructions tells a program from its debug file, whose code sections are empty.
func (c *Code) hasInstructions() bool {
	return !slices.ContainsFunc(c.image.Sections, func(s elffile.Section) bool {
		return s.Name == ".text" && s.Type == elf.SHT_NOBITS
	})
}

// Function decodes the function that holds one of the file's own addresses.
// It returns nil where no table gives its bounds, or its bytes cannot be read.
func (c *Code) Function(addr uint64) (f *Function) {
	if c.Arch == "" {
		return nil
	}
	err := mapped.Guard(func() error {
		f = c.sweep(addr)
		if f != nil {
			f.link(surroundings{read: c.image.At, isCode: c.isCode, entries: c.entriesFromParts(f), neverReturns: c.neverReturns})
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return f
}

func (c *Code) sweep(addr uint64) *Function {
	extent, ok := c.extent(addr)
	if !ok {
		return nil
	}
	code, size := c.image.At(extent.Start), extent.End-extent.Start
	if size > maxFunction || size > uint64(len(code)) {
		return nil
	}
	return sweep(c.Arch, code[:size], extent.Start)
}

func (c *Code) isCode(addr uint64) bool {
	return slices.ContainsFunc(c.image.Segments, func(s elffile.Segment) bool {
		return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && addr-s.Addr < s.FileSize
	})
}

// entriesFromParts returns where the other parts of a function jump into f.
// Compilers move unlikely code to a cold part, which has bounds of its own.
func (c *Code) entriesFromParts(f *Function) (entries []uint64) {
	var parts []*Function // of which only the bounds are kept
	for i := range f.Insts {
		inst := &f.Insts[i]
		if inst.Flow != Jump && inst.Flow != CondJump || f.Contains(inst.Target) || len(parts) == maxParts {
			continue
		}
		seen := slices.ContainsFunc(parts, func(part *Function) bool { return part.Contains(inst.Target) })
		if seen || c.startsFunction(inst.Target) {
			continue
		}
		part := c.sweep(inst.Target)
		if part == nil {
			continue
		}
		parts = append(parts, part)
		for j := range part.Insts {
			if back := &part.Insts[j]; back.Kind == Branch && back.Target != f.Start && f.Contains(back.Target) {
				entries = append(entries, back.Target)
			}
		}
		part.Release()
	}
	return entries
}

// startsFunction reports whether a jump to addr is known to be a tail call.
func (c *Code) startsFunction(addr uint64) bool {
	extent, ok := c.extent(addr)
	return ok && extent.Start == addr && extent.Named && !strings.Contains(extent.Symbol, ".cold") || c.image.InPLT(addr)
}
