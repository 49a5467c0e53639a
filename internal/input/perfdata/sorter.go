package perfdata

import (
	"bufio"
	"container/heap"
	"io"
	"slices"
)

const (
	// sortBudget is the most memory that waiting records take. Beyond it they wait on disk.
	sortBudget = 16 << 20
	chunkSize  = 128 << 10 // holds the largest record
	runCost    = 128       // a run's struct and heap slot
	timeSize   = 8
	endOfTime  = 1<<64 - 1
)

// A sorter puts records in time order, and keeps the order of equal times.
// Each of perf's rings is in order already, so it merges runs instead of
// sorting records.
type sorter struct {
	budget int
	emit   func(entries []byte) error

	runs     runHeap
	open     *run // the run that the next record may extend; not yet in runs
	lastTime uint64
	made     uint64 // runs so far
	inMemory int    // bytes

	chunk *chunk // where new records go
	free  []*chunk
}

// A chunk stores entries: a record's time, then the record.
type chunk struct {
	data []byte
	runs int // that point into it
}

// A run is a series of entries in time order, in a chunk or in a file.
type run struct {
	time    uint64 // of its first entry
	serial  uint64
	entries []byte // from a file, only the first

	chunk *chunk
	file  *scratchFile
	in    *bufio.Reader
}

func entrySize(entries []byte) int { return timeSize + recordSize(entries[timeSize:]) }

// eachRecord calls take with the record of each entry.
func eachRecord(entries []byte, take func(raw []byte)) {
	for len(entries) > 0 {
		size := entrySize(entries)
		take(entries[timeSize:size])
		entries = entries[size:]
	}
}

// add copies a record into the sorter.
func (s *sorter) add(time uint64, raw []byte) error {
	size := timeSize + len(raw)
	full := s.chunk == nil || len(s.chunk.data)+size > chunkSize
	if s.open == nil || full || time < s.lastTime {
		s.closeRun()
		if s.inMemory > s.budget {
			if err := s.spill(); err != nil {
				return scratchError(err)
			}
		}
		if full {
			s.nextChunk()
		}
		s.made++
		s.chunk.runs++
		s.inMemory += runCost
		s.open = &run{time: time, serial: s.made, chunk: s.chunk, entries: s.chunk.data[len(s.chunk.data):]}
	}
	s.chunk.data = append(le.AppendUint64(s.chunk.data, time), raw...)
	s.open.entries = s.open.entries[:len(s.open.entries)+size]
	s.lastTime = time
	return nil
}

func (s *sorter) closeRun() {
	if s.open != nil {
		heap.Push(&s.runs, s.open)
		s.open = nil
	}
}

func (s *sorter) nextChunk() {
	old := s.chunk
	if n := len(s.free); n > 0 {
		s.chunk, s.free = s.free[n-1], s.free[:n-1]
	} else {
		s.chunk = &chunk{data: make([]byte, 0, chunkSize)}
	}
	s.inMemory += chunkSize
	if old != nil {
		s.recycle(old)
	}
}

func (s *sorter) recycle(c *chunk) {
	if c.runs == 0 && c != s.chunk {
		c.data = c.data[:0]
		s.free = append(s.free, c)
		s.inMemory -= chunkSize
	}
}

// release emits the records up to and including a time.
func (s *sorter) release(limit uint64) error {
	s.closeRun()
	return s.merge(&s.runs, limit, s.emit)
}

func (s *sorter) merge(runs *runHeap, limit uint64, take func(entries []byte) error) error {
	for len(*runs) > 0 && (*runs)[0].time <= limit {
		r := (*runs)[0]
		size := r.sizeBefore(runs.secondTime(), limit)
		if err := take(r.entries[:size]); err != nil {
			return err
		}
		r.entries = r.entries[size:]
		if r.file != nil {
			if err := r.refill(); err != nil {
				return scratchError(err)
			}
		}
		if len(r.entries) > 0 {
			r.time = le.Uint64(r.entries)
			heap.Fix(runs, 0)
		} else {
			s.drop(heap.Pop(runs).(*run))
		}
	}
	return nil
}

// sizeBefore measures the first entry, and those after it that are older than a rival and within a limit.
func (r *run) sizeBefore(rival, limit uint64) int {
	size := entrySize(r.entries)
	for size < len(r.entries) {
		time := le.Uint64(r.entries[size:])
		if time >= rival || time > limit {
			break
		}
		size += entrySize(r.entries[size:])
	}
	return size
}

func (s *sorter) drop(r *run) {
	if r.file != nil {
		r.file.discard()
		return
	}
	s.inMemory -= runCost
	r.chunk.runs--
	s.recycle(r.chunk)
}

// spill merges the runs in memory into one in a file.
func (s *sorter) spill() error {
	onDisk := func(r *run) bool { return r.file != nil }
	inMemory := slices.DeleteFunc(slices.Clone(s.runs), onDisk)
	if len(inMemory) == 0 {
		return nil
	}
	file, err := newScratchFile()
	if err != nil {
		return err
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return !onDisk(r) })
	heap.Init(&inMemory)
	spilled := &run{serial: s.made, file: file}
	s.runs = append(s.runs, spilled) // from now on, close discards it

	out := bufio.NewWriterSize(file, chunkSize)
	err = s.merge(&inMemory, endOfTime, func(entries []byte) error {
		_, err := out.Write(entries)
		return err
	})
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	spilled.in = bufio.NewReaderSize(io.NewSectionReader(file, 0, 1<<63-1), timeSize+1<<16)
	if err := spilled.refill(); err != nil {
		return err
	}
	spilled.time = le.Uint64(spilled.entries)
	heap.Init(&s.runs)
	return nil
}

// refill reads the next entry of a file, and leaves none at its end.
func (r *run) refill() error {
	start, err := r.in.Peek(timeSize + recordHeaderSize)
	if err == io.EOF {
		return nil
	} else if err != nil {
		return err
	}
	if r.entries, err = r.in.Peek(entrySize(start)); err != nil {
		return err
	}
	_, err = r.in.Discard(len(r.entries))
	return err
}

// close discards the files of runs that were never released.
func (s *sorter) close() {
	for _, r := range s.runs {
		s.drop(r)
	}
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*run)) }

// secondTime is that of the run which comes after the first.
func (h runHeap) secondTime() uint64 {
	time := uint64(endOfTime)
	for _, r := range h[1:min(3, len(h))] {
		time = min(time, r.time)
	}
	return time
}

func (h runHeap) Less(i, j int) bool {
	return h[i].time < h[j].time || h[i].time == h[j].time && h[i].serial < h[j].serial
}

func (h *runHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return r
}
