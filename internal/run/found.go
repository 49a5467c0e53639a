package run

import (
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// foundBinaries is the binaries.Set of a stored profile, whose files are looked for again.
type foundBinaries struct {
	p          *pprof.Profile
	symbolizer *symfile.Symbolizer
	files      map[*pprof.Mapping]*symfile.File // those that were asked for
	leaves     map[*pprof.Sample]binaries.Leaf
}

func newFoundBinaries(p *pprof.Profile, symbolizer *symfile.Symbolizer) *foundBinaries {
	return &foundBinaries{p, symbolizer, map[*pprof.Mapping]*symfile.File{}, map[*pprof.Sample]binaries.Leaf{}}
}

func (b *foundBinaries) Mapping(m *pprof.Mapping) (*symfile.File, symfile.Mapping) {
	mapping := symfile.Mapping{
		Path: m.File, BuildID: m.BuildID, Start: m.Start, Len: m.Limit - m.Start, Offset: m.Offset,
		Kernel: strings.HasPrefix(m.File, "[kernel") || m.Start >= 1<<63 && m.File != "[vsyscall]",
		Time:   time.Unix(0, b.p.TimeNanos),
	}
	if b.files[m] == nil {
		b.files[m] = b.symbolizer.Open(mapping)
	}
	return b.files[m], mapping
}

func (b *foundBinaries) Code(l *pprof.Location) (*symfile.File, uint64, bool) {
	// Name has opened each file that lacked lines, and only those need a pass.
	if b.files[l.Mapping] == nil {
		return nil, 0, false
	}
	file, mapping := b.Mapping(l.Mapping)
	return file, file.Address(mapping, l.Address), true
}

func (b *foundBinaries) Name() { naming.Fill(b.p, b.Mapping) }

func (b *foundBinaries) Leaf(s *pprof.Sample) binaries.Leaf { return b.leaves[s] }

func (b *foundBinaries) SetLeaf(s *pprof.Sample, leaf binaries.Leaf) { b.leaves[s] = leaf }
