package sampler

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	bitBuildID      = 1 << 34 // perf_event_attr.build_id
	bitRemoveOnExec = 1 << 36 // perf_event_attr.remove_on_exec, of Linux 5.13
	// sampleID is the struct sample_id that every record carries.
	sampleID = unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME
)

// features are the parts of perf_event that older kernels lack.
type features struct {
	buildID    bool // Linux 5.12, which also brought PERF_SAMPLE_WEIGHT_STRUCT
	lostCount  bool // Linux 6.0
	ownPeriods bool // Linux 6.12 allows inherit with PERF_SAMPLE_READ: see referenceAttr

	perfClock   bool // records have the kernel's default clock: see clock
	twoContexts bool // before Linux 6.2: see isContextSkew
}

// dummyAttr describes a PERF_COUNT_SW_DUMMY, which counts nothing and needs no privilege.
// All attrs start from it, because PERF_EVENT_IOC_SET_OUTPUT wants events in one ring to have one clockid.
func (f features) dummyAttr() unix.PerfEventAttr {
	attr := unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_SOFTWARE,
		Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Config:      unix.PERF_COUNT_SW_DUMMY,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
		Bits:        unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitUseClockID,
		Clockid:     unix.CLOCK_MONOTONIC,
	}
	if f.perfClock {
		attr.Bits, attr.Clockid = attr.Bits&^unix.PerfBitUseClockID, 0
	}
	if f.lostCount {
		attr.Read_format |= unix.PERF_FORMAT_LOST
	}
	return attr
}

// referenceAttr describes the dummy event whose time_running is the target's CPU time.
//
// On a switch between threads of one process, the kernel saves work by swapping
// their event contexts, so one thread's progress towards its next sample goes to
// the other. An inherited event with PERF_SAMPLE_READ turns that off. The slower
// switch is worth it only for software events, whose samples are otherwise exact.
func (f features) referenceAttr(cfg *Config) unix.PerfEventAttr {
	attr := f.dummyAttr()
	exact := func(a event.Attr) bool { return a.Period > 1 && !a.Hardware && !a.Clock && a.Ops == record.OpNone }
	if f.ownPeriods && slices.ContainsFunc(cfg.Plan.Attrs, exact) {
		attr.Sample_type = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_READ
	}
	return attr
}

// trackerAttr describes the event that reports mappings, names, forks and exits.
func (f features) trackerAttr(cfg *Config) unix.PerfEventAttr {
	attr := f.dummyAttr()
	attr.Sample_type = sampleID
	attr.Bits |= unix.PerfBitSampleIDAll | unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask
	if f.buildID {
		attr.Bits |= bitBuildID
	}
	if cfg.wantsData() || cfg.watchesAddress() {
		attr.Bits |= unix.PerfBitMmapData
	}
	return attr
}

// eventAttr translates one attr of the plan.
func (f features) eventAttr(cfg *Config, a *event.Attr) unix.PerfEventAttr {
	attr := f.dummyAttr()
	attr.Type, attr.Config, attr.Ext1, attr.Ext2, attr.Bp_type = a.Type, a.Config, a.Config1, a.Config2, a.BreakpointType
	attr.Bits &^= unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	if a.KernelToCaller {
		attr.Bits |= unix.PerfBitExcludeHv
	} else if !a.FilterLater && !a.Kernel {
		attr.Bits |= unix.PerfBitExcludeKernel
		if a.Ops != record.OpIBS && a.Ops != record.OpIBSFetch { // IBS refuses exclude_hv even where it takes exclude_kernel
			attr.Bits |= unix.PerfBitExcludeHv
		}
	}
	if !a.FilterLater && !a.User {
		attr.Bits |= unix.PerfBitExcludeUser
	}
	if a.ExcludeGuest {
		attr.Bits |= unix.PerfBitExcludeGuest
	}
	if a.ExcludeHost {
		attr.Bits |= unix.PerfBitExcludeHost
	}
	if a.ExcludeIdle {
		attr.Bits |= unix.PerfBitExcludeIdle
	}
	if a.Variable != "" && f.lostCount { // after an exec, something else lies at the variable's address
		attr.Bits |= bitRemoveOnExec
	}
	attr.Bits |= uint64(a.Precise) * unix.PerfBitPreciseIPBit1
	if a.Auxiliary && cfg.sampling() {
		attr.Bits |= unix.PerfBitSampleIDAll // for its group's PERF_RECORD_THROTTLE
		attr.Sample_type = sampleID
	}
	if a.Period == 0 && a.Freq == 0 || a.Auxiliary {
		return attr
	}

	attr.Bits |= unix.PerfBitSampleIDAll
	attr.Sample_type = sampleID | unix.PERF_SAMPLE_IP
	attr.Sample = a.Period
	if a.Freq != 0 {
		attr.Sample = a.Freq
		attr.Bits |= unix.PerfBitFreq
		// With a fixed period, PERF_SAMPLE_PERIOD would make a software event sample every occurrence.
		attr.Sample_type |= unix.PERF_SAMPLE_PERIOD
	}
	switch a.Ops {
	case record.OpSPE: // it writes to the AUX area and makes no PERF_RECORD_SAMPLE, so it has no stacks
		attr.Sample_type |= unix.PERF_SAMPLE_CPU
		attr.Bits |= unix.PerfBitContextSwitch
		return attr
	case record.OpMemory:
		attr.Sample_type |= unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_DATA_SRC | f.weight()
	case record.OpIBS, record.OpIBSFetch:
		attr.Sample_type |= unix.PERF_SAMPLE_RAW | unix.PERF_SAMPLE_DATA_SRC
	}
	if a.CountsFaults() {
		attr.Sample_type |= unix.PERF_SAMPLE_ADDR // tells a fault on the code from one on its data
	}
	if a.Wait {
		askForWaits(&attr, cfg, a)
	} else {
		askForStacks(&attr, cfg, a)
	}
	if a.KernelToCaller {
		askForKernelCallers(&attr, cfg, a)
	}
	return attr
}

// weight returns the sample_type bit for a load's latency. Only WEIGHT_STRUCT brings both of Intel's latencies.
func (f features) weight() uint64 {
	if f.buildID {
		return unix.PERF_SAMPLE_WEIGHT_STRUCT
	}
	return unix.PERF_SAMPLE_WEIGHT
}

func layoutOf(attr *unix.PerfEventAttr) record.Layout {
	return record.Layout{
		SampleType:       attr.Sample_type,
		ReadFormat:       attr.Read_format,
		BranchSampleType: attr.Branch_sample_type,
		RegsUser:         attr.Sample_regs_user,
		RegsIntr:         attr.Sample_regs_intr,
		Period:           attr.Sample,
		SampleIDAll:      true,
	}
}
