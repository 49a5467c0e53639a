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

// Bits of sample_type.
const (
	hasIP = 1 << iota
	hasTID
	hasTime
	hasAddr
	hasRead
	hasCallchain
	hasID
	hasCPU
	hasPeriod
	hasStreamID
	hasRaw
	hasBranchStack
	hasRegsUser
	hasStackUser
	hasWeight
	hasDataSource
	hasIdentifier
	hasTransaction
	hasRegsIntr
	hasPhysAddr
	hasAux
	hasCgroup
	hasDataPageSize
	hasCodePageSize
	hasWeightStruct
)

// Bits of read_format.
const (
	readsTimeEnabled = 1 << iota
	readsTimeRunning
	readsID
	readsGroup
	readsLost
)

// Bits of branch_sample_type that add fields.
const (
	branchHardwareIndex = 1 << 17
	branchCounters      = 1 << 19
)

// A place locates a word in a record: a byte offset from its start if
// positive, from its end if negative. It is 0 for a field that is absent.
type place int

// in returns the word, or 0 where the record does not reach it.
func (p place) in(raw []byte) uint64 {
	at := int(p)
	if at < 0 {
		at += len(raw)
	}
	if at < headerSize || at+8 > len(raw) {
		return 0
	}
	return binary.LittleEndian.Uint64(raw[at:])
}

// places are where one kind of record keeps the fields needed before decoding it.
type places struct{ id, time place }

// A shape is a Layout with its places worked out.
type shape struct {
	Layout
	sample, other places
	trailerSize   int // of the sample_id that ends every other record
}

func shapeOf(l Layout) shape {
	s := shape{Layout: l}
	size := func(fields uint64) place { return place(8 * bits.OnesCount64(l.SampleType&fields)) }
	switch {
	case l.SampleType&hasIdentifier != 0:
		s.sample.id, s.other.id = headerSize, -8
	case l.SampleType&hasID != 0:
		s.sample.id = headerSize + size(hasIP|hasTID|hasTime|hasAddr)
		s.other.id = -size(hasID | hasStreamID | hasCPU)
	}
	const fromTime = hasTime | hasID | hasStreamID | hasCPU | hasIdentifier
	if l.SampleType&hasTime != 0 {
		s.sample.time = headerSize + size(hasIdentifier|hasIP|hasTID)
		s.other.time = -size(fromTime)
	}
	s.trailerSize = int(size(hasTID | fromTime))
	if !l.SampleIDAll {
		s.other, s.trailerSize = places{}, 0
	}
	return s
}
