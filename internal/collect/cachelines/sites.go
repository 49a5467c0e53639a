package cachelines

import (
	"slices"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// samplesBeforeDecoding keeps the recorder from decoding the many places that are sampled only a few times.
	samplesBeforeDecoding = 6
	maxSites              = 1 << 15
	keptFunctions         = 128
	// keptInstructions bounds the functions that are kept beside the last one.
	keptInstructions = 1 << 15
)

// sites tells what memory the instruction behind a sampled address touches.
type sites struct {
	known     map[uint64]site // by siteKey.word
	code      map[*symfile.File]*insn.Code
	functions []decoded // the last used first
}

type siteKey struct {
	ip, version uint64
	exact       bool
}

// word packs a key for the map, which nearly every sample looks in: Go's maps are twice as fast with one word.
// The version is spread over all 64 bits, as in the unwinder's cache.
func (k siteKey) word() uint64 {
	salt := k.version << 1
	if k.exact {
		salt++
	}
	return k.ip ^ salt*golden
}

type site struct {
	mem insn.Mem // Disp is an address in the process, not in the file
	// writes is also set for a load whose place is stored to right after.
	writes bool
	// inRegisters says that the registers of a sample still give the address.
	inRegisters bool
	samples     uint8
}

type decoded struct {
	file *symfile.File
	*insn.Function
}

// addressOf returns the address that a sample touched, if that can be told.
func (c *sites) addressOf(s *record.Sample, op *record.Operation, space *addrspace.Space) (uint64, bool) {
	if op.Addr != 0 {
		return op.Addr, true
	}
	at := c.find(siteKey{s.IP, space.Version, s.Exact}, space)
	if !at.inRegisters {
		return 0, false
	}
	base, hasBase := register(s, at.mem.Base)
	index, hasIndex := register(s, at.mem.Index)
	return base + index*uint64(at.mem.Scale) + uint64(at.mem.Disp), hasBase && hasIndex
}

// accessAt returns what a sample did at the address that addressOf gave.
func (c *sites) accessAt(addr uint64, s *record.Sample, attr *event.Attr, op *record.Operation, space *addrspace.Space) access {
	if op.Addr == 0 {
		at := c.find(siteKey{s.IP, space.Version, s.Exact}, space)
		return access{addr: addr, size: max(at.mem.Size, 1), writes: at.writes}
	}
	a := access{addr: addr, size: 1, writes: op.Outcome&record.Store != 0, hitm: schema.IsHITM(op.Source)}
	if s.Exact || attr.Ops != record.OpMemory { // the hardware samples an atomic as a load, and gives no size
		at := c.find(siteKey{op.IP, space.Version, true}, space)
		a.size, a.writes = max(at.mem.Size, 1), a.writes || at.writes
	}
	return a
}

func register(s *record.Sample, r insn.Reg) (value uint64, ok bool) {
	if r == insn.NoReg {
		return 0, true
	}
	return unwind.Register(s, int(r))
}

func (c *sites) find(key siteKey, space *addrspace.Space) site {
	at := c.known[key.word()]
	if at.samples == samplesBeforeDecoding {
		return at
	}
	if c.known == nil || len(c.known) == maxSites {
		c.known, c.code = map[uint64]site{}, map[*symfile.File]*insn.Code{}
	}
	samples := at.samples + 1
	if samples == samplesBeforeDecoding {
		at = c.decode(key, space)
	}
	at.samples = samples
	c.known[key.word()] = at
	return at
}

func (c *sites) decode(key siteKey, space *addrspace.Space) site {
	m := space.Code.Find(key.ip)
	if m == nil {
		return site{}
	}
	bias := m.Bias()
	f := c.function(m.File, key.ip-bias)
	if f == nil {
		return site{}
	}
	i, ok := f.Index(key.ip - bias)
	if !ok {
		return site{}
	}
	if !key.exact {
		i = interrupted(f, i)
	}
	if i == insn.Unknown {
		return site{}
	}
	at := siteOf(f, i)
	if at.mem.PCRelative {
		at.mem.Disp += int64(bias)
	}
	return at
}

// interrupted returns the instruction that had just run when interrupts named instruction i.
func interrupted(f *insn.Function, i int) int {
	if f.Arch != insn.AMD64 {
		return insn.Unknown
	}
	retired := f.Retired(i)
	if retired != insn.Unknown {
		return retired
	}
	// Only a place with many samples can matter, and at a join those come by the one slow way.
	const many = 1000
	peak := make([]uint64, len(f.Insts))
	peak[i] = many
	return f.Waited(peak)[i]
}

func siteOf(f *insn.Function, i int) site {
	in := &f.Insts[i]
	m := in.Mem
	if !m.Use.Reads() && !m.Use.Writes() || in.Kind == insn.Rep {
		return site{}
	}
	overwritten := in.Writes.Has(m.Base) || in.Writes.Has(m.Index)
	return site{
		mem: m, writes: m.Use.Writes() || in.Kind == insn.Atomic || isStoredBack(f, i),
		inRegisters: !overwritten && !m.Stack && !m.Inexact && m.Segment == insn.NoSegment,
	}
}

// isStoredBack reports whether load i begins an update such as n++. The load then takes nearly all of the samples.
func isStoredBack(f *insn.Function, i int) bool {
	const longestUpdate = 8
	loaded := f.Insts[i].Mem
	for j := i; j < min(i+longestUpdate, f.Blocks[f.BlockOf(i)].End); j++ {
		in := &f.Insts[j]
		m := in.Mem
		if m.Use.Writes() && m.Base == loaded.Base && m.Index == loaded.Index && m.Scale == loaded.Scale && m.Disp == loaded.Disp {
			return true
		}
		if in.Kind == insn.Call || in.Writes.Has(loaded.Base) || in.Writes.Has(loaded.Index) {
			break
		}
	}
	return false
}

func (c *sites) function(file *symfile.File, addr uint64) *insn.Function {
	found := decoded{file: file}
	i := slices.IndexFunc(c.functions, func(d decoded) bool { return d.file == file && d.Contains(addr) })
	if i >= 0 {
		found = c.functions[i]
		c.functions = slices.Delete(c.functions, i, i+1)
	} else {
		if c.code[file] == nil {
			c.code[file] = insn.OpenQuickly(file)
		}
		found.Function = c.code[file].Function(addr)
	}
	if found.Function == nil {
		return nil
	}
	instructions := 0
	for i, old := range c.functions {
		instructions += cap(old.Insts)
		if i == keptFunctions || instructions > keptInstructions {
			c.releaseFrom(i)
			break
		}
	}
	c.functions = slices.Insert(c.functions, 0, found)
	return found.Function
}

func (c *sites) releaseFrom(first int) {
	for _, d := range c.functions[first:] {
		d.Release()
	}
	c.functions = slices.Delete(c.functions, first, len(c.functions))
}
