// Package record holds the records that flow from a source of samples (the
// kernel's rings, a perf.data file or the simulator) to the profile builder,
// and the decoder for the kernel's binary form of them.
package record

import "time"

// A Record is a *Sample, *Mmap, *Comm, *Fork, *Exit, *Lost, *Throttle or
// *Count. Sources reuse records and the slices in them, so a receiver copies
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

// Markers in a call chain say whose frames follow. They are not frames.
const (
	ContextKernel = 1<<64 - 128
	ContextUser   = 1<<64 - 512
	// ContextMin is the lowest value that is a marker.
	ContextMin = 1<<64 - 4095
)

// A Sample is one overflow of a counter. Fields that were not asked for are
// zero, except CPU, which is -1.
type Sample struct {
	Attr     int    // index into the plan's attrs
	Time     uint64 // nanoseconds
	PID, TID int32
	CPU      int32
	Mode     Mode
	Exact    bool // IP is the instruction that caused the event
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

// An Mmap says that a process mapped a file or anonymous memory.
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

// A Comm names a thread.
type Comm struct {
	Time     uint64
	PID, TID int32
	Exec     bool // the process replaced its image
	Name     string
}

// A Fork announces a thread, which starts a process when PID differs from ParentPID.
type Fork struct {
	Time                 uint64
	PID, TID             int32
	ParentPID, ParentTID int32
}

// An Exit says that a thread ended.
type Exit struct {
	Time     uint64
	PID, TID int32
}

// A Lost counts records that the kernel dropped.
type Lost struct {
	Attr    int // -1 when unknown
	Time    uint64
	Records uint64
	// Samples is set when these were samples of Attr. Otherwise the ring was
	// full, and they may have been records of any kind and any attr.
	Samples bool
}

// A Throttle says that the kernel stopped an event for sampling too fast, or resumed it.
type Throttle struct {
	Attr    int
	Time    uint64
	Resumed bool
}

// A Count is what one attr counted, summed over threads and CPUs. Counts for
// one attr add up.
type Count struct {
	Attr  int
	Value uint64
	// Running is the time on a counter, and Wanted the time for which the
	// target ran on the attr's CPUs, in nanoseconds. Wanted ÷ Running is the
	// multiplex scale.
	Running, Wanted uint64
	// Lost is the number of samples dropped, where LostKnown is set (Linux 6.0 on).
	Lost      uint64
	LostKnown bool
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
func (*Count) isRecord()    {}
