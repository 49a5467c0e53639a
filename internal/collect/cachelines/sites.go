package cachelines

import (
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// samplesBeforeDecoding keeps the recorder from decoding the many places that are sampled only a few times.
	samplesBeforeDecoding = 6
	maxSites              = 1 << 15
)

// sites tells what memory the instruction behind a sampled address touches.
type sites struct {
	known     map[uint64]site // by siteKey.word
	functions functionSites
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
		c.known = map[uint64]site{}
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
	at := c.functions.siteAt(m.File, key.ip-bias, key.exact)
	if at.mem.PCRelative {
		at.mem.Disp += int64(bias)
	}
	return at
}
