package sums

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// Binaries returns the files behind the assembly's code, which are valid until its sums are released.
func (a *Assembly) Binaries() binaries.Set { return &heldBinaries{Assembly: a} }

type heldBinaries struct {
	*Assembly
	leaves map[*pprof.Sample]binaries.Leaf // made on first use; a missing sample has the zero Leaf
}

func (b *heldBinaries) Mapping(m *pprof.Mapping) (*symfile.File, symfile.Mapping) {
	if mapped := b.mappings[m]; mapped != nil {
		return mapped.File, mapped.Origin
	}
	return nil, symfile.Mapping{}
}

func (b *heldBinaries) Code(l *pprof.Location) (*symfile.File, uint64, bool) {
	file, mapping := b.Mapping(l.Mapping)
	if file == nil {
		return nil, 0, false
	}
	return file, file.Address(mapping, l.Address), true
}

func (b *heldBinaries) Name() { naming.Fill(b.Pprof, b.Mapping) }

func (b *heldBinaries) Leaf(s *pprof.Sample) binaries.Leaf { return b.allLeaves()[s] }

func (b *heldBinaries) SetLeaf(s *pprof.Sample, leaf binaries.Leaf) { b.allLeaves()[s] = leaf }

func (b *heldBinaries) allLeaves() map[*pprof.Sample]binaries.Leaf {
	if b.leaves != nil {
		return b.leaves
	}
	b.leaves = make(map[*pprof.Sample]binaries.Leaf, len(b.samples))
	for i, row := range b.sums.rows.rows {
		set := &b.sums.labels.sets.values[row.labels]
		leaf := binaries.Leaf{Exact: set.exact, Kernel: set.inKernel, Fault: set.fault}
		if set.shared != 0 {
			leaf.Global = b.sums.shared[set.shared-1].Global
		}
		if leaf != (binaries.Leaf{}) {
			b.leaves[&b.samples[i]] = leaf
		}
	}
	return b.leaves
}
