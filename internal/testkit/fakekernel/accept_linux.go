package fakekernel

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

const (
	configMemLoadsAux = 0x8203
	ibsCountsOps      = 1 << 19
	maxSampleRate     = 100_000

	excludeLevels = unix.PerfBitExcludeUser | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	excludeOthers = unix.PerfBitExcludeIdle | unix.PerfBitExcludeHost | unix.PerfBitExcludeGuest
)

func (e *perfEvent) has(bit uint64) bool     { return e.attr.Bits&bit != 0 }
func (e *perfEvent) wants(field uint64) bool { return e.attr.Sample_type&field != 0 }
func (e *perfEvent) precise() int            { return int(e.attr.Bits / unix.PerfBitPreciseIPBit1 & 3) }

// accept follows the perf_event_open system call in kernel/events/core.c.
func (k *Kernel) accept(e *perfEvent) error {
	switch {
	case e.wants(unix.PERF_SAMPLE_WEIGHT) && e.wants(unix.PERF_SAMPLE_WEIGHT_STRUCT),
		e.wants(unix.PERF_SAMPLE_REGS_USER) && e.attr.Sample_regs_user == 0,
		e.wants(unix.PERF_SAMPLE_STACK_USER) && (e.attr.Sample_stack_user%8 != 0 || e.attr.Sample_stack_user >= 1<<16-1):
		return unix.EINVAL
	case !e.has(unix.PerfBitExcludeKernel) && k.Paranoid > 1, e.pid == -1 && k.Paranoid > 0:
		return unix.EACCES
	case e.has(unix.PerfBitFreq) && e.attr.Sample > maxSampleRate, e.attr.Sample >= 1<<63:
		return unix.EINVAL
	}
	if err := k.findPMU(e); err != nil {
		return err
	}
	if l := e.leader; l != e && (l.leader != l || l.cpu != e.cpu || l.pid != e.pid || l.attr.Clockid != e.attr.Clockid ||
		l.has(unix.PerfBitInherit) != e.has(unix.PerfBitInherit) || l.core != nil && e.core != nil && l.core != e.core) {
		return unix.EINVAL
	}
	return nil
}

// findPMU follows perf_init_event.
func (k *Kernel) findPMU(e *perfEvent) error {
	kind := e.attr.Type
	switch {
	case kind == unix.PERF_TYPE_SOFTWARE && e.wants(unix.PERF_SAMPLE_BRANCH_STACK):
		return unix.EOPNOTSUPP
	case kind == unix.PERF_TYPE_SOFTWARE:
		return nil
	case k.CPU.IBS && (kind == fakemachine.TypeIBSOp || kind == fakemachine.TypeIBSFetch):
		return k.acceptIBS(e)
	case kind == unix.PERF_TYPE_HARDWARE || kind == unix.PERF_TYPE_HW_CACHE:
		if kind = uint32(e.attr.Config >> 32); kind == 0 {
			kind = unix.PERF_TYPE_RAW
		}
	}
	for _, core := range k.CPU.Cores {
		if core.Type == kind && (core.CPUs == nil || e.cpu == -1 || slices.Contains(core.CPUs, e.cpu)) {
			return k.acceptCore(e, core)
		}
	}
	return unix.ENOENT
}

// acceptCore follows x86_pmu_hw_config, intel_pmu_hw_config and amd_pmu_hw_config.
func (k *Kernel) acceptCore(e *perfEvent, core *PMU) error {
	raw, fixedPeriod := e.attr.Type == core.Type, e.attr.Sample != 0 && !e.has(unix.PerfBitFreq)
	if e.precise() > 0 && k.CPU.IBS {
		return k.forwardToIBS(e, raw)
	}
	switch {
	case e.precise() > core.MaxPrecise:
		return unix.EOPNOTSUPP
	case e.precise() > 0 && e.attr.Sample == 0,
		fixedPeriod && e.attr.Sample < core.leastPeriod,
		fixedPeriod && e.precise() == 3 && e.attr.Sample < core.leastPeriodP3,
		raw && e.attr.Config == core.latency && e.attr.Ext1 > 0xffff:
		return unix.EINVAL
	case core.needsAux && raw && e.attr.Config == core.latency && e.wants(unix.PERF_SAMPLE_DATA_SRC) &&
		!slices.ContainsFunc(k.events, func(other *perfEvent) bool { return other.leader == e.leader && other.attr.Config == configMemLoadsAux }):
		return unix.ENODATA
	}
	e.core = core
	return nil
}

// forwardToIBS follows forward_event_to_ibs.
func (k *Kernel) forwardToIBS(e *perfEvent, raw bool) error {
	switch {
	case e.precise() > 2:
		return unix.EOPNOTSUPP
	case raw && e.attr.Config == 0xc1:
		e.attr.Config = ibsCountsOps
	case raw && e.attr.Config == 0x76, e.attr.Type == unix.PERF_TYPE_HARDWARE && e.attr.Config == unix.PERF_COUNT_HW_CPU_CYCLES:
		e.attr.Config = 0
	default:
		return unix.ENOENT
	}
	e.attr.Type = fakemachine.TypeIBSOp
	return k.acceptIBS(e)
}

// acceptIBS follows perf_ibs_init, and perf_try_init_event for a PMU that cannot exclude.
func (k *Kernel) acceptIBS(e *perfEvent) error {
	allowed := uint64(ibsCountsOps | 1<<16)
	if e.attr.Type == fakemachine.TypeIBSFetch {
		allowed = 1<<57 | 1<<59
	}
	filters := k.CPU.SoftwareFilter && e.attr.Ext2&1 != 0
	switch {
	case e.attr.Config&^allowed != 0:
		return unix.EINVAL
	case e.wants(unix.PERF_SAMPLE_BRANCH_STACK):
		return unix.EOPNOTSUPP
	case e.leader != e && e.leader.attr.Type == e.attr.Type, e.attr.Sample == 0,
		e.has(excludeOthers), e.has(excludeLevels) && !filters:
		return unix.EINVAL
	}
	e.ibs, e.period = true, max(e.period&^15, 16)
	return nil
}
