package fakekernel

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/record"
)

// pid is beyond the kernel's limit, so that no real process is mistaken for the program.
const pid = 1<<22 + 1

// A Program is what the scripted process does.
type Program struct {
	Name     string
	Mappings []record.Mmap // their process and time are filled in
	Steps    []Step
}

// A Level is where a load is served.
type Level int

// The levels, from the nearest.
const (
	L1 Level = iota + 1
	L2
	L3
	Modified // the line is in another core's cache, which has written to it
	DRAM
)

// A Step is one instruction, a single op, run many times. It takes 1 + Latency
// cycles of one nanosecond.
type Step struct {
	Times uint64
	CPU   int
	IP    uint64
	// Skid is where the program has got to when an interrupt stops it.
	Skid uint64
	// Untraced says that PEBS cannot find its way back from Skid, as happens before Haswell.
	Untraced bool
	Callers  []uint64
	Calls    []record.Branch // those in progress, newest first, as the branch record sees them
	InKernel bool

	Served        Level // set for a load
	Store         bool
	Addr, Latency uint64
	Mispredicted  bool // it is a branch, and goes wrong
	ICacheMiss    bool

	// Tallies scripts events of the core outright, by their raw config.
	Tallies map[uint64]Tally
}

// A Tally is what one event sees of a step.
type Tally struct {
	Count uint64 // in one run of the step
	Skid  uint64 // takes the place of the step's
}

func (s *Step) cycles() uint64 { return 1 + s.Latency }

func (k *Kernel) run() {
	if k.ran {
		return
	}
	k.ran = true
	k.announce(unix.PerfBitComm, &record.Comm{Time: k.tick(), PID: pid, TID: pid, Name: k.Program.Name, Exec: true})
	for _, m := range k.Program.Mappings {
		m.Time, m.PID, m.TID = k.tick(), pid, pid
		k.announce(cmp.Or(flag[uint64](m.Executable, unix.PerfBitMmap), unix.PerfBitMmapData), &m)
	}
	for turn, step := range k.Program.Steps {
		waiting := k.waiting(step.CPU, turn)
		for _, e := range k.events {
			if e.follows() {
				k.observe(e, step, slices.Contains(waiting, e))
			}
		}
	}
	k.announce(unix.PerfBitTask, &record.Exit{Time: k.tick(), PID: pid, TID: pid})
}

// waiting returns the events that find no counter on a CPU. The list rotates with every step.
func (k *Kernel) waiting(cpu, turn int) []*perfEvent {
	var rivals []*perfEvent
	for _, e := range k.events {
		if e.core != nil && e.core.Counters > 0 && e.follows() && (e.cpu == cpu || e.cpu == -1) {
			rivals = append(rivals, e)
		}
	}
	if len(rivals) == 0 || len(rivals) <= rivals[0].core.Counters {
		return nil
	}
	first := turn % len(rivals)
	return slices.Concat(rivals[first:], rivals[:first])[rivals[0].core.Counters:]
}

func (k *Kernel) tick() uint64 {
	k.now++
	return k.now
}

// follows reports whether an event is on, and watches the program.
func (e *perfEvent) follows() bool {
	return !e.closed && e.enabled && e.leader.enabled && (e.pid == -1 || e.has(unix.PerfBitInherit))
}

func (k *Kernel) announce(bit uint64, r record.Record) {
	for _, e := range k.events {
		if e.follows() && e.has(bit) && e.cpu <= 0 {
			e.write(r)
		}
	}
}

// observe counts a step on one event, and writes the samples that fall in it.
func (k *Kernel) observe(e *perfEvent, s Step, waits bool) {
	e.enabledFor += s.Times * s.cycles()
	if waits || e.cpu != -1 && e.cpu != s.CPU || e.core != nil && (e.core.Taken || e.core.CPUs != nil && !slices.Contains(e.core.CPUs, s.CPU)) {
		return
	}
	e.ranFor += s.Times * s.cycles()
	excluded := s.InKernel && e.has(unix.PerfBitExcludeKernel) || !s.InKernel && e.has(unix.PerfBitExcludeUser)
	if excluded && !e.ibs { // IBS counts everywhere, and its filter only drops samples
		return
	}
	tally, scripted := s.Tallies[e.attr.Config]
	if !scripted || e.core == nil {
		tally = Tally{e.occurrences(&s), s.Skid}
	}
	before := e.count
	e.count, s.Skid = before+s.Times*tally.Count, tally.Skid
	if e.period == 0 || excluded {
		return
	}
	for range e.count/e.period - before/e.period {
		e.write(e.sample(&s, k.tick()))
	}
}

// occurrences is how far one run of a step advances an event.
func (e *perfEvent) occurrences(s *Step) uint64 {
	const l1DataReadMiss = unix.PERF_COUNT_HW_CACHE_RESULT_MISS << 16
	kind, config := e.attr.Type, e.attr.Config
	var counts filter
	switch {
	case kind == unix.PERF_TYPE_SOFTWARE && config <= unix.PERF_COUNT_SW_TASK_CLOCK,
		kind == unix.PERF_TYPE_HARDWARE && uint32(config) == unix.PERF_COUNT_HW_CPU_CYCLES,
		kind == fakemachine.TypeIBSOp && config&ibsCountsOps == 0,
		e.core != nil && kind == e.core.Type && (config == 0x3c || config == 0x76):
		return s.cycles()
	case e.ibs, kind == unix.PERF_TYPE_HARDWARE && uint32(config) == unix.PERF_COUNT_HW_INSTRUCTIONS:
		counts = anyOp
	case kind == unix.PERF_TYPE_HW_CACHE && uint32(config) == l1DataReadMiss:
		counts = servedBy(L2, DRAM)
	case e.isLoadLatency(): // it counts nothing without PEBS
		return flag[uint64](e.precise() > 0 && isLoad(s) && s.Latency > e.attr.Ext1, 1)
	case e.core != nil && kind == e.core.Type:
		counts = e.core.events[config]
	}
	return flag[uint64](counts != nil && counts(s), 1)
}

func (e *perfEvent) isLoadLatency() bool {
	return e.core != nil && e.core.latency != 0 && e.attr.Type == e.core.Type && e.attr.Config == e.core.latency
}

func (e *perfEvent) sample(s *Step, time uint64) *record.Sample {
	sample := &record.Sample{Time: time, PID: pid, TID: pid, CPU: int32(s.CPU), Mode: record.ModeUser, IP: s.Skid, Period: e.period, DataSource: noDataSource}
	// The call chain is the interrupt's, even where the address is exact.
	sample.Callchain = append([]uint64{record.ContextUser, s.Skid}, s.Callers...)
	if s.InKernel {
		sample.Mode, sample.Callchain = record.ModeKernel, append([]uint64{record.ContextUser}, s.Callers...)
		if !e.has(unix.PerfBitExcludeCallchainKernel) {
			sample.Callchain = append([]uint64{record.ContextKernel, s.Skid}, sample.Callchain...)
		}
	}
	if e.attr.Branch_sample_type&unix.PERF_SAMPLE_BRANCH_CALL_STACK != 0 {
		const entries = 16 // Haswell's
		sample.Branches = s.Calls[:min(len(s.Calls), entries)]
	}
	if e.ibs || e.precise() >= 2 && !s.Untraced {
		sample.IP, sample.Exact = s.IP, true
	}
	switch {
	case e.ibs && e.attr.Type == fakemachine.TypeIBSFetch:
		sample.Raw = s.IBSFetchRegisters()
	case e.ibs:
		sample.Raw, sample.Addr, sample.DataSource = s.IBSOpRegisters(), s.Addr, s.DataSource()
		sample.Latency = flag(s.Served > L1, s.Latency)
	case e.isLoadLatency():
		sample.Addr, sample.Latency, sample.DataSource = s.Addr, s.Latency, s.DataSource()
	case e.precise() > 0 && isLoad(s): // precise_datala_hsw gives an address, but no source
		sample.Addr, sample.DataSource = s.Addr, noDataSource&^unix.PERF_MEM_OP_NA|unix.PERF_MEM_OP_LOAD
	}
	return sample
}
