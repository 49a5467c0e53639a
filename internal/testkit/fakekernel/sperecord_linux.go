package fakekernel

import (
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/record"
)

// An SPEKind is the two bytes of an operation type packet.
type SPEKind uint16

// The kinds of operation.
const (
	SPEOther  SPEKind = 0x0048
	SPELoad   SPEKind = 0x0049
	SPEStore  SPEKind = 0x0149
	SPEBranch SPEKind = 0x014a
)

// Bits of SPE's events packet.
const (
	SPERetired = 1 << (iota + 1)
	SPEL1Access
	SPEL1Refill
	SPETLBAccess
	SPETLBWalk
	_
	SPEMispredicted
	SPELLCAccess
	SPELLCMiss
	SPERemote
)

// An SPERecord is what Arm's SPE tells of one operation.
type SPERecord struct {
	Kind      SPEKind
	PC, Addr  uint64 // a PC in the upper half is the kernel's
	Events    uint16
	Latency   uint16
	Source    uint8  // of a load, in the codes of a Neoverse
	Context   int32  // 0 for no packet
	Timestamp uint64 // 0 for an end packet
}

// AppendTo writes the record's packets in the order of a Neoverse N1, padded to 64 bytes.
func (r *SPERecord) AppendTo(b Buffer) Buffer {
	const nonSecure, el2, recordSize = 1 << 63, 2 << 61, 64
	start := len(b)
	u16 := func(header byte, value uint16) { b = append(b, header, byte(value), byte(value>>8)) }
	b = append(b, 0xb0).U64(r.PC&(1<<56-1) | nonSecure | flag[uint64](r.PC >= 1<<63, el2))
	if r.Context != 0 {
		b = append(b, 0x65).U32(uint32(r.Context))
	}
	b = append(b, byte(r.Kind), byte(r.Kind>>8))
	u16(0x52, r.Events)
	u16(0x99, r.Latency/2) // until it was issued
	u16(0x98, r.Latency)
	switch r.Kind {
	case SPEBranch:
		b = append(b, 0xb1).U64(r.PC&(1<<56-1) + 4 | nonSecure)
	case SPELoad, SPEStore:
		b = append(b, 0xb2).U64(r.Addr)
		u16(0x9a, 1) // for translation
	}
	if r.Kind == SPELoad {
		b = append(b, 0x43, r.Source)
	}
	end := Buffer{0x01}
	if r.Timestamp != 0 {
		end = Buffer{0x71}.U64(r.Timestamp)
	}
	b = append(b, make([]byte, start+recordSize-len(end)-len(b))...)
	return append(b, end...)
}

// RandomSPERecord draws a retired operation, whose events agree with its source, among count instructions from code on.
func RandomSPERecord(random *rand.Rand, code, count, data uint64) SPERecord {
	instruction := random.Uint64N(count)
	r := SPERecord{PC: code + 4*instruction, Events: SPERetired, Latency: uint16(2 + random.UintN(12))}
	r.Kind = [...]SPEKind{SPELoad, SPEOther, SPELoad, SPEBranch, SPEOther, SPEStore, SPEOther, SPELoad}[instruction%8]
	sometimes := func(events uint16) { r.Events |= flag(random.UintN(10) == 0, events) }
	switch r.Kind {
	case SPEBranch:
		sometimes(SPEMispredicted)
	case SPELoad, SPEStore:
		r.Addr = data + 8*random.Uint64N(1<<16)
		r.Events |= SPEL1Access | SPETLBAccess
		sometimes(SPEL1Refill)
	}
	if r.Events&SPEL1Refill != 0 {
		sometimes(SPETLBWalk)
		r.Source = uint8(0x8 + random.UintN(7))
		r.Latency += 30 * uint16(r.Source-0x7)
		r.Events |= flag[uint16](r.Source >= 0xb, SPELLCAccess) | flag[uint16](r.Source >= 0xd, SPELLCMiss) | flag[uint16](r.Source == 0xd, SPERemote)
	}
	return r
}

// The scripted generic timer ticks four times in a nanosecond, and began a while before the kernel's clock.
const (
	timerShift, timerMult = 22, 1 << 20
	timerHeadStart        = 1 << 30 // nanoseconds
	timerZero             = 1<<64 - timerHeadStart
)

// TimerCount returns what the generic timer reads at a time of the kernel's records.
func TimerCount(time uint64) uint64 { return 4 * (time + timerHeadStart) }

// A TraceStart is a PERF_RECORD_ITRACE_START.
type TraceStart struct{ OnCPU }

// A SwitchIn is the PERF_RECORD_SWITCH of a thread that gets a CPU.
type SwitchIn struct{ OnCPU }

// AuxData is a PERF_RECORD_AUX.
type AuxData struct {
	OnCPU
	Offset, Size, Flags uint64
}

// OnCPU is the sample_id of a record for which the CPU matters.
type OnCPU struct {
	record.Record // makes it one; always nil
	Time          uint64
	PID, TID, CPU int32
}

func (o OnCPU) encode(attr *unix.PerfEventAttr, id uint64, body Buffer, kind uint32) []byte {
	t := attr.Sample_type
	return body.when(t, unix.PERF_SAMPLE_TID, pair(o.PID, o.TID)).when(t, unix.PERF_SAMPLE_TIME, o.Time).
		when(t, unix.PERF_SAMPLE_CPU, pair(o.CPU, 0)).when(t, unix.PERF_SAMPLE_IDENTIFIER, id).Record(kind, 0)
}

// NewSPEData starts a recording as perf record -e arm_spe// -c PERIOD does on a Neoverse N1. Attr 1 tracks the processes.
func NewSPEData(period uint64) *PerfData {
	const timestamps, typeInfo, typeTimeConv, armSPE = 1, 70, 79, 4
	attr := unix.PerfEventAttr{
		Type: fakemachine.TypeSPE, Config: timestamps, Sample: period, Bits: unix.PerfBitSampleIDAll,
		Sample_type: unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CPU,
	}
	tracker := attr
	tracker.Type, tracker.Config, tracker.Sample = unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_DUMMY, 1
	tracker.Bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitContextSwitch
	attr.Sample_type |= unix.PERF_SAMPLE_DATA_SRC
	p := &PerfData{
		Attrs: []unix.PerfEventAttr{attr, tracker}, Names: []string{"arm_spe_0//", "dummy:u"},
		Arch: "aarch64", CPU: "0x00000000410fd0c0", PMUs: map[uint32]string{fakemachine.TypeSPE: "arm_spe_0"},
	}
	const capabilities = 0x0101 // cap_user_time_zero and cap_user_time_short
	p.Records = Buffer{}.U64(timerShift, timerMult, timerZero, TimerCount(0), 1<<56-1, capabilities).Record(typeTimeConv, 0)
	p.Records = append(p.Records, Buffer{}.U32(armSPE, 0).U64(fakemachine.TypeSPE, 1).Record(typeInfo, 0)...)
	return p
}

// AddTrace appends what perf found in the AUX buffer of a CPU, or with the CPU -1, of a thread.
func (p *PerfData) AddTrace(cpu, tid int32, data []byte) {
	const typeAuxTrace = 71
	padding := -len(data) & 7
	header := Buffer{}.U64(uint64(len(data)+padding), uint64(len(p.Records)), 0).U32(uint32(max(cpu, 0)), uint32(tid), uint32(cpu), 0)
	p.Records = append(append(append(p.Records, header.Record(typeAuxTrace, 0)...), data...), make([]byte, padding)...)
}
