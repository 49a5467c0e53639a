package record

// Fields of union perf_mem_data_src.
const (
	memLoad  = 1 << 1
	memStore = 1 << 2

	memMiss        = 1 << 7
	memL1          = 1 << 8
	memLFB         = 1 << 9
	memL2          = 1 << 10
	memL3          = 1 << 11
	memLocalRAM    = 1 << 12
	memRemoteRAM   = 3 << 13
	memRemoteCache = 3 << 15
	memIO          = 1 << 17
	memUncached    = 1 << 18

	memSnoopModified = 1 << 23
	memTLBMiss       = 1 << 28
	memTLBL1         = 1 << 29
	memTLBL2         = 1 << 30
	memRemote        = 1 << 37

	memLevelShift = 33
	memHopsShift  = 43
	memSameNode   = 1 // PERF_MEM_HOPS_0
)

// byLevelNumber is indexed by mem_lvl_num.
var byLevelNumber = [16]*memoryLevel{
	0x1: &fromL1, 0x2: &fromL2, 0x3: &fromL3, 0x4: &fromL4,
	0x5: &fromLFB, // L2's buffer of pending misses
	0x6: &fromL4,  // the memory-side cache
	0x8: &fromUncached, 0x9: &fromCXL, 0xa: &fromIO, 0xb: &fromPeer,
	0xc: &fromLFB, 0xd: &fromDRAM, 0xe: &fromPMEM,
}

func (s *Sample) memoryOperation() Operation {
	bits := s.DataSource
	op := Operation{IP: s.IP, Addr: s.Addr, Latency: s.Latency}
	op.Outcome = when(s.Latency != 0, Timed) | when(bits&memStore != 0, Store)
	if bits&memLoad == 0 {
		return op
	}
	from := dataSource(bits)
	if bits&memSnoopModified != 0 {
		from = from.modified()
	}
	// A miss of the first-level TLB alone costs no page walk.
	walked := bits&memTLBMiss != 0 && bits&(memTLBL1|memTLBL2) != memTLBL1
	op.Source = from.name
	op.Outcome |= Load | from.outcome | when(walked, DTLBMiss)
	return op
}

func dataSource(bits uint64) memoryLevel {
	from := levelByBits(bits)
	numbered := byLevelNumber[bits>>memLevelShift&0xf]
	// The level number is the finer of the two, but before Skylake it says L3
	// for some remote DRAM, and before Zen 4 "any cache" for the L3.
	if numbered != nil && bits&memRemoteRAM == 0 && from != fromL3 {
		from = *numbered
	}
	if bits&memMiss != 0 {
		switch from {
		case fromL1:
			return memoryLevel{outcome: L1Miss}
		case fromL2:
			return memoryLevel{outcome: pastL2}
		case fromL3:
			return fromBeyondL3
		}
	}
	return from.onNode(bits&memRemote != 0 && bits>>memHopsShift&7 != memSameNode)
}

// levelByBits reads mem_lvl, which is all that kernels before 4.14 give.
func levelByBits(bits uint64) memoryLevel {
	switch {
	case bits&memL1 != 0:
		return fromL1
	case bits&memLFB != 0:
		return fromLFB
	case bits&memL2 != 0:
		return fromL2
	case bits&memL3 != 0:
		return fromL3
	case bits&memLocalRAM != 0:
		return fromDRAM
	case bits&memRemoteRAM != 0:
		return fromRemoteDRAM
	case bits&memRemoteCache != 0:
		return fromRemoteCache
	case bits&memIO != 0:
		return fromIO
	case bits&memUncached != 0:
		return fromUncached
	}
	return memoryLevel{}
}
