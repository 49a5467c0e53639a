package symfile

import (
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/radix"
)

// A query is distinct addresses in ascending order, and what is known of each so far.
type query struct {
	addrs  []uint64
	places []dwarf.Place
	// outers has the function that each address's code is part of, or nil
	// where nothing is known. It replaces that of the outermost Call.
	outers []*dwarf.Function
}

func newQuery(addrs []uint64) query {
	return query{addrs, make([]dwarf.Place, len(addrs)), make([]*dwarf.Function, len(addrs))}
}

// Lookup is Frames for callers that pass over the results once.
func (f *File) Lookup(addrs []uint64) *Answers {
	rank, distinct := make([]int32, len(addrs)), make([]uint64, 0, len(addrs))
	for _, from := range radix.Order(addrs) {
		if len(distinct) == 0 || distinct[len(distinct)-1] != addrs[from] {
			distinct = append(distinct, addrs[from])
		}
		rank[from] = int32(len(distinct) - 1)
	}
	a := &Answers{rank, newQuery(distinct)}
	if len(addrs) > 0 {
		f.retryDownload()
		f.using(func() { f.answer(a.query) })
	}
	return a
}

func (f *File) answer(q query) {
	switch {
	case f.isGenerated():
		f.nameGenerated(q)
	case f.mapping.Kernel:
		if _, known := f.kernelBias(f.mapping); known {
			f.nameNative(q)
			q.forRest(func(i int) bool { return q.outers[i] != nil }, f.nameKernel)
		}
	case f.goTable() != nil:
		isGo := f.nameGo(q)
		q.forRest(func(i int) bool { return isGo[i] }, f.nameNative)
	default:
		f.nameNative(q)
	}
	if err := f.checkUsed(); err != nil {
		f.note(err)
		clear(q.outers)
	}
	f.tally(q)
	f.evict()
}

// forRest lets name answer the addresses that are not done, if there are any.
func (q query) forRest(done func(i int) bool, name func(query)) {
	var addrs []uint64
	var indexes []int
	for i, addr := range q.addrs {
		if !done(i) {
			addrs, indexes = append(addrs, addr), append(indexes, i)
		}
	}
	if len(addrs) == 0 {
		return
	}
	rest := newQuery(addrs)
	name(rest)
	for from, to := range indexes {
		q.places[to], q.outers[to] = rest.places[from], rest.outers[from]
	}
}

// inParts runs work on all CPUs, each call with some items [from, to) of n.
func inParts(n int, work func(from, to int) error) error {
	size := max(256, n/32)
	return mapped.Each((n+size-1)/size, func(part int) error { return work(part*size, min((part+1)*size, n)) })
}
