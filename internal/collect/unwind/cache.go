package unwind

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

const (
	// cacheBits leaves room for the addresses that a large service is sampled at. Pages that stay unused cost nothing.
	cacheBits = 15
	// linkingBits is for return addresses, which are fewer.
	linkingBits = 13
	golden      = 0x9e3779b97f4a7c15 // 2^64 ÷ the golden ratio, which spreads the bits of a key
)

// An addressInfo has the unwind rule, and what else is known, of one address in one version of an address space.
type addressInfo struct {
	addr, version uint64
	table         *fileTable // nil outside code
	rule          rule
	// into is 1 + the distance from the start of the function, or 0 if that is unknown.
	into uint32
	root root // whether a stack may end here, if this is a caller's address
	// length and kind are those of the instruction here. length is 0 until a precise sample asks.
	length uint8
	kind   insn.Kind
}

// function returns where the address's function starts, or 0.
func (s *addressInfo) function() uint64 {
	if s.into == 0 {
		return 0
	}
	return s.addr - uint64(s.into-1)
}

func (s *addressInfo) inLibc() bool { return s.table != nil && s.table.isLibc }

// skipsChain reports whether a function that is in the middle of a call has no
// frame record, a saved fp with the return address above it.
func (s *addressInfo) skipsChain() bool {
	r := &s.rule
	if !r.described() || r.flags&(realigned|goCode) != 0 {
		return false
	}
	// amd64 code that merely saves rbp first has the same slots.
	return !r.savesRecord() || !s.table.arch.hasLinkRegister && r.kind != fromFP
}

// An addressCache holds the addressInfo of recent addresses. Its size is fixed, but for the tables behind it.
type addressCache struct {
	space   *addrspace.Space // that of the current sample
	entries *[1 << cacheBits]addressInfo
	byFile  map[*symfile.File]*fileTable
	tables  []*fileTable

	// linking has addresses for which linksChain is true, each XORed with salt,
	// which stands for the version. It is small, to stay in the CPU's cache.
	linking *[1 << linkingBits]uint64
	salt    uint64
}

func (c *addressCache) enter(space *addrspace.Space) {
	if c.entries == nil {
		c.entries, c.byFile = new([1 << cacheBits]addressInfo), map[*symfile.File]*fileTable{}
		c.linking = new([1 << linkingBits]uint64)
	}
	c.space, c.salt = space, space.Version*golden
}

// at returns what is known of an address, which is valid until the next call.
func (c *addressCache) at(addr uint64) *addressInfo {
	version := c.space.Version
	s := &c.entries[(addr+version<<20)*golden>>(64-cacheBits)]
	if s.addr != addr || s.version != version {
		*s = addressInfo{addr: addr, version: version}
		c.fill(s)
	}
	return s
}

func (c *addressCache) fill(s *addressInfo) {
	m := c.space.Code.Find(s.addr)
	if m == nil {
		return
	}
	var own, start uint64
	s.table, own = c.translate(m, s.addr)
	s.rule, start = s.table.rule(own)
	s.root = s.table.root(own, &s.rule)
	if start != 0 {
		s.into = uint32(own-start) + 1
	}
}

// translate returns a mapping's table, and the file's own form of an address in it.
func (c *addressCache) translate(m *addrspace.Mapping, addr uint64) (*fileTable, uint64) {
	t := c.byFile[m.File]
	if t == nil {
		t = newTable(m.File, m.Origin.Path)
		t.isGenerated = m.Origin.Generated()
		c.byFile[m.File], c.tables = t, append(c.tables, t)
	}
	if t.elf == nil {
		return t, 0
	}
	part := extent{m.Origin.Offset, m.Origin.Len}
	start, ok := t.starts[part]
	if !ok {
		start = m.File.Address(m.Origin, m.Origin.Start)
		t.starts[part] = start
	}
	return t, start + addr - m.Origin.Start
}

// linksChain reports whether the frame-pointer chain goes on from a caller
// at this address to that one's own caller, as far as the tables tell.
func (c *addressCache) linksChain(addr uint64) bool {
	key := addr ^ c.salt
	return c.linking[key*golden>>(64-linkingBits)] == key || c.findLinking(addr)
}

func (c *addressCache) findLinking(addr uint64) bool {
	at := c.at(addr)
	switch at.rule.kind {
	case notCode, outermost, signal:
		return false
	}
	if at.root == fiberStart || at.rule.flags&callback != 0 || at.skipsChain() {
		return false
	}
	key := addr ^ c.salt
	c.linking[key*golden>>(64-linkingBits)] = key
	return true
}
