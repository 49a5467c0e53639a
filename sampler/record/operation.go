package record

import "github.com/hwprof/hwprof/internal/base/schema"

// OpFormat says how an attr's samples describe the sampled operation.
type OpFormat uint8

// The formats.
const (
	OpNone     OpFormat = iota // the sample has only an instruction address
	OpMemory                   // Addr, Latency and DataSource, as PEBS gives them
	OpIBS                      // Raw holds AMD's IBS op registers
	OpIBSFetch                 // Raw holds AMD's IBS fetch registers
	OpSPE                      // Addr, Latency, DataSource and Outcome, as read from a record of Arm's SPE
)

// HasData reports whether samples of this format carry data addresses.
func (f OpFormat) HasData() bool { return f == OpMemory || f == OpIBS || f == OpSPE }

// Outcome is a set of things that happened to one operation.
type Outcome uint32

// The outcomes. The cache and data TLB outcomes are those of loads.
const (
	Load Outcome = 1 << iota
	Store
	L1Hit
	L1Miss
	L2Hit
	L2Miss
	L3Hit
	L3Miss
	DTLBMiss
	ITLBMiss
	ICacheMiss
	BranchOp
	BranchMiss
	Timed // the operation has a latency
)

// An Operation is what the hardware tells of one sampled operation.
type Operation struct {
	IP      uint64 // the operation's own address
	Outcome Outcome
	Addr    uint64 // data address; 0 when unknown
	Latency uint64 // cycles, where Outcome has Timed

	// Source is where a load was served, and empty when that is unknown: "L1",
	// "LFB" (it joined a pending miss), "L2", "L3", "L4", "peer cache", "DRAM",
	// "PMEM", "CXL", "IO", "uncached", "beyond L3", or "HITM" (another core's
	// modified line). Another node's are "remote cache", "remote DRAM",
	// "remote PMEM", "remote CXL" and "remote HITM", or just "remote" where
	// the hardware tells no more.
	Source string
}

// Operation decodes what the sample says of its operation. It reports false
// for a sample that describes none, such as one whose address the hardware
// marked invalid.
func (s *Sample) Operation(format OpFormat) (op Operation, ok bool) {
	switch format {
	case OpMemory:
		return s.memoryOperation(), true
	case OpIBS:
		return s.ibsOperation()
	case OpIBSFetch:
		return s.ibsFetch()
	case OpSPE:
		return s.speOperation(), true
	}
	return Operation{IP: s.IP}, true
}

// A memoryLevel is where a load was served, with the hits and misses that this implies.
type memoryLevel struct {
	name    string
	outcome Outcome
}

const (
	pastL2 = L1Miss | L2Miss
	pastL3 = pastL2 | L3Miss
)

var (
	fromL1          = memoryLevel{"L1", L1Hit}
	fromLFB         = memoryLevel{"LFB", 0}
	fromL2          = memoryLevel{"L2", L1Miss | L2Hit}
	fromL3          = memoryLevel{"L3", pastL2 | L3Hit}
	fromL4          = memoryLevel{"L4", pastL3}
	fromPeer        = memoryLevel{"peer cache", pastL3}
	fromRemoteCache = memoryLevel{"remote cache", pastL3}
	fromDRAM        = memoryLevel{"DRAM", pastL3}
	fromRemoteDRAM  = memoryLevel{"remote DRAM", pastL3}
	fromPMEM        = memoryLevel{"PMEM", pastL3}
	fromRemotePMEM  = memoryLevel{"remote PMEM", pastL3}
	fromCXL         = memoryLevel{"CXL", pastL3}
	fromRemoteCXL   = memoryLevel{"remote CXL", pastL3}
	fromBeyondL3    = memoryLevel{"beyond L3", pastL3}
	fromIO          = memoryLevel{"IO", 0}
	fromUncached    = memoryLevel{"uncached", 0}
)

// onNode returns the same kind of source on another node, if remote is set.
func (s memoryLevel) onNode(remote bool) memoryLevel {
	if !remote {
		return s
	}
	switch s {
	case fromL3, fromL4, fromPeer:
		return fromRemoteCache
	case fromDRAM:
		return fromRemoteDRAM
	case fromPMEM:
		return fromRemotePMEM
	case fromCXL:
		return fromRemoteCXL
	}
	return s
}

// modified renames a source that held the line modified by another core.
func (s memoryLevel) modified() memoryLevel {
	if s == fromRemoteCache || s == fromRemoteDRAM {
		return memoryLevel{schema.SourceRemoteHITM, s.outcome}
	}
	return memoryLevel{schema.SourceHITM, s.outcome}
}

// when returns outcome if it happened, and else none.
func when(happened bool, outcome Outcome) Outcome {
	if happened {
		return outcome
	}
	return 0
}
