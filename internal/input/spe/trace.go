package spe

import (
	"container/heap"
	"encoding/binary"
	"io"

	"github.com/hwprof/hwprof/sampler/record"
)

// Config describes the attr whose records a Trace reads.
type Config struct {
	Attr   int    // index into the plan
	Period uint64 // how many operations each record stands for
	CPU    string // the MIDR, in hex; empty when unknown
	// Clock is left unknown where the records' times cannot be compared with the kernel's.
	Clock Clock
}

// Damage counts what gave no sample.
type Damage struct {
	Records uint64 // runs of bytes that are no record
	CutOff  uint64 // pieces that end inside a record, as they may when the buffer was full
}

// A Trace merges the streams of one SPE attr into samples in time order, and
// gives each its thread. The kernel's own records, which say what ran and what
// was mapped, must be fitted in between: see Observe.
type Trace struct {
	Damage Damage

	config  Config
	codes   *sourceCodes
	streams map[streamKey]*Stream
	oldest  streamHeap
	pids    map[int32]int32 // by tid
	sample  record.Sample
	err     error
}

type streamKey struct{ cpu, tid int32 }

type thread struct {
	pid, tid int32
	// announced says that the kernel told of it. Otherwise it is only the thread for which the buffer was opened.
	announced bool
}

// EndOfTime is later than every record.
const EndOfTime = 1<<64 - 1

// NewTrace returns a trace without streams.
func NewTrace(config Config) *Trace {
	return &Trace{
		config: config, codes: sourceCodesOf(config.CPU), streams: map[streamKey]*Stream{}, pids: map[int32]int32{},
		sample: record.Sample{Attr: config.Attr, Period: config.Period, Exact: true},
	}
}

// stream returns that of a CPU, or with the CPU -1, of a thread.
func (t *Trace) stream(cpu, tid int32) *Stream {
	key := streamKey{cpu, -1}
	if cpu < 0 {
		key.tid = tid
	}
	s := t.streams[key]
	if s == nil {
		s = &Stream{cpu: cpu, thread: thread{tid: tid}}
		t.streams[key] = s
	}
	return s
}

// Append adds to the stream of a CPU, or with the CPU -1, of a thread. A piece
// is what one look at the buffer found, so no record spans two. It is read
// only as its samples are due. tid is -1 when the buffer is for no thread.
func (t *Trace) Append(cpu, tid int32, piece io.Reader) {
	s := t.stream(cpu, tid)
	s.pieces = append(s.pieces, piece)
	if !s.queued && t.advance(s) {
		s.queued = true
		heap.Push(&t.oldest, s)
	}
}

func (t *Trace) advance(s *Stream) bool {
	more, err := s.advance(&t.Damage)
	if err != nil {
		t.err, s.pieces = err, nil
	}
	if more && s.next.carries(packetTimestamp) && t.config.Clock.Known() { // else it keeps the time of the one before
		s.nextTime = min(t.config.Clock.time(s.next.payloads[packetTimestamp]), EndOfTime-1)
	}
	return more
}

// Err returns why a piece could not be read.
func (t *Trace) Err() error { return t.err }

// YieldBefore yields the samples that are older than a time. Each is valid until yield returns.
func (t *Trace) YieldBefore(time uint64, yield func(*record.Sample)) {
	for len(t.oldest) > 0 && t.oldest[0].nextTime < time {
		s := t.oldest[0]
		t.sample.Time, t.sample.CPU = s.nextTime, s.cpu
		t.sample.PID, t.sample.TID = t.threadOf(s)
		s.next.describe(&t.sample, t.codes)
		yield(&t.sample)
		s.queued = t.advance(s)
		if s.queued {
			t.oldest.sinkFirst()
		} else {
			heap.Pop(&t.oldest)
		}
	}
}

// threadOf says who ran a stream's next operation. The context packet is the
// surest, but only privileged users get it, and in a container its id is the host's.
func (t *Trace) threadOf(s *Stream) (pid, tid int32) {
	context := int32(s.next.payloads[packetContext])
	if s.next.carries(packetContext) && s.cpu >= 0 && context != s.thread.tid {
		if pid, known := t.pids[context]; known {
			s.thread = thread{pid, context, s.thread.announced}
		} else if !s.thread.announced {
			return context, context
		}
	}
	if s.thread.pid == 0 && s.thread.tid != 0 {
		pid, known := t.pids[s.thread.tid]
		if !known {
			return s.thread.tid, s.thread.tid
		}
		s.thread.pid = pid
	}
	return s.thread.pid, s.thread.tid
}

// The kernel's records that tell of threads: PERF_RECORD_*.
const (
	recordComm          = 3
	recordFork          = 7
	recordTraceStart    = 12 // PERF_RECORD_ITRACE_START; for SPE, each time that the event gets on a CPU
	recordSwitch        = 14
	recordSwitchCPUWide = 15

	miscSwitchOut = 1 << 13
)

// Observe takes note of one of the kernel's records. Call it with each, in
// time order, after YieldBefore with its time.
func (t *Trace) Observe(raw []byte, decoder *record.Decoder) {
	le := binary.LittleEndian
	id := func(offset int) int32 { return int32(le.Uint32(raw[offset:])) }
	kind := le.Uint32(raw)
	switch {
	case kind == recordComm && len(raw) >= 16:
		t.pids[id(12)] = id(8)
	case kind == recordFork && len(raw) >= 24:
		t.pids[id(16)] = id(8)
	case kind == recordTraceStart, (kind == recordSwitch || kind == recordSwitchCPUWide) && le.Uint16(raw[4:])&miscSwitchOut == 0:
		// Threads of one process can hand the event on without stopping it, so only the switches tell them apart.
		origin := decoder.Origin(raw)
		if origin.CPU >= 0 && origin.TID >= 0 {
			t.pids[origin.TID] = origin.PID
			t.stream(origin.CPU, -1).thread = thread{origin.PID, origin.TID, true}
		}
	}
}
