// Package record holds the records that flow from a source of samples (the
// kernel's rings, a perf.data file or the simulator) to the profile builder,
// and the decoder for the kernel's binary form of them.
package record

import "time"

// A Record is one of the kernel's: a *Sample, *Mmap, *Comm, *Fork, *Exit, *Lost, *Throttle,
// *Switch or *AuxLoss. Or it is one that a source adds: a *Status, a *Count, and for WAIT
// a *Sleeper, *RingFull or *Pause.
//
// Sources reuse records and the slices in them, so a receiver copies
// what it keeps. Receivers ignore types that they do not know.
type Record interface{ isRecord() }

// Mode is the privilege level that the CPU ran at.
type Mode uint8

// The modes, with the values of PERF_RECORD_MISC_CPUMODE_MASK.
const (
	ModeUnknown Mode = iota
	ModeKernel
	ModeUser
	ModeHypervisor
	ModeGuestKernel
	ModeGuestUser
)

// Markers in a call chain (PERF_CONTEXT_*) say whose frames follow. They are not frames.
const (
	ContextKernel = 1<<64 - 128
	ContextUser   = 1<<64 - 512
	// ContextMin is the lowest value that is a marker.
	ContextMin = 1<<64 - 4095
)

// A Sample (PERF_RECORD_SAMPLE) is one overflow of a counter. Fields that were
// not asked for are zero, except CPU, which is -1.
type Sample struct {
	Attr     int    // index into the plan's attrs
	Time     uint64 // nanoseconds
	PID, TID int32
	CPU      int32
	Mode     Mode
	Exact    bool // PERF_RECORD_MISC_EXACT_IP: IP is the instruction that caused the event
	IP       uint64
	Period   uint64 // events that this sample stands for; always set
	// Repeats is how many more samples just like this one it stands for. Only the simulator sets it.
	Repeats uint64

	Callchain []uint64 // leaf first, with context markers
	Truncated bool     // the source knows that Callchain lacks the outermost callers
	Branches  []Branch // newest first
	RegsMask  uint64   // which user registers Regs holds, lowest bit first
	Regs      []uint64
	Stack     []byte // the valid part of the user stack, from the stack pointer up

	Addr       uint64 // data address
	Latency    uint64 // cycles
	DataSource uint64 // union perf_mem_data_src
	Raw        []byte
	// InstructionLatency is var2_w of PERF_SAMPLE_WEIGHT_STRUCT. Intel's cores from
	// Golden Cove on time a load twice: its cache access, and the whole instruction.
	// A live session gives the second as Latency too.
	InstructionLatency uint64
	// Outcome is set for OpSPE, whose records come outside the kernel's samples and are decoded by their source.
	Outcome Outcome

	Readings []Reading // counters read with the sample, the leader's first
}

// A Reading is the running total of one counter: one attr on one CPU or thread.
type Reading struct {
	ID    uint64 // names the counter; 0 when the read format has no ids
	Attr  int
	Value uint64
}

// A Branch is one entry of a branch stack.
type Branch struct{ From, To uint64 }

// An Mmap (PERF_RECORD_MMAP, _MMAP2) says that a process mapped a file or anonymous memory.
type Mmap struct {
	Time       uint64
	PID, TID   int32 // PID is -1 for the kernel and its modules
	Kernel     bool
	Executable bool
	Start, Len uint64
	Offset     uint64
	Path       string
	BuildID    string // lower-case hex; empty when unknown
	Inode      uint64 // 0 when unknown
	// Date is Time by the wall clock, or zero when unknown.
	Date time.Time
}

// A Comm (PERF_RECORD_COMM) names a thread.
type Comm struct {
	Time     uint64
	PID, TID int32
	Exec     bool // the process replaced its image
	Name     string
}

// A Fork (PERF_RECORD_FORK) announces a thread, or a process if PID differs from ParentPID.
type Fork struct {
	Time                 uint64
	PID, TID             int32
	ParentPID, ParentTID int32
}

// An Exit (PERF_RECORD_EXIT) says that a thread ended.
type Exit struct {
	Time     uint64
	PID, TID int32
}

// A Lost (PERF_RECORD_LOST, _LOST_SAMPLES) counts records that the kernel dropped.
type Lost struct {
	Attr    int // -1 when unknown
	Time    uint64
	Records uint64
	// Samples is set when these were samples of Attr. Otherwise the ring was
	// full, and they may have been records of any kind and any attr.
	Samples bool
	// InHardware is set by a live session for samples that never reached a ring, as
	// when PEBS records collide. Count.Lost leaves them out.
	InHardware bool
}

// A Throttle (PERF_RECORD_THROTTLE, _UNTHROTTLE) says that the kernel stopped a
// counter for sampling too fast, or resumed it. From Linux 6.16 on, it stops
// the whole group, and only the leader has these records.
type Throttle struct {
	Attr    int
	Time    uint64
	Resumed bool
	// Stream is the stream_id, which differs for each thread and CPU. It pairs a THROTTLE with its UNTHROTTLE.
	Stream uint64
	TID    int32 // the thread that was running; 0 when unknown
	// Tick is the interval of the kernel's timer, whose next tick resumes the counter; 0 when unknown.
	Tick time.Duration
}

// A Status describes the machine and the target. A live session yields one before each
// set of Counts, and it covers the same time as they do.
type Status struct {
	Time uint64 // the end of that time
	// MaxSampleRate is kernel.perf_event_max_sample_rate at the end of that time.
	MaxSampleRate int
	// RingLimit is the size in bytes to which the limit on locked memory cut the rings, or 0.
	RingLimit int
	// UserTime and SystemTime are the target's as getrusage(2) gives them, where TimesKnown is set.
	UserTime, SystemTime time.Duration
	TimesKnown           bool
	// StolenTime is how long a hypervisor kept the CPUs from the whole machine: steal in /proc/stat.
	StolenTime time.Duration
}

// A Count is what one attr counted, summed over threads and CPUs. Counts for
// one attr add up.
type Count struct {
	Attr  int
	Value uint64
	// Running is the time on a counter (time_running), and Wanted the time for which the target ran on the attr's
	// CPUs, in nanoseconds. Wanted ÷ Running is the multiplex scale.
	Running, Wanted uint64
	// Lost is the number of samples dropped (PERF_FORMAT_LOST), where LostKnown is set: Linux 6.0 on.
	Lost      uint64
	LostKnown bool
	// LostOutsideRing is how many of those were dropped while the ring had room.
	LostOutsideRing uint64
	// TwinValue is what a second counter, which is never throttled, counted in
	// TwinRunning nanoseconds. Both are 0 for an attr that has none.
	TwinValue, TwinRunning uint64
	// Pending is the number of samples that follow this record, though Value may include them.
	Pending uint64
}

func (*Sample) isRecord()   {}
func (*Mmap) isRecord()     {}
func (*Comm) isRecord()     {}
func (*Fork) isRecord()     {}
func (*Exit) isRecord()     {}
func (*Lost) isRecord()     {}
func (*Throttle) isRecord() {}
func (*Status) isRecord()   {}
func (*Count) isRecord()    {}
