package record

import (
	"encoding/binary"
	"math/bits"
)

// A Layout holds the fields of a perf_event_attr that shape its records.
type Layout struct {
	SampleType       uint64
	ReadFormat       uint64
	BranchSampleType uint64
	RegsUser         uint64
	RegsIntr         uint64
	Period           uint64 // the weight of samples that carry no period
	SampleIDAll      bool
}

// Bits of sample_type: PERF_SAMPLE_* in linux/perf_event.h.
const (
	sampleIP = 1 << iota
	sampleTID
	sampleTime
	sampleAddr
	sampleRead
	sampleCallchain
	sampleID
	sampleCPU
	samplePeriod
	sampleStreamID
	sampleRaw
	sampleBranchStack
	sampleRegsUser
	sampleStackUser
	sampleWeight
	sampleDataSource
	sampleIdentifier
	sampleTransaction
	sampleRegsIntr
	samplePhysAddr
	sampleAux
	sampleCgroup
	sampleDataPageSize
	sampleCodePageSize
	sampleWeightStruct
)

// Bits of read_format: PERF_FORMAT_*.
const (
	formatTimeEnabled = 1 << iota
	formatTimeRunning
	formatID
	formatGroup
	formatLost
)

// Bits of branch_sample_type that add fields: PERF_SAMPLE_BRANCH_HW_INDEX and _COUNTERS.
const (
	branchHardwareIndex = 1 << 17
	branchCounters      = 1 << 19
)

// A fieldOffset locates a word in a record: a byte offset from its start if
// positive, from its end if negative. It is 0 for a field that is absent.
type fieldOffset int

// read returns the word, or 0 where the record does not reach it.
func (p fieldOffset) read(raw []byte) uint64 {
	at := int(p)
	if at < 0 {
		at += len(raw)
	}
	if at < headerSize || at+8 > len(raw) {
		return 0
	}
	return binary.LittleEndian.Uint64(raw[at:])
}

// fieldOffsets are where one kind of record keeps the fields that are read out of order.
type fieldOffsets struct{ id, time, tid, cpu fieldOffset }

// An indexedLayout is a Layout with its offsets worked out, for samples and for other records.
type indexedLayout struct {
	Layout
	sample, other fieldOffsets
	trailerSize   int // of the sample_id that ends every other record
}

func indexLayout(l Layout) indexedLayout {
	s := indexedLayout{Layout: l}
	size := func(fields uint64) fieldOffset { return fieldOffset(8 * bits.OnesCount64(l.SampleType&fields)) }
	switch {
	case l.SampleType&sampleIdentifier != 0:
		s.sample.id, s.other.id = headerSize, -8
	case l.SampleType&sampleID != 0:
		s.sample.id = headerSize + size(sampleIP|sampleTID|sampleTime|sampleAddr)
		s.other.id = -size(sampleID | sampleStreamID | sampleCPU)
	}
	const fromTime = sampleTime | sampleID | sampleStreamID | sampleCPU | sampleIdentifier
	if l.SampleType&sampleTime != 0 {
		s.sample.time = headerSize + size(sampleIdentifier|sampleIP|sampleTID)
		s.other.time = -size(fromTime)
	}
	s.trailerSize = int(size(sampleTID | fromTime))
	if l.SampleType&sampleTID != 0 {
		s.other.tid = fieldOffset(-s.trailerSize)
	}
	if l.SampleType&sampleCPU != 0 {
		s.other.cpu = -size(sampleCPU | sampleIdentifier)
	}
	if !l.SampleIDAll {
		s.other, s.trailerSize = fieldOffsets{}, 0
	}
	return s
}
