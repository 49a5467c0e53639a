//go:build amd64 || arm64

package workload

import (
	"fmt"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Name is that of a workload.
type Name string

// The workloads.
const (
	Chain  Name = "chain"  // ChainRounds of 102 instructions, which take 100 cycles
	Access Name = "access" // AccessRounds of 3 loads, 2 stores and 1 branch, all hits
	Guess  Name = "guess"  // GuessRounds with a branch that goes either way at random
	Chase  Name = "chase"  // ChaseRounds of 1 load that misses every cache and TLB, and 3 that hit
	Fault  Name = "fault"  // first writes to FaultPages
	Write  Name = "write"  // Writes to the watched variable
	Spin   Name = "spin"   // SpinTime on a CPU
)

// The sizes of the workloads.
const (
	ChainRounds  = 1_000_000
	AccessRounds = 40_000_000
	GuessRounds  = 8_000_000
	ChaseRounds  = 800_000
	FaultPages   = 4_000
	Writes       = 4_000
	SpinTime     = 200 * time.Millisecond
)

var line, watched [8]uint64

// prepare does all that is not to be measured, and returns the rest. The memory lasts until the worker ends.
func prepare(name Name) (run func(), err error) {
	switch name {
	case Chain:
		return func() { chain(ChainRounds) }, nil
	case Access:
		return func() { access(AccessRounds, &line) }, nil
	case Guess:
		return func() { guess(GuessRounds) }, nil
	case Chase:
		start, err := newCycle()
		return func() { chase(ChaseRounds, start, &line) }, err
	case Fault:
		pages, err := smallPages(FaultPages * os.Getpagesize())
		return func() {
			poke(FaultPages, unsafe.Pointer(&pages[0]), os.Getpagesize())
			_ = unix.Madvise(pages, unix.MADV_DONTNEED) // so that they fault again
		}, err
	case Write:
		return func() { poke(Writes, unsafe.Pointer(&watched), 0) }, nil
	case Spin:
		return spin, nil
	}
	return nil, fmt.Errorf("there is no workload %q", name)
}

// loop names the function in which a workload's events happen.
func (n Name) loop() string {
	switch n {
	case Fault, Write:
		return "poke"
	case Spin:
		return "chain"
	case Chase:
		return "chaseLoop"
	}
	return string(n)
}

func smallPages(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("cannot map %d MiB: %w", size>>20, err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // fails where there are no huge pages
	return memory, nil
}

// newCycle links pointers in a random circle, which leaves prefetchers nothing
// to follow. Each has a page of its own, and the pages outnumber any TLB's entries.
func newCycle() (unsafe.Pointer, error) {
	const nodes, stride = 8192, 64<<10 + 64
	memory, err := smallPages(nodes * stride)
	if err != nil {
		return nil, err
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(nodes)
	node := func(i int) unsafe.Pointer { return unsafe.Pointer(&memory[order[i%nodes]*stride]) }
	for i := range nodes {
		*(*uintptr)(node(i)) = uintptr(node(i + 1))
	}
	chase(nodes, node(0), &line) // flushes what was just written
	return node(0), nil
}

func spin() {
	used := func() time.Duration {
		var t unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // cannot fail for this clock
		return time.Duration(t.Nano())
	}
	for end := used() + SpinTime; used() < end; {
		chain(10_000)
	}
}
