package unwind

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// cacheBits leaves room for the addresses that a large service is sampled at. Pages that stay unused cost nothing.
const cacheBits = 15

// A site is what is known of one address in one version of an address space.
type site struct {
	addr, version uint64
	table         *table // nil outside code
	rule          rule
	// into is 1 + the distance from the start of the function, or 0 if that is unknown.
	into uint32
}

// function returns where the site's function starts, or 0.
func (s *site) function() uint64 {
	if s.into == 0 {
		return 0
	}
	return s.addr - uint64(s.into-1)
}

func (s *site) inLibc() bool { return s.table != nil && s.table.isLibc }

// skipsChain reports whether a function that is in the middle of a call has no
// frame record, a saved fp with the return address above it.
func (s *site) skipsChain() bool {
	r := &s.rule
	if !r.described() || r.flags&(realigned|goCode) != 0 {
		return false
	}
	// amd64 code that merely saves rbp first has the same slots.
	return !r.savesRecord() || !s.table.arch.hasLinkRegister && r.kind != fromFP
}

// A siteCache finds sites. Its size is fixed, but for the tables behind it.
type siteCache struct {
	space  *addrspace.Space // that of the current sample
	sites  *[1 << cacheBits]site
	byFile map[*symfile.File]*table
	tables []*table

	// recent has the two mappings that isCode found last, in recentVersion.
	recent        [2]struct{ start, len uint64 }
	recentVersion uint64
}

func (c *siteCache) enter(space *addrspace.Space) {
	if c.sites == nil {
		c.sites, c.byFile = new([1 << cacheBits]site), map[*symfile.File]*table{}
	}
	c.space = space
	if c.recentVersion != space.Version {
		clear(c.recent[:])
		c.recentVersion = space.Version
	}
}

// at returns the site of an address, which is valid until the next call.
func (c *siteCache) at(addr uint64) *site {
	const golden = 0x9e3779b97f4a7c15
	version := c.space.Version
	s := &c.sites[(addr+version<<20)*golden>>(64-cacheBits)]
	if s.addr != addr || s.version != version {
		*s = site{addr: addr, version: version}
		c.fill(s)
	}
	return s
}

func (c *siteCache) fill(s *site) {
	m := c.space.Code.Find(s.addr)
	if m == nil {
		return
	}
	var own, start uint64
	s.table, own = c.translate(m, s.addr)
	s.rule, start = s.table.rule(own)
	if start != 0 {
		s.into = uint32(own-start) + 1
	}
}

// translate returns a mapping's table, and the file's own form of an address in it.
func (c *siteCache) translate(m *addrspace.Mapping, addr uint64) (*table, uint64) {
	t := c.byFile[m.File]
	if t == nil {
		t = newTable(m.File, m.Origin.Path)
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

// isRecent is a quick test that implies isCode.
func (c *siteCache) isRecent(addr uint64) bool {
	return addr-c.recent[0].start < c.recent[0].len || addr-c.recent[1].start < c.recent[1].len
}

// isCode reports whether an address is in an executable mapping. It reads no file.
func (c *siteCache) isCode(addr uint64) bool {
	m := c.space.Code.Find(addr)
	if m != nil && !c.isRecent(addr) {
		c.recent[1] = c.recent[0]
		c.recent[0].start, c.recent[0].len = m.Start, m.End-m.Start
	}
	return m != nil
}
