package fakekernel

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/record"
)

func (e *perfEvent) excludes(s *Step) bool {
	if s.InKernel {
		return e.has(unix.PerfBitExcludeKernel)
	}
	return e.has(unix.PerfBitExcludeUser)
}

// tally is what an event sees of one run of a step.
func (e *perfEvent) tally(s *Step) Tally {
	if e.excludes(s) && !e.ibs { // IBS counts everywhere, and its filter only drops samples
		return Tally{}
	}
	if tally, scripted := s.Tallies[e.attr.Config]; scripted && e.core != nil {
		return tally
	}
	return Tally{e.occurrences(s), s.Skid}
}

// occurrences is how far one run of a step advances an event.
func (e *perfEvent) occurrences(s *Step) uint64 {
	kind, config := e.attr.Type, e.attr.Config
	switch {
	case kind == unix.PERF_TYPE_SOFTWARE && config <= unix.PERF_COUNT_SW_TASK_CLOCK,
		kind == fakemachine.TypeIBSOp && config&ibsCountsOps == 0:
		return s.cycles()
	case e.ibs, e.isSPE():
		return 1
	case e.isLoadLatency():
		return flag[uint64](e.overThreshold(s), 1)
	case e.core != nil && e.core.events[e.code] != nil:
		return e.core.events[e.code](s)
	}
	return 0
}

func (e *perfEvent) isLoadLatency() bool {
	return e.core != nil && e.core.latency != 0 && e.code == e.core.latency
}

// overThreshold reports whether the load latency event counts a step. It counts nothing without PEBS.
func (e *perfEvent) overThreshold(s *Step) bool {
	latency := s.Latency
	if e.core.twoLatencies {
		latency = s.instructionLatency()
	}
	return e.precise() > 0 && isLoad(s) && latency > e.attr.Ext1
}

// A pebsSample has the second latency, which only PERF_SAMPLE_WEIGHT_STRUCT brings; 0 where the core has one.
type pebsSample struct {
	*record.Sample
	instructionLatency uint64
}

// sample is the record of an overflow in a step, whose interrupt came at the address skid.
func (k *Kernel) sample(e *perfEvent, s *Step, skid uint64) record.Record {
	sample := &record.Sample{
		Time: k.now, PID: pid, TID: pid + s.Thread, CPU: int32(s.CPU), Mode: record.ModeUser,
		IP: skid, Period: e.period, DataSource: noDataSource, Callchain: e.callchain(s, skid), Stack: s.Stack,
	}
	if s.InKernel {
		sample.Mode = record.ModeKernel
	}
	if e.attr.Branch_sample_type&unix.PERF_SAMPLE_BRANCH_CALL_STACK != 0 {
		const entries = 16 // Haswell's
		sample.Branches = s.Calls[:min(len(s.Calls), entries)]
	}
	if e.ibs || e.precise() >= 2 && !k.CPU.Arm && !s.Untraced {
		sample.IP, sample.Exact = s.IP, true
	}
	// As on older kernels, PEBS's registers replace the interrupt's only on request.
	isLate := sample.Exact && (e.ibs || !e.wants(unix.PERF_SAMPLE_REGS_INTR))
	sample.Regs = k.userRegisters(e.attr.Sample_regs_user, s, sample.IP, flag(!isLate, s.Pointer))
	var instructionLatency uint64
	switch {
	case e.ibs && e.attr.Type == fakemachine.TypeIBSFetch:
		sample.Raw = s.IBSFetchRegisters()
	case e.ibs:
		sample.Raw, sample.Addr, sample.DataSource = s.IBSOpRegisters(), s.Addr, s.DataSource()
		sample.Latency = flag(s.Served > L1, s.Latency)
	case e.isLoadLatency(): // setup_pebs_adaptive_sample_data in arch/x86/events/intel/ds.c
		sample.Addr, sample.Latency, sample.DataSource = s.Addr, s.Latency, s.DataSource()
		instructionLatency = flag(e.core.twoLatencies, s.instructionLatency())
	case e.precise() > 0 && !k.CPU.Arm && isLoad(s): // precise_datala_hsw gives an address, but no source
		sample.Addr, sample.DataSource = s.Addr, noDataSource&^unix.PERF_MEM_OP_NA|unix.PERF_MEM_OP_LOAD
	}
	return &pebsSample{sample, instructionLatency}
}

// callchain is the interrupt's, even where the sample's address is exact.
func (e *perfEvent) callchain(s *Step, skid uint64) []uint64 {
	chain := []uint64{record.ContextUser, skid}
	switch {
	case s.InKernel && e.has(unix.PerfBitExcludeCallchainKernel):
		chain = []uint64{record.ContextUser}
	case s.InKernel:
		chain = []uint64{record.ContextKernel, skid, record.ContextUser}
	}
	return append(chain, s.Callers...)
}

// userRegisters follows perf_sample_regs_user: in user mode they are the sample's own, with its exact address,
// and otherwise those with which the thread entered the kernel. The numbers are those of asm/perf_regs.h.
func (k *Kernel) userRegisters(mask uint64, s *Step, ip, others uint64) []uint64 {
	if s.InKernel {
		if len(s.Callers) == 0 {
			return nil
		}
		ip = s.Callers[0]
	}
	values := map[int]uint64{6: s.FP, 7: s.SP, 8: ip}
	if k.CPU.Arm {
		values = map[int]uint64{29: s.FP, 31: s.SP, 32: ip}
	}
	var registers []uint64
	for ; mask != 0; mask &= mask - 1 {
		value, isOwn := values[bits.TrailingZeros64(mask)]
		if !isOwn {
			value = others
		}
		registers = append(registers, value)
	}
	return registers
}
