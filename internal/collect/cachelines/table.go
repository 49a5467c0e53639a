// Package cachelines finds the cache lines that several threads use at the same
// time, from samples that have a data address or the registers to work it out.
// Its memory is bounded, and it keeps no register. docs/data.md tells the rules.
package cachelines

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	lineSize = fields.LineSize
	// window is how far apart two samples of a line may be and still belong to one spell of use.
	window = uint64(20 * time.Millisecond)

	sightingBits = 12
	maxLines     = 1024
	maxParts     = 1 << 16 // of all lines together
	// maxPartsByThread is how many parts a line has before new ones no longer tell their thread.
	maxPartsByThread = 1024
	// changesWhenCrowded is how often a line must change threads to get into a table that has been full; at
	// first once is enough. Threads that all roam one large array would else keep replacing its lines.
	changesWhenCrowded = 4

	golden = 0x9e3779b97f4a7c15 // 2^64 ÷ the golden ratio, which spreads the bits of a key
)

// A Table follows the lines that more than one thread was seen at. The zero Table is empty.
type Table struct {
	sites sites
	paces *[256]pace
	// lastTID is the thread of the last sample, and alternated the time at which that last changed.
	lastTID    int32
	alternated uint64
	// sightings has the last sample of recent lines. Most never see a second thread, and get no further.
	sightings *[1 << sightingBits]sighting
	lines     map[lineKey]*line
	byAge     []*line // the same lines, oldest first
	crowded   bool    // lines have had to make room
	parts     int
}

// A lineKey has the process, since equal addresses in two of them are different memory.
type lineKey struct {
	process *addrspace.Process
	addr    uint64
}

type sighting struct {
	key  lineKey
	time uint64
	tid  int32
	// followed counts the entries of Table.lines that hash to this slot. Where there is none, the map need not be asked.
	followed uint16
	changes  uint8 // of thread, among the line's samples since it took the slot
}

// A Contest is a sample that fell on a line while another thread was using it. The zero Contest is none.
type Contest struct {
	line   *line
	offset uint8
	tid    int32
}

// Happened reports whether there was a contest.
func (c Contest) Happened() bool { return c.line != nil }

// Observe takes the next sample of a process that has several threads. CanLocate must hold for it.
func (t *Table) Observe(s *record.Sample, attr *event.Attr, op *record.Operation, process *addrspace.Process) Contest {
	if t.paces == nil {
		t.paces, t.sightings, t.lines = new([256]pace), new([1 << sightingBits]sighting), map[lineKey]*line{}
	}
	runningSince := t.paces[uint8(int(s.TID)+s.Attr*97)].advance(s, attr.Clock)
	if s.TID != t.lastTID {
		t.lastTID, t.alternated = s.TID, s.Time
	}
	if s.Time-t.alternated > longestSilence(s, attr) {
		return Contest{} // the other threads sleep, so spare the decoding
	}
	addr, ok := t.sites.addressOf(s, op, &process.Space)
	if !ok {
		return Contest{}
	}
	l := t.follow(lineKey{process, addr &^ (lineSize - 1)}, s)
	if l == nil {
		return Contest{}
	}
	v := visit{time: s.Time, runningSince: runningSince, tid: s.TID, cpu: s.CPU, timed: attr.Clock}
	if !l.observe(t.sites.accessAt(addr, s, attr, op, &process.Space), v) {
		return Contest{}
	}
	if l.globals == nil {
		l.globals = globalsAt(&process.Space, l.key.addr)
	}
	return Contest{l, uint8(addr % lineSize), s.TID}
}

// longestSilence is how long a thread can go without a sample and still be taken to be running.
// A clock samples it in every period, so a fast one tells sooner that it sleeps.
func longestSilence(s *record.Sample, attr *event.Attr) uint64 {
	const periods = 20
	if attr.Clock {
		return min(window, periods*s.Period)
	}
	return window
}

// CanLocate reports whether a sample has what it takes to tell when, where and on which data it was taken.
func CanLocate(s *record.Sample, attr *event.Attr, op *record.Operation) bool {
	switch {
	case s.Mode != record.ModeUser || s.Time == 0:
		return false
	case op.Addr != 0:
		return true
	case s.Exact && !attr.ExactRegisters, !s.Exact && attr.Precise > 0: // its registers may be those of the interrupt, which comes later
		return false
	case !attr.Clock && (!attr.Hardware || attr.Ops != record.OpNone || s.CPU < 0):
		return false
	}
	// Only on amd64 is it known which instruction an interrupt follows.
	_, hasGeneral := unwind.Register(s, int(insn.RAX))
	_, isARM64 := unwind.Register(s, int(insn.SP))
	return hasGeneral && !isARM64
}

// follow returns a sample's line, or nil while too little suggests that it is shared.
func (t *Table) follow(key lineKey, s *record.Sample) *line {
	slot := t.sightingOf(key)
	if slot.followed > 0 {
		l := t.lines[key]
		if l != nil {
			return l
		}
	}
	switch {
	case slot.key != key || s.Time-slot.time > window:
		slot.changes = 0
	case slot.tid != s.TID:
		slot.changes++
	}
	slot.key, slot.time, slot.tid = key, s.Time, s.TID
	if slot.changes == 0 || t.crowded && slot.changes < changesWhenCrowded {
		return nil
	}
	slot.changes = 0
	return t.add(key)
}

func (t *Table) sightingOf(key lineKey) *sighting {
	return &t.sightings[(key.addr+uint64(key.process.PID))*golden>>(64-sightingBits)]
}

func (t *Table) add(key lineKey) *line {
	if len(t.lines) == maxLines {
		t.dropColderHalf()
		t.crowded = true
	}
	l := &line{key: key}
	t.lines[key], t.byAge = l, append(t.byAge, l)
	t.sightingOf(key).followed++
	return l
}

// dropColderHalf makes room. Of equally hot lines, the oldest go.
func (t *Table) dropColderHalf() {
	heats := make([]uint64, len(t.byAge))
	for i, l := range t.byAge {
		heats[i] = l.heat()
	}
	slices.Sort(heats)
	median := heats[len(heats)/2]
	ties := len(heats)/2 - slices.Index(heats, median) // how many lines with the median heat must go
	t.byAge = slices.DeleteFunc(t.byAge, func(l *line) bool {
		switch {
		case l.heat() == median && ties > 0:
			ties--
		case l.heat() >= median:
			return false
		}
		t.parts -= len(l.parts)
		t.sightingOf(l.key).followed--
		delete(t.lines, l.key)
		return true
	})
}

func (t *Table) hottestFirst() []*line {
	return slices.SortedFunc(slices.Values(t.byAge), func(a, b *line) int {
		return cmp.Or(cmp.Compare(b.heat(), a.heat()), cmp.Compare(a.key.process.PID, b.key.process.PID), cmp.Compare(a.key.addr, b.key.addr))
	})
}

// An Amount is what samples add to a row.
type Amount struct{ Samples, Period, Cycles uint64 }

type partKey struct {
	row, tid int32
	offset   uint8
}

// Count notes that the sample of a contest added an amount to one of the caller's rows.
func (t *Table) Count(c Contest, row int32, more Amount) {
	l, key := c.line, partKey{row, c.tid, c.offset}
	sum, known := l.parts[key]
	if !known && len(l.parts) >= maxPartsByThread {
		key.tid = 0
		sum, known = l.parts[key]
	}
	if !known {
		if t.parts == maxParts {
			return
		}
		if l.parts == nil {
			l.parts = map[partKey]Amount{}
		}
		t.parts++
	}
	l.parts[key] = Amount{sum.Samples + more.Samples, sum.Period + more.Period, sum.Cycles + more.Cycles}
}

// A Part is what of one row fell on one offset of a shared line, in one thread.
type Part struct {
	Row int32
	Amount
	fields.Shared
	// Global is where the offset lies in a file's variables; its File is nil elsewhere.
	Global binaries.Global
}

// Finish returns the parts of the lines that turned out to be shared, and empties the table.
func (t *Table) Finish() (parts []Part) {
	for _, l := range t.hottestFirst() {
		kind, rivals := l.judge()
		if kind == "" {
			continue
		}
		name := fields.LineName(l.key.process.PID, l.key.addr)
		keys := slices.SortedFunc(maps.Keys(l.parts), func(a, b partKey) int {
			return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.tid, b.tid), cmp.Compare(a.row, b.row))
		})
		for _, key := range keys {
			parts = append(parts, Part{
				Row: key.row, Amount: l.parts[key], Global: l.globalAt(key.offset),
				Shared: fields.Shared{
					Sharing: kind, Line: name, Offset: int64(key.offset), Rival: rivals[key.offset], Thread: int64(key.tid),
				},
			})
		}
	}
	*t = Table{}
	return parts
}
