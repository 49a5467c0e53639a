package sampler

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/sampler/event"
)

// shortCopySize is how many bytes of stack every context switch copies. It reaches
// from a system call through the C library to the user's code, and is cheap enough
// for any rate of switches. Longer copies come from a second event, and from /proc.
const shortCopySize = 320

func (c *Config) waits() bool { return c.Plan.WaitAttr() >= 0 }

// checkWait refuses targets that are CPUs. A thread's time on any other CPU would look like a wait.
func (c *Config) checkWait() error {
	if c.waits() && (c.cpuWide() || len(c.CPUs) > 0) {
		return errors.New("WAIT follows threads from CPU to CPU, so it cannot be combined with -a, -C or --cgroup; name a program, or use -p PID")
	}
	return nil
}

// askForWaits turns an attr of context-switches into that of WAIT.
func askForWaits(attr *unix.PerfEventAttr, cfg *Config, a *event.Attr) {
	attr.Bits |= unix.PerfBitContextSwitch
	attr.Bits &^= unix.PerfBitExcludeUser | unix.PerfBitExcludeKernel
	if a.SwitchesOnly { // the event happens in the kernel, so this takes no samples
		attr.Bits |= unix.PerfBitExcludeKernel
	}
	// A sample's own address is the scheduler's. The user's is the first in the call chain.
	attr.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
	if !a.Kernel {
		attr.Bits |= unix.PerfBitExcludeCallchainKernel
	}
	if cfg.CallGraph == NoCallGraph {
		attr.Sample_max_stack = 1
		return
	}
	attr.Sample_type |= unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	attr.Sample_regs_user = perfsys.RegsMask(cfg.Machine.Arch, true)
	attr.Sample_stack_user = uint32(cfg.waitStackSize())
}

func (c *Config) waitStackSize() int {
	switch {
	case !c.waits() || c.CallGraph == NoCallGraph:
		return 0
	case c.CallGraph == DWARF, c.StackSize != 0:
		return c.stackSize()
	}
	return shortCopySize
}

// prepareWait finds out whether we may sample context switches. Without that
// privilege WAIT makes do with switch records, unless it is to show the kernel's frames.
func (s *Session) prepareWait() {
	i := s.plan.WaitAttr()
	if i < 0 {
		return
	}
	a := &s.plan.Attrs[i]
	attr := s.features.eventAttr(&s.cfg, a)
	fd, err := s.kernel.Open(&attr, 0, -1, -1, 0)
	if err == nil {
		_ = s.kernel.Close(fd)
	}
	denied := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	a.SwitchesOnly = denied && !a.Kernel
	s.sleepers = newSleeperPoller(&s.clock, s.proc, &s.cfg, i, a.SwitchesOnly)
}
