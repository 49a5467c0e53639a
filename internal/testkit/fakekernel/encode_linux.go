package fakekernel

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// filler stands in the fields that hwprof does not use, so that reading one by mistake shows.
const filler = 0x5a5a_5a5a_5a5a_5a5a

// A Buffer builds little-endian structures.
type Buffer []byte

// U64 appends 64-bit words.
func (b Buffer) U64(values ...uint64) Buffer {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return b
}

// U32 appends 32-bit words.
func (b Buffer) U32(values ...uint32) Buffer {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

// Text appends a string and zeros up to a multiple of 8 bytes.
func (b Buffer) Text(s string) Buffer {
	return append(append(b, s...), make([]byte, 8-len(s)%8)...)
}

// Record puts a perf_event_header before b.
func (b Buffer) Record(kind uint32, misc uint16) []byte {
	return append(Buffer{}.U32(kind, uint32(misc)|uint32(8+len(b))<<16), b...)
}

// when appends words if any of the wanted bits is set.
func (b Buffer) when(set, wanted uint64, values ...uint64) Buffer {
	if set&wanted == 0 {
		return b
	}
	return b.U64(values...)
}

func pair(low, high int32) uint64 { return uint64(uint32(low)) | uint64(uint32(high))<<32 }

// Encode returns the bytes that the kernel writes for a record of the event with this attr and id.
func Encode(attr *unix.PerfEventAttr, id uint64, r record.Record) []byte {
	trailer := func(b Buffer, pid, tid int32, time uint64) Buffer { // __perf_event__output_id_sample
		if attr.Bits&unix.PerfBitSampleIDAll == 0 {
			return b
		}
		t := attr.Sample_type
		return b.when(t, unix.PERF_SAMPLE_TID, pair(pid, tid)).when(t, unix.PERF_SAMPLE_TIME, time).
			when(t, unix.PERF_SAMPLE_ID, id).when(t, unix.PERF_SAMPLE_STREAM_ID, filler).
			when(t, unix.PERF_SAMPLE_CPU, 0).when(t, unix.PERF_SAMPLE_IDENTIFIER, id)
	}
	var b Buffer
	switch r := r.(type) {
	case *record.Sample:
		return encodeSample(attr, id, r, filler>>48<<48|r.InstructionLatency<<32)
	case *pebsSample:
		return encodeSample(attr, id, r.Sample, r.instructionLatency<<32)
	case *record.Mmap:
		b, kind, misc := mmapBody(attr, r)
		return trailer(b, r.PID, r.TID, r.Time).Record(kind, misc)
	case *record.Comm:
		return trailer(b.U64(pair(r.PID, r.TID)).Text(r.Name), r.PID, r.TID, r.Time).
			Record(unix.PERF_RECORD_COMM, flag[uint16](r.Exec, unix.PERF_RECORD_MISC_COMM_EXEC))
	case *record.Fork:
		return trailer(b.U64(pair(r.PID, r.ParentPID), pair(r.TID, r.ParentTID), r.Time), r.PID, r.TID, r.Time).Record(unix.PERF_RECORD_FORK, 0)
	case *record.Exit:
		return trailer(b.U64(pair(r.PID, 1), pair(r.TID, 1), r.Time), r.PID, r.TID, r.Time).Record(unix.PERF_RECORD_EXIT, 0)
	case *TraceStart:
		return r.encode(attr, id, b.U64(pair(r.PID, r.TID)), unix.PERF_RECORD_ITRACE_START)
	case *SwitchIn:
		return r.encode(attr, id, b, unix.PERF_RECORD_SWITCH)
	case *AuxData:
		return r.encode(attr, id, b.U64(r.Offset, r.Size, r.Flags), unix.PERF_RECORD_AUX)
	case *record.Lost:
		if r.Samples {
			return trailer(b.U64(r.Records), 0, 0, r.Time).Record(unix.PERF_RECORD_LOST_SAMPLES, 0)
		}
		return trailer(b.U64(id, r.Records), 0, 0, r.Time).Record(unix.PERF_RECORD_LOST, 0)
	case *record.Throttle:
		return trailer(b.U64(r.Time, id, r.Stream), pid, r.TID, r.Time).Record(unix.PERF_RECORD_THROTTLE+flag[uint32](r.Resumed, 1), 0)
	}
	panic("fakekernel: the kernel has no such record")
}

func flag[T uint16 | uint32 | uint64](set bool, value T) T {
	if set {
		return value
	}
	return 0
}

func mmapBody(attr *unix.PerfEventAttr, m *record.Mmap) (b Buffer, kind uint32, misc uint16) {
	misc = unix.PERF_RECORD_MISC_USER - flag[uint16](m.Kernel, 1) | flag[uint16](!m.Executable, unix.PERF_RECORD_MISC_MMAP_DATA)
	b = b.U64(pair(m.PID, m.TID), m.Start, m.Len, m.Offset)
	if attr.Bits&unix.PerfBitMmap2 == 0 {
		return b.Text(m.Path), unix.PERF_RECORD_MMAP, misc
	}
	if id, _ := hex.DecodeString(m.BuildID); len(id) > 0 {
		misc |= unix.PERF_RECORD_MISC_MMAP_BUILD_ID
		b = append(append(b.U32(uint32(len(id))), id...), make([]byte, 20-len(id))...)
	} else {
		b = b.U64(filler, m.Inode, filler)
	}
	return b.U32(unix.PROT_READ|flag[uint32](m.Executable, unix.PROT_EXEC), unix.MAP_PRIVATE).Text(m.Path), unix.PERF_RECORD_MMAP2, misc
}

// encodeSample follows perf_output_sample. Raw must be 4 bytes short of a multiple of 8.
// upperWeights has var2_w and var3_w of union perf_sample_weight, in their places.
func encodeSample(attr *unix.PerfEventAttr, id uint64, s *record.Sample, upperWeights uint64) []byte {
	t := attr.Sample_type
	b := Buffer{}.when(t, unix.PERF_SAMPLE_IDENTIFIER, id).when(t, unix.PERF_SAMPLE_IP, s.IP).
		when(t, unix.PERF_SAMPLE_TID, pair(s.PID, s.TID)).when(t, unix.PERF_SAMPLE_TIME, s.Time).
		when(t, unix.PERF_SAMPLE_ADDR, s.Addr).when(t, unix.PERF_SAMPLE_ID, id).
		when(t, unix.PERF_SAMPLE_STREAM_ID, filler).when(t, unix.PERF_SAMPLE_CPU, pair(s.CPU, 0)).
		when(t, unix.PERF_SAMPLE_PERIOD, s.Period)
	if t&unix.PERF_SAMPLE_READ != 0 {
		b = b.readings(attr.Read_format, filler, filler, filler, s.Readings)
	}
	b = b.when(t, unix.PERF_SAMPLE_CALLCHAIN, uint64(len(s.Callchain))).when(t, unix.PERF_SAMPLE_CALLCHAIN, s.Callchain...)
	if t&unix.PERF_SAMPLE_RAW != 0 {
		raw := s.Raw
		if raw == nil {
			raw = make([]byte, 4)
		}
		b = append(b.U32(uint32(len(raw))), raw...)
	}
	if t&unix.PERF_SAMPLE_BRANCH_STACK != 0 {
		b = b.U64(uint64(len(s.Branches))).when(attr.Branch_sample_type, unix.PERF_SAMPLE_BRANCH_HW_INDEX, filler)
		for _, branch := range s.Branches {
			b = b.U64(branch.From, branch.To, filler)
		}
		for range s.Branches {
			b = b.when(attr.Branch_sample_type, unix.PERF_SAMPLE_BRANCH_COUNTERS, filler)
		}
	}
	b = b.when(t, unix.PERF_SAMPLE_REGS_USER, flag[uint64](len(s.Regs) > 0, unix.PERF_SAMPLE_REGS_ABI_64)).when(t, unix.PERF_SAMPLE_REGS_USER, s.Regs...)
	if t&unix.PERF_SAMPLE_STACK_USER != 0 {
		if len(s.Stack) == 0 && len(s.Regs) == 0 { // a kernel thread
			b = b.U64(0)
		} else {
			stack := make([]byte, attr.Sample_stack_user)
			valid := copy(stack, s.Stack)
			b = append(b.U64(uint64(len(stack))), stack...).U64(uint64(valid))
		}
	}
	b = b.when(t, unix.PERF_SAMPLE_WEIGHT, s.Latency).when(t, unix.PERF_SAMPLE_WEIGHT_STRUCT, s.Latency|upperWeights).
		when(t, unix.PERF_SAMPLE_DATA_SRC, s.DataSource).when(t, unix.PERF_SAMPLE_TRANSACTION, filler).
		when(t, unix.PERF_SAMPLE_REGS_INTR, unix.PERF_SAMPLE_REGS_ABI_64).
		when(t, unix.PERF_SAMPLE_REGS_INTR, make([]uint64, bits.OnesCount64(attr.Sample_regs_intr))...).
		when(t, unix.PERF_SAMPLE_PHYS_ADDR, filler).when(t, unix.PERF_SAMPLE_CGROUP, filler).
		when(t, unix.PERF_SAMPLE_DATA_PAGE_SIZE, filler).when(t, unix.PERF_SAMPLE_CODE_PAGE_SIZE, filler).
		when(t, unix.PERF_SAMPLE_AUX, 8, filler)
	return b.Record(unix.PERF_RECORD_SAMPLE, uint16(s.Mode)|flag[uint16](s.Exact, unix.PERF_RECORD_MISC_EXACT_IP))
}

// readings appends a struct read_format, as a sample and read(2) both give it.
func (b Buffer) readings(format, enabled, running, lost uint64, readings []record.Reading) Buffer {
	times := Buffer{}.when(format, unix.PERF_FORMAT_TOTAL_TIME_ENABLED, enabled).when(format, unix.PERF_FORMAT_TOTAL_TIME_RUNNING, running)
	if format&unix.PERF_FORMAT_GROUP != 0 {
		b, times = append(b.U64(uint64(len(readings))), times...), nil
	}
	for _, r := range readings {
		b = append(b.U64(r.Value), times...).when(format, unix.PERF_FORMAT_ID, r.ID).when(format, unix.PERF_FORMAT_LOST, lost)
	}
	return b
}
