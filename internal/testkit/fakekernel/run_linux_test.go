package fakekernel

import (
	"encoding/binary"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mustOpen opens an inherited event on CPU 0, with a ring of its own.
func mustOpen(t *testing.T, k *Kernel, attr unix.PerfEventAttr, group int) (fd int, ring []byte) {
	t.Helper()
	attr.Bits |= unix.PerfBitInherit | unix.PerfBitExcludeKernel
	fd, err := k.Open(&attr, 0, 0, group, 0)
	if err != nil {
		t.Fatal(err)
	}
	if ring, err = k.Map(fd, os.Getpagesize()+1<<20); err != nil {
		t.Fatal(err)
	}
	return fd, ring
}

// recordTypes counts the records in a ring by their type.
func recordTypes(ring []byte) map[uint32]int {
	counts := map[uint32]int{}
	data := ring[os.Getpagesize():][:(*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0])).Data_head]
	for ; len(data) > 0; data = data[binary.LittleEndian.Uint16(data[6:]):] {
		counts[binary.LittleEndian.Uint32(data)]++
	}
	return counts
}

// A miss takes 10 ns, so a tick has 100,000 of them. The cap allows 10 samples, which are 20,000 misses.
func TestThrottlingStopsTheCounterUntilTheNextTick(t *testing.T) {
	for _, groups := range []bool{false, true} {
		k := &Kernel{CPU: SapphireRapids(), MaxSampleRate: 10_000, ThrottlesGroups: groups}
		k.Program.Steps = []Step{{Times: 950_000, Served: L2, Latency: 9}}
		misses := unix.PerfEventAttr{Type: unix.PERF_TYPE_RAW, Config: 0x8d1}
		alone, _ := mustOpen(t, k, misses, -1)
		leader, leaderRing := mustOpen(t, k, misses, -1)
		misses.Sample = 2000
		member, memberRing := mustOpen(t, k, misses, leader)
		k.run()

		wantLeader, logged, silent := uint64(950_000), memberRing, leaderRing
		if groups {
			wantLeader, logged, silent = 200_000, leaderRing, memberRing
		}
		for fd, want := range map[int]uint64{alone: 950_000, leader: wantLeader, member: 200_000} {
			if e := k.event(fd); e.count != want || e.ranFor != 9_500_000 {
				t.Errorf("groups %v: event %d counted %d in %d ns, want %d in 9.5 ms", groups, e.id, e.count, e.ranFor, want)
			}
		}
		types := recordTypes(logged)
		if types[unix.PERF_RECORD_THROTTLE] != 10 || types[unix.PERF_RECORD_UNTHROTTLE] != 9 ||
			recordTypes(silent)[unix.PERF_RECORD_THROTTLE] != 0 || recordTypes(memberRing)[unix.PERF_RECORD_SAMPLE] != 100 {
			t.Errorf("groups %v: the leader has %v, and the member %v", groups, recordTypes(leaderRing), recordTypes(memberRing))
		}
	}
}
