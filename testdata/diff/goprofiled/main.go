// Writes runtime/pprof's CPU and heap profiles of itself to the two files that
// it is given. It allocates 100 objects on one line and 4,000 on another.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var kept []*[64]byte

// edit
func allocate() {
	for range 100 {
		kept = append(kept, new([64]byte))
	}
	// edit
	for range 4000 {
		kept = append(kept, new([64]byte)) // line:doubled
	}
}

func main() {
	runtime.MemProfileRate = 1
	kept = make([]*[64]byte, 0, 10000)
	allocate()
	runtime.GC()
	heap, _ := os.Create(os.Args[2])
	_ = pprof.WriteHeapProfile(heap)

	cpu, _ := os.Create(os.Args[1])
	_ = pprof.StartCPUProfile(cpu)
	for now, end := cpuTime(), cpuTime()+150*time.Millisecond; now < end; {
		now = cpuTime()
	}
	pprof.StopCPUProfile()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
