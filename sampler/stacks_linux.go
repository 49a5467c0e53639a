package sampler

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/sampler/event"
)

const (
	// autoStackSize holds nearly all stacks of interpreters, compilers and databases.
	// Twice that would slow a Go program by over 1%: its stacks lie in its heap, so the kernel always copies the full size.
	autoStackSize = 32 << 10
	maxStackSize  = 1<<16 - 8 // the kernel's limit
)

func askForStacks(attr *unix.PerfEventAttr, cfg *Config, a *event.Attr) {
	if cfg.CallGraph == NoCallGraph {
		return
	}
	attr.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
	if !a.Kernel {
		attr.Bits |= unix.PerfBitExcludeCallchainKernel
	}
	if cfg.CallGraph == LBR {
		attr.Sample_type |= unix.PERF_SAMPLE_BRANCH_STACK
		attr.Branch_sample_type = unix.PERF_SAMPLE_BRANCH_USER | unix.PERF_SAMPLE_BRANCH_CALL_STACK |
			unix.PERF_SAMPLE_BRANCH_NO_CYCLES | unix.PERF_SAMPLE_BRANCH_NO_FLAGS
		return
	}
	attr.Sample_type |= unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	attr.Sample_regs_user = cfg.registersFor(a)
	attr.Sample_stack_user = uint32(cfg.stackSizeFor(a))
	if a.ExactRegisters && a.Precise > 0 && cfg.unwinds() {
		// Before Ice Lake, and on older kernels, the user's registers are PEBS's only if any one is
		// asked for in this way too (setup_pebs_fixed_sample_data in arch/x86/events/intel/ds.c).
		const ax = 1
		attr.Sample_type |= unix.PERF_SAMPLE_REGS_INTR
		attr.Sample_regs_intr = ax
	}
}

// unwinds reports whether stacks are to be found without frame pointers too.
func (c *Config) unwinds() bool { return c.CallGraph == Auto || c.CallGraph == DWARF }

// registersFor returns an attr's sample_regs_user. All general registers give the address
// that an instruction touches, and the caller of a function that is realigning its stack.
func (c *Config) registersFor(a *event.Attr) uint64 {
	// Faults and tracepoints are not throttled, and may come a million times a second.
	floods := !a.Clock && !a.Hardware && c.stackSizeFor(a) == perfsys.LeafStackSize
	if !c.unwinds() || floods {
		return perfsys.RegsMask(c.Machine.Arch, c.unwinds())
	}
	return perfsys.GeneralRegsMask(c.Machine.Arch)
}

// stackSize is the number of bytes of user stack that each sample copies. Auto may copy more.
func (c *Config) stackSize() int {
	switch {
	case c.CallGraph == DWARF, c.StackSize != 0:
		return min((cmp.Or(c.StackSize, perfsys.DWARFStackSize)+7)&^7, maxStackSize)
	case c.CallGraph == LBR, c.CallGraph == NoCallGraph:
		return 0
	}
	return perfsys.LeafStackSize
}

// stackSizeFor is the number of bytes of user stack that an attr's samples copy.
//
// A sample takes that much of the ring however short the stack is, and the kernel
// drops what a full ring has no room for. So Auto copies only what lets the attr's
// share of the ring last while the reader waits for a CPU. RingSize must be that of the mapped rings.
func (c *Config) stackSizeFor(a *event.Attr) int {
	const (
		usualDelay = 100 * time.Millisecond
		// An ordinary user's rings are only 512K on a machine with many CPUs, but there the reader
		// seldom waits for one. So at the default rates we allow for a shorter delay, to get whole stacks.
		shortDelay  = 12 * time.Millisecond
		defaultRate = 2000
		// A copy this small would reach hardly further than the leaf's caller.
		leastUseful = 2 << 10
	)
	if c.CallGraph != Auto || c.StackSize != 0 || a.PeakRate == 0 {
		return c.stackSize()
	}
	sharers, delay := c.attrsPerRing(), usualDelay
	if a.PeakRate <= defaultRate && sharers <= 2 {
		delay = shortDelay
	}
	samples := max(float64(a.PeakRate)*delay.Seconds(), 1)
	size := int(float64(c.RingSize/sharers)/samples) &^ (1<<10 - 1)
	if size < leastUseful {
		return c.stackSize()
	}
	return min(size, autoStackSize, c.RingSize/8)
}

// attrsPerRing is how many attrs write samples to one CPU's ring. An event has one for each type of core.
func (c *Config) attrsPerRing() int {
	sampled := map[string]bool{}
	for _, a := range c.Plan.Attrs {
		if !a.Auxiliary {
			sampled[a.Name] = true
		}
	}
	return max(len(sampled), 1)
}

// longestStackCopy is the most bytes of stack in any sample.
func (c *Config) longestStackCopy() int {
	longest := c.stackSize()
	for i := range c.Plan.Attrs {
		longest = max(longest, c.stackSizeFor(&c.Plan.Attrs[i]))
	}
	return longest
}
