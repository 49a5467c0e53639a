package record

// OpFormat says how an attr's samples describe the sampled operation.
type OpFormat uint8

// The formats.
const (
	OpNone     OpFormat = iota // the sample has only an instruction address
	OpMemory                   // Addr, Latency and DataSource, as PEBS gives them
	OpIBS                      // Raw holds AMD's IBS op registers
	OpIBSFetch                 // Raw holds AMD's IBS fetch registers
)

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
	Source  string // where a load was served, such as "L1" or "DRAM"; empty when unknown
}
