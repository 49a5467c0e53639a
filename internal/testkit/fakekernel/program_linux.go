package fakekernel

import (
	"cmp"

	"github.com/hwprof/hwprof/sampler/record"
)

// pid is beyond the kernel's limit, so that no real process is mistaken for the program.
const pid = 1<<22 + 1

// A Program is what the scripted process does.
type Program struct {
	Name     string
	Mappings []record.Mmap // their process and time are filled in
	Steps    []Step
}

// A Level is where a load is served.
type Level int

// The levels, from the nearest.
const (
	L1 Level = iota + 1
	L2
	L3
	Modified // the line is in another core's cache, which has written to it
	DRAM
)

// A Step is one instruction, a single op, run many times. It takes 1 + Latency
// cycles of one nanosecond.
type Step struct {
	Times uint64
	CPU   int
	// Thread is 0 for the main thread. Steps that alternate quickly stand for threads that run side by side.
	Thread int32
	IP     uint64
	// Skid is where the program has got to when an interrupt stops it.
	Skid uint64
	// Untraced says that PEBS cannot find its way back from Skid, as happens before Haswell.
	Untraced bool
	Callers  []uint64
	Calls    []record.Branch // those in progress, newest first, as the branch record sees them
	InKernel bool
	// SP and FP are the user's stack and frame pointers, and Stack is the memory from SP up.
	SP, FP uint64
	Stack  []byte
	// Pointer is in every other general register when the instruction has run. By the time of a PEBS interrupt they hold 0.
	Pointer uint64

	Served        Level // set for a load
	Store         bool
	Addr, Latency uint64
	// InstructionLatency is a load's time from dispatch to completion, and Latency its time in the
	// caches alone. From Golden Cove and Gracemont on, PEBS reports both. 0 means the same as Latency.
	InstructionLatency uint64
	Mispredicted       bool // it is a branch, and goes wrong
	Collides           bool // SPE is still busy with another operation whenever it picks this one
	ICacheMiss         bool

	// Tallies scripts events of the core outright, by their raw config.
	Tallies map[uint64]Tally
}

// A Tally is what one event sees of a step.
type Tally struct {
	Count uint64 // in one run of the step
	Skid  uint64 // takes the place of the step's
}

func (s *Step) cycles() uint64 { return 1 + s.Latency }

// instructionLatency is what the load latency threshold is compared with, on a core that has two latencies.
func (s *Step) instructionLatency() uint64 { return cmp.Or(s.InstructionLatency, s.Latency) }
