package cachelines

import "github.com/hwprof/hwprof/internal/collect/addrspace"

const (
	// maxTurn is the most samples in a row that one thread has at a line while another uses it too.
	// Threads that take turns with a line have more.
	maxTurn = 2
	// samplesPerClash is how many samples count as contested after each sign of it. A thread
	// that seldom comes to a line then is not blamed for all the time that another spends there.
	samplesPerClash = 4
)

// An access is the memory that a sample's instruction touched.
type access struct {
	addr   uint64
	size   uint16
	writes bool
	hitm   bool // the hardware found the line modified in another core's cache
}

// A visit says when and where a sample was taken.
type visit struct {
	time, runningSince uint64
	tid, cpu           int32
	timed              bool // by a clock, so that runningSince is certain
}

// overlaps reports whether v's thread was running, on another CPU, at an earlier visit of another thread.
func (v visit) overlaps(earlier visit, hitm bool) bool {
	apart := v.cpu != earlier.cpu
	if v.cpu < 0 { // the recording has no CPUs
		apart = hitm || v.timed && earlier.timed
	}
	return apart && v.runningSince <= earlier.time && v.time-earlier.time <= window
}

// A line is what is known of one cache line that several threads were seen at.
type line struct {
	key                lineKey
	samples, contested uint64

	last       visit
	lastOffset uint8
	turn       int    // samples in a row by the last thread
	cutIn      bool   // that turn began while the thread before was running
	clashed    uint64 // the time of the last short turn between two others
	credit     int    // samples that still count for that clash

	owners  [lineSize]int32      // the thread that each byte was last seen with
	threads []int32              // the first 64, which numbers them for offsetUse.threads
	offsets *[lineSize]offsetUse // nil until the line is contested, as most never are
	written uint64               // a bit for each byte
	hitm    bool
	// handovers counts the contested samples that followed another thread's, by the lower and the higher of their offsets.
	handovers map[[2]uint8]uint64

	parts   map[partKey]Amount
	globals []*addrspace.Mapping
}

// heat orders lines by their contested samples, and then by all of them.
func (l *line) heat() uint64 { return l.contested<<24 | min(l.samples, 1<<24-1) }

// An offsetUse sums the contested samples that start at one offset.
type offsetUse struct {
	samples, writes uint64
	// kept counts those whose bytes were last seen with the same thread, and taken those with another.
	kept, taken uint64
	bytes       uint64 // a bit for each byte that they touch
	threads     uint64 // a bit for each thread
}

// observe reports whether the line is contested at this sample.
func (l *line) observe(a access, v visit) (contested bool) {
	offset := uint8(a.addr % lineSize)
	handover := v.tid != l.last.tid && l.samples > 0 && v.overlaps(l.last, a.hitm)
	lastRanThrough := l.last.runningSince < l.last.time
	if handover && lastRanThrough && l.cutIn && l.turn <= maxTurn {
		l.clashed, l.credit = v.time, samplesPerClash
	}
	if v.tid != l.last.tid {
		l.turn, l.cutIn = 0, handover
	}
	contested = l.clashed != 0 && v.time-l.clashed <= window && (handover || l.credit > 0)
	owners := l.owners[offset:min(int(offset)+int(a.size), lineSize)]
	if contested {
		l.noteContest(a, v.tid, owners)
	}
	if contested && handover {
		if l.handovers == nil {
			l.handovers = map[[2]uint8]uint64{}
		}
		l.handovers[[2]uint8{min(offset, l.lastOffset), max(offset, l.lastOffset)}]++
	}
	for i := range owners {
		owners[i] = v.tid
	}
	l.samples++
	l.turn++
	l.last, l.lastOffset, l.credit = v, offset, max(l.credit-1, 0)
	return contested
}

func (l *line) noteContest(a access, tid int32, owners []int32) {
	if l.offsets == nil {
		l.offsets = new([lineSize]offsetUse)
	}
	offset := a.addr % lineSize
	use, bytes := &l.offsets[offset], (uint64(1)<<len(owners)-1)<<offset
	l.contested++
	l.hitm = l.hitm || a.hitm
	use.samples++
	use.bytes |= bytes
	use.threads |= l.bitOf(tid)
	if a.writes {
		use.writes++
		l.written |= bytes
	}
	for _, owner := range owners {
		if owner != 0 && owner != tid {
			use.taken++
			return
		}
	}
	if owners[0] == tid {
		use.kept++
	}
}

// bitOf returns a thread's bit. One that comes too late to get its own may be any thread.
func (l *line) bitOf(tid int32) uint64 {
	for i, known := range l.threads {
		if known == tid {
			return 1 << i
		}
	}
	if len(l.threads) == 64 {
		return ^uint64(0)
	}
	l.threads = append(l.threads, tid)
	return 1 << (len(l.threads) - 1)
}
