package sampler

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"slices"

	"github.com/hwprof/hwprof/sampler/event"
)

// CallGraph is a way to collect call stacks.
type CallGraph string

// The ways to collect call stacks.
const (
	// Auto copies as much of the stack as the sample rate and the rings allow,
	// and follows frame pointers beyond that. It is the default of hwprof record.
	Auto CallGraph = "auto"

	FramePointers CallGraph = "fp"    // what an empty CallGraph means
	DWARF         CallGraph = "dwarf" // copies the stack, to be unwound by the profile builder
	LBR           CallGraph = "lbr"   // Intel's last branch records
	NoCallGraph   CallGraph = "none"
)

// Config says what to measure.
type Config struct {
	Machine *event.Machine
	// Plan is sampled if it came from Machine.Plan, and only counted if it
	// came from Machine.PlanCounting.
	Plan *event.Plan

	// Command is started, and followed with its threads and children from its
	// first instruction. With AllCPUs, CPUs or Cgroup it only sets how long
	// the session lasts.
	Command *exec.Cmd
	// PIDs are running processes to follow, with the threads and children
	// that they start from now on.
	PIDs []int
	// CPUs measures all that runs on these CPUs, or with PIDs or Cgroup only
	// what those run there.
	CPUs    []int
	AllCPUs bool
	// Cgroup is a control group to measure: its directory, or its name in /proc/PID/cgroup.
	Cgroup string
	// CallingThread counts only the thread that calls Start, to which the
	// goroutine must be locked. It goes with no other target, and cannot sample.
	CallingThread bool

	CallGraph CallGraph
	StackSize int // bytes of stack that Auto and DWARF copy; 0 for the default
	RingSize  int // bytes per CPU, a power of two; 0 for a size that suits
	// Paused leaves the events disabled until Session.Resume. Set Pausable for a Command that
	// starts unpaused and will be paused later: a child's exec would otherwise enable its events again.
	Paused, Pausable bool
	// PerCPU makes Session.CountsOn work when only counting.
	PerCPU bool
	// Track makes Session.Read yield the target's forks, execs, mappings and exits when only counting.
	Track bool
	// Observer, unless it is nil, gets the target's context switches.
	Observer Observer

	// FindSymbol returns where a variable lies in a process, or a function if code is
	// set. A watchpoint such as mem:counter:w needs it. During the call a Command
	// is stopped at its first instruction, before it has loaded any library.
	FindSymbol func(pid int, name string, code bool) (address, size uint64, err error)
}

// cpuWide reports whether the events belong to CPUs instead of threads.
func (c *Config) cpuWide() bool {
	return c.AllCPUs || c.Cgroup != "" || len(c.CPUs) > 0 && len(c.PIDs) == 0
}

// tracking reports whether the session has rings and a tracker. Plain counting needs neither.
func (c *Config) tracking() bool { return c.Track || c.sampling() }

func (c *Config) sampling() bool {
	for _, attr := range c.Plan.Attrs {
		if attr.Period != 0 || attr.Freq != 0 {
			return true
		}
	}
	return false
}

// wantsData reports whether samples carry data addresses, which need data mappings.
func (c *Config) wantsData() bool {
	for _, attr := range c.Plan.Attrs {
		if attr.Ops.HasData() {
			return true
		}
	}
	return false
}

const maxRingSize = 1 << 30

func (c *Config) validate() error {
	page := os.Getpagesize()
	switch {
	case c.Machine == nil || c.Plan == nil || len(c.Plan.Attrs) == 0:
		return errors.New("a machine and a plan with at least one event are needed")
	case c.CallingThread && (c.Command != nil || len(c.PIDs) > 0 || c.cpuWide() || c.sampling()):
		return errors.New("the calling thread can only be counted, and only by itself; use PIDs to sample this process")
	case c.Command == nil && len(c.PIDs) == 0 && !c.cpuWide() && !c.CallingThread:
		return errors.New("nothing to measure; name a program, or use -p PID, -C CPUS, -a or --cgroup")
	case len(c.PIDs) > 0 && c.Command != nil:
		return errors.New("-p and a program cannot be combined; use --duration to limit how long -p runs")
	case len(c.PIDs) > 0 && c.cpuWide():
		return errors.New("-p cannot be combined with -a or --cgroup; use one of them")
	case c.AllCPUs && len(c.CPUs) > 0:
		return errors.New("-a and -C cannot be combined; use one of them")
	case !slices.Contains([]CallGraph{"", Auto, FramePointers, DWARF, LBR, NoCallGraph}, c.CallGraph):
		return fmt.Errorf("unknown call graph %q; use auto, fp, dwarf, lbr or none", c.CallGraph)
	case c.StackSize < 0 || c.StackSize > 1<<16:
		return fmt.Errorf("the kernel cannot copy %d bytes of stack; use a --stack-size up to 64K", c.StackSize)
	case c.StackSize != 0 && !c.unwinds():
		return errors.New("--stack-size only applies to --call-graph auto and dwarf; use one of those, or leave it out")
	case c.RingSize != 0 && (c.RingSize < page || c.RingSize > maxRingSize || c.RingSize&(c.RingSize-1) != 0):
		return fmt.Errorf("a ring cannot have %d bytes; use a --ring-size that is a power of two from %dK to 1G", c.RingSize, page>>10)
	case c.RingSize != 0 && c.RingSize < c.smallestRing():
		return fmt.Errorf("a ring of %d bytes cannot hold the stack copies; use a --ring-size of %dK or more", c.RingSize, c.smallestRing()>>10)
	}
	for _, cpu := range c.CPUs {
		if !slices.Contains(c.Machine.CPUs, cpu) {
			return fmt.Errorf("CPU %d is offline or does not exist; the online CPUs are %v", cpu, c.Machine.CPUs)
		}
	}
	return c.checkWait()
}

// largestSample bounds the size of a sample: its stack copy, a full call chain, and the other fields.
func (c *Config) largestSample() int {
	return max(c.longestStackCopy(), c.waitStackSize(), c.longCopySize()) + 2<<10
}

// smallestRing is the size of a ring that holds a few samples.
func (c *Config) smallestRing() int {
	return max(os.Getpagesize(), 1<<bits.Len(uint(2*max(c.stackSize(), c.waitStackSize()))))
}
