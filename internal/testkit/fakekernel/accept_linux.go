package fakekernel

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

const (
	ibsCountsOps  = 1 << 19
	maxSampleRate = 100_000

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
		e.wants(unix.PERF_SAMPLE_REGS_USER) && !k.hasRegisters(e.attr.Sample_regs_user),
		e.wants(unix.PERF_SAMPLE_REGS_INTR) && !k.hasRegisters(e.attr.Sample_regs_intr),
		e.has(unix.PerfBitInherit) && e.wants(unix.PERF_SAMPLE_READ) && !e.wants(unix.PERF_SAMPLE_TID), // perf_event_alloc
		e.wants(unix.PERF_SAMPLE_STACK_USER) && (e.attr.Sample_stack_user%8 != 0 || e.attr.Sample_stack_user >= 1<<16-1):
		return unix.EINVAL
	case !e.has(unix.PerfBitExcludeKernel) && !k.allows(1), e.pid == -1 && !k.allows(0):
		return unix.EACCES
	case e.has(unix.PerfBitFreq) && e.attr.Sample > maxSampleRate, e.attr.Sample >= 1<<63:
		return unix.EINVAL
	}
	if err := k.findPMU(e); err != nil {
		return err
	}
	l := e.leader
	if l != e && (l.leader != l || l.cpu != e.cpu || l.pid != e.pid || l.attr.Clockid != e.attr.Clockid ||
		l.has(unix.PerfBitInherit) != e.has(unix.PerfBitInherit) || l.core != nil && e.core != nil && l.core != e.core) {
		return unix.EINVAL
	}
	return nil
}

// hasRegisters follows perf_reg_validate. x86-64 has no ds, es, fs and gs to give, and its xmm registers are not the user's.
func (k *Kernel) hasRegisters(mask uint64) bool {
	known := uint64(1<<24-1) &^ (0xf << 12)
	if k.CPU.Arm {
		known = 1<<33 - 1
	}
	return mask != 0 && mask&^known == 0
}

// allows reports whether the caller may do what needs perf_event_paranoid at a level or below.
func (k *Kernel) allows(level int) bool { return k.Root || k.Paranoid <= level }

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
	case k.CPU.SPE && e.isSPE():
		return k.acceptSPE(e)
	case e.isGeneric():
		kind = uint32(e.attr.Config >> 32)
		if kind == 0 && !k.CPU.Arm {
			kind = unix.PERF_TYPE_RAW
		}
	}
	for _, core := range k.CPU.Cores {
		// Each of Arm's PMUs is offered a generic event, and takes it for its own CPUs: armpmu_event_init.
		isFor := core.Type == kind || k.CPU.Arm && kind == 0
		if isFor && (e.cpu == -1 || core.covers(e.cpu)) {
			return k.acceptCore(e, core)
		}
	}
	return unix.ENOENT
}

func (e *perfEvent) isGeneric() bool {
	return e.attr.Type == unix.PERF_TYPE_HARDWARE || e.attr.Type == unix.PERF_TYPE_HW_CACHE
}

// acceptCore follows x86_pmu_event_init and armpmu_event_init.
func (k *Kernel) acceptCore(e *perfEvent, core *PMU) error {
	if e.precise() > 0 && k.CPU.IBS {
		return k.forwardToIBS(e, !e.isGeneric())
	}
	e.core = core
	checks := []func(*perfEvent) error{checkSampling, mapEvent, checkExtraRegister, checkBranchStack, checkSlotMetric, k.checkLoadLatency, k.checkAnyThread}
	if k.CPU.Arm {
		checks = []func(*perfEvent) error{checkBranchStack, mapEvent, checkEventFilter}
	}
	for _, check := range checks {
		if err := check(e); err != nil {
			return err
		}
	}
	// validate_event and validate_group: the group must fit on the counters when they are all free.
	if !core.fits(append(k.group(e.leader), e)) {
		return unix.EINVAL
	}
	return nil
}

// checkSampling follows x86_pmu_hw_config.
func checkSampling(e *perfEvent) error {
	fixedPeriod := e.attr.Sample != 0 && !e.has(unix.PerfBitFreq)
	switch {
	case e.precise() > e.core.MaxPrecise:
		return unix.EOPNOTSUPP
	case e.precise() > 0 && e.attr.Sample == 0,
		fixedPeriod && e.attr.Sample < e.core.leastPeriod,
		fixedPeriod && e.precise() == 3 && e.attr.Sample < e.core.leastPeriodP3:
		return unix.EINVAL
	}
	return nil
}

// mapEvent finds the counter's code, as x86_setup_perfctr, set_ext_hw_attr and armpmu_map_event do.
func mapEvent(e *perfEvent) error {
	if !e.isGeneric() {
		e.code = e.attr.Config
		return nil
	}
	e.code = e.core.generics[generic{e.attr.Type, uint32(e.attr.Config)}]
	if e.code == 0 {
		return unix.ENOENT
	}
	return nil
}

// checkExtraRegister follows x86_pmu_extra_regs. For any other event, config1 is ignored.
func checkExtraRegister(e *perfEvent) error {
	valid, has := e.core.extraRegisters[e.code&eventAndUnitMask]
	switch {
	case has && e.attr.Ext1&^valid != 0:
		return unix.EINVAL
	case has && e.core.hidesRegisters: // check_msr could not write to it
		return unix.ENXIO
	}
	return nil
}

// checkBranchStack follows intel_pmu_setup_lbr_filter, amd_pmu_lbr_setup_filter and armpmu_event_init.
// AMD's records cannot keep a call stack, which is the only kind that is scripted.
func checkBranchStack(e *perfEvent) error {
	if e.wants(unix.PERF_SAMPLE_BRANCH_STACK) && !e.core.callStacks {
		return unix.EOPNOTSUPP
	}
	return nil
}

// checkSlotMetric follows intel_pmu_hw_config: a topdown-* event counts behind slots, and neither samples.
func checkSlotMetric(e *perfEvent) error {
	if e.isSlotMetric() && (e.attr.Sample != 0 || e.leader.code != slotsCode || e.leader.attr.Sample != 0) {
		return unix.EINVAL
	}
	return nil
}

// checkLoadLatency follows require_mem_loads_aux_event in intel_pmu_hw_config.
func (k *Kernel) checkLoadLatency(e *perfEvent) error {
	const memLoadsAux = 0x8203
	isAux := func(other *perfEvent) bool { return other.code == memLoadsAux }
	if e.core.needsAux && e.isLoadLatency() && e.wants(unix.PERF_SAMPLE_DATA_SRC) && !slices.ContainsFunc(k.group(e.leader), isAux) {
		return unix.ENODATA
	}
	return nil
}

// checkAnyThread follows the end of intel_pmu_hw_config: to count the core's other thread takes perf_allow_cpu.
func (k *Kernel) checkAnyThread(e *perfEvent) error {
	const anyThread = 1 << 21
	if e.code&anyThread != 0 && !k.allows(0) {
		return unix.EACCES
	}
	return nil
}

// checkEventFilter follows m1_pmu_set_event_filter and armv8pmu_set_event_filter.
func checkEventFilter(e *perfEvent) error {
	isApple := e.core.needsExcludeGuest
	if isApple && !e.has(unix.PerfBitExcludeGuest) || !isApple && e.has(unix.PerfBitExcludeIdle) {
		return unix.EOPNOTSUPP
	}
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
		!e.has(unix.PerfBitFreq) && e.attr.Sample%16 != 0,
		e.has(excludeOthers), e.has(excludeLevels) && !filters:
		return unix.EINVAL
	}
	e.ibs, e.period = true, max(e.period&^15, 16)
	return nil
}
