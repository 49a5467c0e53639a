package spe

import (
	"strconv"

	"github.com/hwprof/hwprof/sampler/record"
)

// Values of union perf_mem_data_src, as perf gives them to SPE's records.
const (
	memLoad  = 1 << 1
	memStore = 1 << 2

	memHit   = 1 << 6
	memMiss  = 1 << 7
	memL1    = 1 << 8
	memL2    = 1 << 10
	memL3    = 1 << 11
	memRAM   = 1 << 12
	memFar   = 1 << 37 // mem_remote
	memPeers = 1 << 39 // PERF_MEM_SNOOPX_PEER
)

// A sourceCodes table gives the meaning of the data source packet, which is up to each design.
type sourceCodes [16]uint64

var (
	armSources = sourceCodes{
		0x0: memL1 | memHit, 0x8: memL2 | memHit,
		0x9: memL2 | memHit | memPeers, // another core
		0xa: memL3 | memHit | memPeers, // this cluster
		0xb: memL3 | memHit,            // the system cache
		0xc: memL3 | memHit | memPeers, // another cluster
		0xd: memFar | memPeers, 0xe: memRAM | memHit,
	}
	ampereOneSources = sourceCodes{
		0x0: armSources[0x9], 0x3: armSources[0xb], 0x5: armSources[0xd],
		0x7: armSources[0xe], 0x8: armSources[0x0], 0x9: armSources[0x8],
	}
)

// sourceCodesOf takes a MIDR in hex. It returns nil for a design whose codes we do not know.
func sourceCodesOf(cpu string) *sourceCodes {
	const arm, microsoft, ampere = 0x41, 0x6d, 0xc0
	const cobalt100, ampereOneX = 0xd49, 0xac4 // the first is a Neoverse N2
	midr, _ := strconv.ParseUint(cpu, 0, 64)
	implementer, part := midr>>24&0xff, midr>>4&0xfff
	switch {
	case implementer == arm, implementer == microsoft && part == cobalt100:
		return &armSources
	case implementer == ampere && part == ampereOneX:
		return &ampereOneSources
	}
	return nil
}

const addressBits = 1<<56 - 1

// describe fills in what a sample says of its operation.
func (op *operation) describe(s *record.Sample, codes *sourceCodes) {
	pc := op.payloads[packetPC]
	s.IP, s.Mode = pc&addressBits, record.ModeUser
	if exceptionLevel := pc >> 61 & 3; exceptionLevel != 0 {
		s.IP, s.Mode = s.IP|^uint64(addressBits), record.ModeKernel
	}
	s.Addr, s.Latency, s.DataSource, s.Outcome = 0, op.payloads[packetLatency], 0, op.outcome()
	if !op.carries(packetMemory) {
		return
	}
	s.Addr = op.payloads[packetDataAddr] & addressBits // the top byte is a pointer's tag
	if s.Addr>>52 == 0xf {
		s.Addr |= ^uint64(addressBits)
	}
	s.DataSource = memStore
	if !op.isStore() {
		s.DataSource = memLoad | op.servedBy(codes)
	}
}

func (op *operation) isStore() bool { return op.payloads[packetMemory]&1 != 0 }

// outcome is empty for an operation on a wrong path, since the aliases count only those that retire.
func (op *operation) outcome() record.Outcome {
	events := op.payloads[packetEvents]
	when := func(event uint64, outcome record.Outcome) record.Outcome {
		if events&event == 0 {
			return 0
		}
		return outcome
	}
	switch {
	case events&eventRetired == 0:
	case op.carries(packetBranch):
		return record.BranchOp | when(eventMispredicted, record.BranchMiss)
	case op.carries(packetMemory) && op.isStore():
		return record.Store
	case op.carries(packetMemory):
		load := record.Load | when(eventL1Refill, record.L1Miss) | when(eventLLCMiss, record.L3Miss) | when(eventTLBWalk, record.DTLBMiss)
		if op.carries(packetLatency) {
			load |= record.Timed
		}
		return load
	}
	return 0
}

// servedBy says where a load was served. Without a source that we can read, the events tell some of that.
func (op *operation) servedBy(codes *sourceCodes) uint64 {
	source, events := op.payloads[packetSource], op.payloads[packetEvents]
	switch {
	case codes != nil && op.carries(packetSource) && source < uint64(len(codes)) && codes[source] != 0:
		return codes[source]
	case events&eventRemote != 0:
		return memFar
	case events&eventLLCMiss != 0:
		return memL3 | memMiss
	case events&eventLLCAccess != 0:
		return memL3 | memHit
	case events&eventL1Refill != 0:
		return memL1 | memMiss
	case events&eventL1Access != 0:
		return memL1 | memHit
	}
	return 0
}
