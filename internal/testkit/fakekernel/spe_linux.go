package fakekernel

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

// NeoverseWithSPE has the first version of SPE, with all its filters, under a kernel without CONFIG_PID_IN_CONTEXTIDR.
func NeoverseWithSPE() CPU {
	cpu := Neoverse(8)
	cpu.SPE = true
	return cpu
}

// The config of an SPE attr, from drivers/perf/arm_spe_pmu.c.
const (
	speTimestamps = 1 << 0
	spePhysical   = 3 << 1 // pa_enable and pct_enable
	speBranches   = 1 << 32
	speLoads      = 1 << 33
	speStores     = 1 << 34

	speMinInterval = 1024
)

func (e *perfEvent) isSPE() bool { return e.attr.Type == fakemachine.TypeSPE }

// acceptSPE follows arm_spe_pmu_event_init, and the rules for PERF_PMU_CAP_EXCLUSIVE in kernel/events/core.c.
func (k *Kernel) acceptSPE(e *perfEvent) error {
	const filterable = 0xffff_0000_ff00_f0aa // ~PMSEVFR_EL1_RES0_IMP
	switch {
	case e.attr.Ext1&^filterable != 0, e.has(unix.PerfBitExcludeIdle), e.wants(unix.PERF_SAMPLE_BRANCH_STACK):
		return unix.EOPNOTSUPP
	case e.has(unix.PerfBitFreq):
		return unix.EINVAL
	case e.attr.Config&spePhysical != 0 && !k.allows(1):
		return unix.EACCES
	}
	for _, other := range k.events {
		mixesTasksAndCPUs := (other.pid == -1) != (e.pid == -1)                                 // exclusive_event_init
		clashes := other.pid == e.pid && (other.cpu == e.cpu || other.cpu == -1 || e.cpu == -1) // exclusive_event_installable
		if other.isSPE() && !other.closed && (mixesTasksAndCPUs || clashes) {
			return unix.EBUSY
		}
	}
	e.period = min(max(e.period&^0xff, speMinInterval), 1<<32-256) // arm_spe_event_sanitise_period
	return nil
}

func controlPage(ring []byte) *unix.PerfEventMmapPage {
	return (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0]))
}

// publishClock follows arch_perf_update_userpage in drivers/perf/arm_pmuv3.c.
func (k *Kernel) publishClock(page *unix.PerfEventMmapPage) {
	const capabilities = 1<<3 | 1<<4 | 1<<5 // cap_user_time, cap_user_time_zero, cap_user_time_short
	page.Capabilities |= capabilities
	page.Time_shift, page.Time_mult, page.Time_zero = timerShift, timerMult, timerZero
	page.Time_cycles, page.Time_mask, page.Time_offset = TimerCount(k.now), 1<<56-1, timerZero-k.now
}

// An auxArea is the second buffer of a ring.
type auxArea struct {
	data    []byte
	written uint64 // by the hardware; aux_head follows at the end of each piece
	flags   uint64 // of the piece under way
}

// MapAux follows perf_mmap and arm_spe_pmu_setup_aux.
func (k *Kernel) MapAux(fd, offset, size int) (memory []byte, err error) {
	err = k.with(fd, func(e *perfEvent) error {
		if e.ring == nil {
			return unix.EINVAL
		}
		page := controlPage(e.ring)
		switch {
		case offset < len(e.ring), page.Aux_offset != uint64(offset), page.Aux_size != uint64(size), size&(size-1) != 0:
			return unix.EINVAL
		case !e.isSPE():
			return unix.EOPNOTSUPP // rb_alloc_aux
		case size < 2*os.Getpagesize():
			return unix.ENOMEM
		}
		e.aux = &auxArea{data: make([]byte, size)}
		memory = e.aux.data
		return nil
	})
	return memory, err
}

func (k *Kernel) onCPU(s *Step) OnCPU {
	return OnCPU{Time: k.now, PID: pid, TID: pid + s.Thread, CPU: int32(s.CPU)}
}

// startSPE and stopSPE frame a step, as if the program got a CPU for just that: perf_log_itrace_start and arm_spe_pmu_stop.
func (k *Kernel) startSPE(e *perfEvent, s *Step) { e.write(&TraceStart{k.onCPU(s)}) }

// stopSPE follows perf_aux_output_end, which disables an event whose buffer is full.
func (k *Kernel) stopSPE(e *perfEvent, s *Step) {
	k.now++
	if e.aux == nil {
		return
	}
	page, aux := controlPage(e.ring), e.aux
	if aux.written > page.Aux_head || aux.flags != 0 {
		e.write(&AuxData{OnCPU: k.onCPU(s), Offset: page.Aux_head, Size: aux.written - page.Aux_head, Flags: aux.flags})
	}
	atomic.StoreUint64(&page.Aux_head, aux.written)
	e.enabled = e.enabled && aux.flags&unix.PERF_AUX_FLAG_TRUNCATED == 0
	aux.flags = 0
}

// pick has SPE follow one run of a step.
func (k *Kernel) pick(e *perfEvent, s *Step) {
	r, aux := s.speRecord(), e.aux
	if e.attr.Config&speTimestamps != 0 {
		// The timer agrees with the perf clock alone.
		r.Timestamp = TimerCount(k.now + flag[uint64](e.has(unix.PerfBitUseClockID), 1<<40))
	}
	switch {
	case aux == nil || aux.flags&unix.PERF_AUX_FLAG_TRUNCATED != 0:
	case s.Collides:
		aux.flags |= unix.PERF_AUX_FLAG_COLLISION
	case e.passesFilters(&r):
		packets, size := r.AppendTo(nil), uint64(len(aux.data))
		if aux.written+uint64(len(packets))-atomic.LoadUint64(&controlPage(e.ring).Aux_tail) >= size {
			aux.flags |= unix.PERF_AUX_FLAG_TRUNCATED
			return
		}
		aux.written += uint64(copy(aux.data[aux.written%size:], packets))
	}
}

// passesFilters follows PMSFCR_EL1, as arm_spe_event_to_pmsfcr sets it.
func (e *perfEvent) passesFilters(r *SPERecord) bool {
	kinds := e.attr.Config & (speBranches | speLoads | speStores)
	kind := map[SPEKind]uint64{SPEBranch: speBranches, SPELoad: speLoads, SPEStore: speStores}[r.Kind]
	return (kinds == 0 || kinds&kind != 0) && uint64(r.Events)&e.attr.Ext1 == e.attr.Ext1 && uint64(r.Latency) >= e.attr.Ext2&0xfff
}

func (s *Step) speRecord() SPERecord {
	r := SPERecord{Kind: SPEOther, PC: s.IP, Addr: s.Addr, Events: SPERetired, Latency: uint16(min(s.Latency, 0xfff))}
	switch {
	case s.Mispredicted:
		r.Kind, r.Events = SPEBranch, r.Events|SPEMispredicted
	case s.Store:
		r.Kind, r.Events = SPEStore, r.Events|SPEL1Access
	case isLoad(s):
		r.Kind, r.Source = SPELoad, [...]uint8{L1: 0x0, L2: 0x8, L3: 0xb, Modified: 0x9, DRAM: 0xe}[s.Served]
		r.Events |= SPEL1Access | flag[uint16](s.Served > L1, SPEL1Refill) | flag[uint16](s.Served > L2, SPELLCAccess) | flag[uint16](s.Served == DRAM, SPELLCMiss)
	}
	return r
}
