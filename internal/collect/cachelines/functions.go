package cachelines

import (
	"cmp"
	"slices"

	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// maxKeptSites bounds functionSites, at some 4 MB.
const maxKeptSites = 1 << 17

// functionSites has the sites of whole functions. They take a tenth of the room
// of the decoded instructions, so a large program's functions need decoding only once.
type functionSites struct {
	code  map[*symfile.File]*insn.Code
	lists map[functionKey][]placedSite
	kept  int
}

type functionKey struct {
	file  *symfile.File
	start uint64
	exact bool // the samples name their own instruction, not the one after it
}

// A placedSite is the site behind the samples at one of a file's own addresses.
type placedSite struct {
	addr uint64
	site
}

// siteAt returns the site behind the samples at one of a file's own addresses, or the zero site.
func (c *functionSites) siteAt(file *symfile.File, addr uint64, exact bool) site {
	extent, ok := file.QuickExtent(addr)
	if !ok {
		return site{}
	}
	key := functionKey{file, extent.Start, exact}
	list, known := c.lists[key]
	if !known {
		list = c.add(key, addr)
	}
	i, ok := slices.BinarySearchFunc(list, addr, func(s placedSite, addr uint64) int { return cmp.Compare(s.addr, addr) })
	if !ok {
		return site{}
	}
	return list[i].site
}

func (c *functionSites) add(key functionKey, addr uint64) []placedSite {
	if c.lists == nil || c.kept > maxKeptSites {
		*c = functionSites{code: map[*symfile.File]*insn.Code{}, lists: map[functionKey][]placedSite{}}
	}
	if c.code[key.file] == nil {
		c.code[key.file] = insn.OpenQuickly(key.file)
	}
	f := c.code[key.file].Function(addr)
	defer f.Release()
	list := sitesOf(f, key.exact)
	c.lists[key] = list
	c.kept += 1 + cap(list)
	return list
}

// sitesOf lists the addresses of a function, which may be nil, whose samples touched memory.
func sitesOf(f *insn.Function, exact bool) (list []placedSite) {
	if f == nil || !exact && f.Arch != insn.AMD64 {
		return nil
	}
	for i := range f.Insts {
		touching := i
		if !exact {
			touching = f.WaitedAtPeak(i) // only a place with many samples can matter
		}
		if touching == insn.Unknown {
			continue
		}
		at := siteOf(f, touching)
		if at.inRegisters || exact && at != (site{}) {
			list = append(list, placedSite{f.Insts[i].Addr, at})
		}
	}
	return list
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
