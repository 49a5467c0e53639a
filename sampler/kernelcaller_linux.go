package sampler

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// dropForbiddenKernel clears KernelToCaller where we may not sample the kernel.
// Trying is the only sure test: it depends on a sysctl, capabilities and security modules.
func (s *Session) dropForbiddenKernel() {
	if !slices.ContainsFunc(s.plan.Attrs, func(a event.Attr) bool { return a.KernelToCaller }) {
		return
	}
	attr := s.features.dummyAttr()
	attr.Bits &^= unix.PerfBitExcludeKernel
	if fd, err := s.kernel.Open(&attr, 0, -1, -1, 0); err == nil {
		_ = s.kernel.Close(fd)
		return
	}
	for i := range s.plan.Attrs {
		s.plan.Attrs[i].KernelToCaller = false
	}
}

// askForKernelCallers makes a sample in kernel mode carry the user's call chain, and none of the kernel's.
func askForKernelCallers(attr *unix.PerfEventAttr, cfg *Config, a *event.Attr) {
	attr.Bits |= unix.PerfBitExcludeCallchainKernel
	if a.Clock { // cycles need no exclude_idle, and Arm's PMU refuses it (armv8pmu_set_event_filter)
		attr.Bits |= unix.PerfBitExcludeIdle
	}
	attr.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
	if cfg.CallGraph == NoCallGraph {
		attr.Sample_max_stack = 1
	}
}

// hideKernelAddress replaces a kernel sample's IP with the user's, or 0 for a thread that has none.
func (s *Session) hideKernelAddress(r *record.Sample) {
	if r.Attr < 0 || r.Attr >= len(s.plan.Attrs) || !s.plan.Attrs[r.Attr].KernelToCaller {
		return
	}
	if r.Mode == record.ModeKernel {
		r.IP = 0
		if len(r.Callchain) > 1 && r.Callchain[0] == record.ContextUser {
			r.IP = r.Callchain[1]
		}
	}
	if s.cfg.CallGraph == NoCallGraph {
		r.Callchain = nil
	}
}
