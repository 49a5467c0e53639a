package addrspace

import (
	"maps"
	"math/bits"
	"slices"
)

// A Census counts the threads that were seen since the last TakeCensus.
type Census struct {
	Threads int // all that were seen
	Alive   int // those that have not ended
	// ThreadCPUs is the number of pairs of thread and CPU that have samples.
	ThreadCPUs int
	// CPUs is the number of CPUs that have had samples since the recording began.
	CPUs int
	// Dropped names the programs whose events ended between exec and their
	// first mapping, which is what the kernel does to a setuid program.
	Dropped []string
}

// A cpuSet has one bit for each CPU. Those 64 apart share one, so it can count too few.
type cpuSet uint64

type censusTally struct {
	threads, threadCPUs int
	cpus                cpuSet
	dropped             map[string]bool
}

// SawOn notes that a thread was sampled on a CPU.
func (t *Table) SawOn(thread *Thread, cpu int32) {
	bit := cpuSet(1) << (cpu & 63)
	if thread.cpus&bit == 0 {
		thread.cpus |= bit
		t.census.cpus |= bit
		t.census.threadCPUs++
	}
}

// TakeCensus returns the census and starts the next.
func (t *Table) TakeCensus() Census {
	tally := &t.census
	census := Census{
		Threads: tally.threads, ThreadCPUs: tally.threadCPUs, CPUs: bits.OnesCount64(uint64(tally.cpus)),
		Dropped: slices.Sorted(maps.Keys(tally.dropped)),
	}
	for _, thread := range t.threads {
		thread.cpus = 0
		if !thread.ended {
			census.Alive++
		}
	}
	tally.threads, tally.threadCPUs = census.Alive, 0
	clear(tally.dropped)
	return census
}
