package symbolize

import (
	"io"
	"slices"

	"github.com/hwprof/hwprof/internal/dwarf"
	"github.com/hwprof/hwprof/internal/filesearch"
	"github.com/hwprof/hwprof/internal/mapped"
	"github.com/hwprof/hwprof/internal/radix"
	"github.com/hwprof/hwprof/internal/symname"
	"github.com/hwprof/hwprof/internal/symtab"
)

// A query is addresses in ascending order, and where their frames go.
type query struct {
	addrs  []uint64
	order  []int32 // index in frames of each address
	frames [][]Frame
}

// Frames returns the frames at each of the file's own addresses, innermost
// first, or nil where nothing is known. For a return address, pass the address
// before it. Results may share memory, so do not change them.
//
// Each call decodes the compilation units that its addresses are in, so one
// call with all addresses is far quicker than many.
func (f *File) Frames(addrs []uint64) [][]Frame {
	q := query{addrs: make([]uint64, len(addrs)), order: radix.Order(addrs), frames: make([][]Frame, len(addrs))}
	for i, from := range q.order {
		q.addrs[i] = addrs[from]
	}
	if len(addrs) > 0 {
		f.owner.using(func() { f.answer(q) })
	}
	return q.frames
}

func (f *File) answer(q query) {
	switch {
	case f.mapping.isGenerated():
		f.nameGenerated(q)
	case f.mapping.Kernel:
		if f.kernelIsPlaced() {
			f.nameNative(q)
			f.nameKernel(q.unnamed())
		}
	default:
		f.nameNative(f.nameGo(q))
	}
	if err := f.checkUsed(); err != nil {
		f.note(err)
		clear(q.frames)
	}
	f.tally(q)
}

// filter returns the part of the query for which keep is true.
func (q query) filter(keep func(i int) bool) query {
	part := query{frames: q.frames}
	for i, addr := range q.addrs {
		if keep(i) {
			part.addrs, part.order = append(part.addrs, addr), append(part.order, q.order[i])
		}
	}
	return part
}

func (q query) unnamed() query {
	return q.filter(func(i int) bool { return q.frames[q.order[i]] == nil })
}

// inParts runs name on all CPUs, each call with addresses [from, to).
func (q query) inParts(name func(from, to int, out *frameWriter) error) error {
	const partSize = 4096
	return mapped.Each((len(q.addrs)+partSize-1)/partSize, func(part int) error {
		from := part * partSize
		to := min(from+partSize, len(q.addrs))
		return name(from, to, &frameWriter{query: q, blockSize: min(to-from, 1024)})
	})
}

// A frameWriter stores results in blocks. Neighbours with equal frames share them.
type frameWriter struct {
	query
	blockSize   int
	block, last []Frame
}

func (w *frameWriter) put(i int, frames []Frame) {
	if len(frames) == 0 {
		return
	}
	if !slices.Equal(frames, w.last) {
		if len(w.block) < len(frames) {
			w.block = make([]Frame, max(w.blockSize, len(frames)))
		}
		n := copy(w.block, frames)
		w.last, w.block = w.block[:n:n], w.block[n:]
	}
	w.frames[w.order[i]] = w.last
}

// nameGo names Go's functions, and returns the rest of the query.
func (f *File) nameGo(q query) query {
	table := f.goTable()
	if table == nil {
		return q
	}
	isGo := make([]bool, len(q.addrs))
	f.note(q.inParts(func(from, to int, out *frameWriter) error {
		reader := table.NewReader()
		var frames []Frame
		for i := from; i < to; i++ {
			found, ok, err := reader.Frames(q.addrs[i])
			if err != nil {
				return err
			}
			frames = frames[:0]
			for _, g := range found {
				frames = append(frames, Frame{g.Function, g.Function, g.File, g.Line, g.StartLine})
			}
			out.put(i, frames)
			isGo[i] = ok
		}
		return nil
	}))
	return q.filter(func(i int) bool { return !isGo[i] })
}

// nameNative names addresses from the DWARF and the symbols.
func (f *File) nameNative(q query) {
	if len(q.addrs) == 0 {
		return
	}
	var places []dwarf.Place
	symbols := &symtab.Table{}
	f.note(mapped.Each(2, func(i int) (err error) {
		if i == 1 {
			if table := f.functions(); table != nil {
				symbols = table
			}
		} else if data := f.dwarf(); data != nil {
			places, err = data.Lookup(q.addrs, !f.owner.options.Signatures)
		}
		return err
	}))
	if places == nil {
		places = make([]dwarf.Place, len(q.addrs))
	}
	names := newNameCache(f.displayName)
	hideClones := f.owner.options.Signatures && f.debug() != f.image()
	f.note(q.inParts(func(from, to int, out *frameWriter) error {
		builder := chainBuilder{symbols: symbols, names: names, hideClones: hideClones}
		for i := from; i < to; i++ {
			out.put(i, builder.frames(q.addrs[i], places[i]))
		}
		return nil
	}))
}

func (f *File) nameKernel(q query) {
	list := f.kernel()
	if list == nil {
		return
	}
	var bias uint64
	if f.image() != nil { // the addresses are vmlinux's
		bias = f.kernelBias(f.mapping)
	}
	names := newNameCache(f.displayName)
	f.note(q.inParts(func(from, to int, out *frameWriter) error {
		builder := chainBuilder{symbols: &list.Functions, names: names}
		for i := from; i < to; i++ {
			out.put(i, builder.frames(q.addrs[i]-bias, dwarf.Place{}))
		}
		return nil
	}))
}

func (f *File) nameGenerated(q query) {
	if f.jit == nil {
		return
	}
	var names []string
	var reused int
	file, err := f.jit.Open()
	if err == nil {
		defer file.Close()
		names, reused, err = symtab.ReadJITMap(io.LimitReader(file, filesearch.MaxJITMap), q.addrs)
	}
	f.mu.Lock()
	f.trouble.damage, f.trouble.reused = err, reused
	f.mu.Unlock()
	out := frameWriter{query: q, blockSize: min(len(q.addrs), 1024)}
	for i, name := range names {
		if name != "" {
			out.put(i, []Frame{{Function: name, SystemName: name}})
		}
	}
}

func (f *File) displayName(systemName string) string {
	if f.owner.options.Signatures {
		return symname.Full(systemName)
	}
	return symname.Short(systemName)
}
