package record

// The PERF_SAMPLE_RAW of an IBS sample is a 32-bit word of capabilities and then the
// registers, as in Linux's arch/x86/include/asm/amd-ibs.h.
const (
	capRIPCheck = 1 << 7
	capZen4     = 1 << 11

	// IbsOpData
	opMispredicted = 1 << 36
	opBranch       = 1 << 37
	opRIPInvalid   = 1 << 38

	// IbsOpData2
	opRemoteNode = 1 << 4
	opOwnedLine  = 1 << 5 // clear for a modified line

	// IbsOpData3
	opLoad       = 1 << 0
	opStore      = 1 << 1
	opTLBMisses  = 3 << 2
	opL1Miss     = 1 << 7
	opUncached   = 1 << 14
	opJoinedMiss = 1 << 16
	opAddrValid  = 1 << 17
	opL2Miss     = 1 << 20
	opPrefetch   = 1 << 21

	// IbsFetchCtl
	fetchComplete  = 1 << 50
	fetchCacheMiss = 1 << 51
	fetchTLBMisses = 3 << 55

	ibsLatencyShift = 32 // in IbsOpData3 and IbsFetchCtl
)

// Sources by the DataSrc field of IbsOpData2.
var (
	ibsSources  = [32]*memoryLevel{2: &fromL3, 3: &fromDRAM, 4: &fromRemoteCache, 7: &fromIO}
	zen4Sources = [32]*memoryLevel{1: &fromL3, 2: &fromPeer, 3: &fromDRAM, 5: &fromRemoteCache, 6: &fromPMEM, 7: &fromIO, 8: &fromCXL}
)

// ibsOp holds the registers of one tagged op.
type ibsOp struct {
	caps                          uint32
	rip, data, data2, data3, addr uint64
}

func (s *Sample) ibsOperation() (Operation, bool) {
	c := cursor{data: s.Raw}
	r := ibsOp{caps: c.u32()}
	c.skip(1) // IbsOpCtl
	r.rip, r.data, r.data2, r.data3, r.addr = c.u64(), c.u64(), c.u64(), c.u64(), c.u64()
	if c.short() || r.caps&capRIPCheck != 0 && r.data&opRIPInvalid != 0 {
		return Operation{}, false
	}

	op := Operation{IP: r.rip, Outcome: when(r.data3&opStore != 0, Store)}
	if r.data&opBranch != 0 {
		op.Outcome |= BranchOp | when(r.data&opMispredicted != 0, BranchMiss)
	}
	if r.data3&(opLoad|opStore) != 0 && r.data3&opAddrValid != 0 {
		op.Addr = r.addr
	}
	if r.data3&opLoad == 0 {
		return op, true
	}
	from := r.level()
	if r.hitModified(from, s.DataSource) {
		from = from.modified()
	}
	op.Source = from.name
	op.Outcome |= Load | from.outcome | when(r.data3&opAddrValid != 0 && r.data3&opTLBMisses == opTLBMisses, DTLBMiss)
	// Only a miss is timed, and nothing waits for a prefetch.
	if r.data3&(opL1Miss|opUncached|opPrefetch) == opL1Miss {
		op.Outcome |= Timed
		op.Latency = r.data3 >> ibsLatencyShift & 0xffff
	}
	return op, true
}

// level says where a load was served.
func (r *ibsOp) level() memoryLevel {
	zen4 := r.caps&capZen4 != 0
	joined := r.data3&opJoinedMiss != 0
	served := ibsSources[r.data2&7]
	if zen4 {
		served = zen4Sources[r.data2&7|r.data2>>6&3<<3]
	}
	// Erratum 1293: for these loads some Zen 3 models get the L2 bit and all of
	// IbsOpData2 wrong. The capabilities do not tell those from other CPUs
	// before Zen 4, so none is believed.
	doubtful := !zen4 && r.data3&(opJoinedMiss|opPrefetch) != 0
	if doubtful {
		served = nil
	}

	switch {
	case r.data3&opUncached != 0 && served == &fromIO:
		return fromIO
	case r.data3&opUncached != 0: // the miss fields are void
		return fromUncached
	case r.data3&opL1Miss == 0:
		return fromL1
	case r.data3&opL2Miss == 0 && !doubtful:
		return fromL2
	case served == &fromIO:
		return memoryLevel{fromIO.name, pastL2}
	case served != nil:
		isMemory := served != &fromL3 && served != &fromPeer
		return served.onNode(isMemory && r.data2&opRemoteNode != 0)
	}
	unknown := memoryLevel{outcome: L1Miss | when(!doubtful, L2Miss)}
	if joined {
		unknown.name = fromLFB.name
	}
	return unknown
}

// hitModified reports whether a load served by a cache found the line modified.
func (r *ibsOp) hitModified(from memoryLevel, kernelsView uint64) bool {
	if from != fromL3 && from != fromPeer && from != fromRemoteCache {
		return false
	}
	if r.caps&capZen4 != 0 {
		return r.data2&opOwnedLine == 0
	}
	// Zen 3 leaves that bit undefined, and only the kernel knows the model.
	return kernelsView&memSnoopModified != 0
}

func (s *Sample) ibsFetch() (Operation, bool) {
	c := cursor{data: s.Raw}
	c.u32() // capabilities
	control, addr := c.u64(), c.u64()
	if c.short() || addr == 0 { // erratum 1197: such a sample is void
		return Operation{}, false
	}
	op := Operation{IP: addr}
	op.Outcome = when(control&fetchCacheMiss != 0, ICacheMiss) | when(control&fetchTLBMisses == fetchTLBMisses, ITLBMiss)
	if control&fetchComplete != 0 {
		op.Outcome |= Timed
		op.Latency = control >> ibsLatencyShift & 0xffff
	}
	return op, true
}
