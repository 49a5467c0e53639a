package fakekernel

import "golang.org/x/sys/unix"

// noDataSource is the kernel's PERF_MEM_NA.
const noDataSource = unix.PERF_MEM_OP_NA | unix.PERF_MEM_LVL_NA<<unix.PERF_MEM_LVL_SHIFT | unix.PERF_MEM_SNOOP_NA<<unix.PERF_MEM_SNOOP_SHIFT |
	unix.PERF_MEM_LOCK_NA<<unix.PERF_MEM_LOCK_SHIFT | unix.PERF_MEM_TLB_NA<<unix.PERF_MEM_TLB_SHIFT | unix.PERF_MEM_LVLNUM_NA<<unix.PERF_MEM_LVLNUM_SHIFT

// DataSource returns the step's data_src, as pebs_data_source in arch/x86/events/intel/ds.c has it.
func (s *Step) DataSource() uint64 {
	if !isLoad(s) {
		return noDataSource&^flag[uint64](s.Store, unix.PERF_MEM_OP_NA) | flag[uint64](s.Store, unix.PERF_MEM_OP_STORE)
	}
	row := map[Level]struct{ level, number, snoop uint64 }{
		L1:       {unix.PERF_MEM_LVL_L1, unix.PERF_MEM_LVLNUM_L1, unix.PERF_MEM_SNOOP_NONE},
		L2:       {unix.PERF_MEM_LVL_L2, unix.PERF_MEM_LVLNUM_L2, unix.PERF_MEM_SNOOP_NONE},
		L3:       {unix.PERF_MEM_LVL_L3, unix.PERF_MEM_LVLNUM_L3, unix.PERF_MEM_SNOOP_NONE},
		Modified: {unix.PERF_MEM_LVL_L3, unix.PERF_MEM_LVLNUM_L3, unix.PERF_MEM_SNOOP_HITM},
		DRAM:     {unix.PERF_MEM_LVL_LOC_RAM, unix.PERF_MEM_LVLNUM_RAM, unix.PERF_MEM_SNOOP_HIT},
	}[s.Served]
	const tlbHit = unix.PERF_MEM_TLB_HIT | unix.PERF_MEM_TLB_L1 | unix.PERF_MEM_TLB_L2
	return unix.PERF_MEM_OP_LOAD | (row.level|unix.PERF_MEM_LVL_HIT)<<unix.PERF_MEM_LVL_SHIFT | row.snoop<<unix.PERF_MEM_SNOOP_SHIFT |
		tlbHit<<unix.PERF_MEM_TLB_SHIFT | row.number<<unix.PERF_MEM_LVLNUM_SHIFT
}

// zen4Caps has a branch target and Zen 4's data sources, and no IbsOpData4.
const zen4Caps = 0xbff

func bit(set bool, position int) uint64 { return flag(set, uint64(1)<<position) }

// IBSOpRegisters returns the step's raw data on Zen 4, as arch/x86/include/asm/amd-ibs.h lays it out.
func (s *Step) IBSOpRegisters() []byte {
	const ownedLine = 1 << 5
	data := s.cycles()<<16 | bit(s.Mispredicted, 36) | bit(s.Mispredicted, 37)
	data2 := map[Level]uint64{L3: 1 | ownedLine, Modified: 1, DRAM: 3}[s.Served]
	data3 := bit(isLoad(s), 0) | bit(s.Store, 1) | bit(s.Served > L1, 7) | bit(s.Addr != 0, 17) | bit(s.Served > L2, 20) | flag(s.Served > L1, s.Latency<<32)
	return Buffer{}.U32(zen4Caps).U64(1<<17|1<<18, s.IP, data, data2, data3, s.Addr, filler, filler)
}

// IBSFetchRegisters returns the raw data of the step's instruction fetch.
func (s *Step) IBSFetchRegisters() []byte {
	const enabledValidComplete = 7 << 48
	return Buffer{}.U32(zen4Caps).U64(enabledValidComplete|5<<32|bit(s.ICacheMiss, 51), s.IP, filler, filler)
}
