package record

import (
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

// dataSrc builds a union perf_mem_data_src from the values of uapi/linux/perf_event.h.
func dataSrc(op, level, snoop, tlb, number, remote uint64) uint64 {
	return op | level<<5 | snoop<<19 | tlb<<26 | number<<33 | remote<<37
}

// The rows are those of pebs_data_source and its patches in arch/x86/events/intel/ds.c.
func TestPEBSDataSources(t *testing.T) {
	const load, store, hit, miss, hitm = 2, 4, 2, 4, 0x10
	const l3 = L1Miss | L2Miss | L3Hit
	const beyond = L1Miss | L2Miss | L3Miss
	for name, c := range map[string]struct {
		bits    uint64
		source  string
		outcome Outcome
	}{
		"unknown L3 miss":           {dataSrc(load, miss, 1, 0, 3, 0), "beyond L3", Load | beyond},
		"L1":                        {dataSrc(load, hit|0x08, 2, 0, 1, 0), "L1", Load | L1Hit},
		"fill buffer":               {dataSrc(load, hit|0x10, 2, 0, 12, 0), "LFB", Load},
		"L2":                        {dataSrc(load, hit|0x20, 2, 0, 2, 0), "L2", Load | L1Miss | L2Hit},
		"L3, snoop hit":             {dataSrc(load, hit|0x40, 4, 0, 3, 0), "L3", Load | l3},
		"L3, modified":              {dataSrc(load, hit|0x40, hitm, 0, 3, 0), "HITM", Load | l3},
		"Haswell remote cache":      {dataSrc(load, hit|0x400, 4, 0, 3, 1), "remote cache", Load | beyond},
		"Haswell remote modified":   {dataSrc(load, hit|0x400, hitm, 0, 3, 1), "remote HITM", Load | beyond},
		"DRAM":                      {dataSrc(load, hit|0x80, 4, 0, 13, 0), "DRAM", Load | beyond},
		"remote DRAM numbered L3":   {dataSrc(load, hit|0x100, 4, 0, 3, 1), "remote DRAM", Load | beyond},
		"IO":                        {dataSrc(load, hit|0x1000, 2, 0, 15, 0), "IO", Load},
		"uncached":                  {dataSrc(load, hit|0x2000, 2, 0, 15, 0), "uncached", Load},
		"Skylake L4":                {dataSrc(load, hit, 4, 0, 4, 0), "L4", Load | beyond},
		"Skylake remote PMEM":       {dataSrc(load, hit, 4, 0, 14, 1), "remote PMEM", Load | beyond},
		"Skylake remote DRAM":       {dataSrc(load, hit, 2, 0, 13, 1), "remote DRAM", Load | beyond},
		"Skylake remote cache":      {dataSrc(load, hit, 0, 0, 11, 1), "remote cache", Load | beyond},
		"Skylake remote modified":   {dataSrc(load, hit, hitm, 0, 11, 1), "remote HITM", Load | beyond},
		"Lion Cove L3 miss, HITM":   {dataSrc(load, miss|0x40, hitm, 0, 3, 0), "HITM", Load | beyond},
		"no level number":           {dataSrc(load, hit|0x80, 4, 0, 0, 0), "DRAM", Load | beyond},
		"page walk":                 {dataSrc(load, hit|0x08, 2, miss|0x10, 1, 0), "L1", Load | L1Hit | DTLBMiss},
		"TLB hit":                   {dataSrc(load, hit|0x08, 2, hit|0x18, 1, 0), "L1", Load | L1Hit},
		"load without a source":     {dataSrc(load, 1, 1, 1, 15, 0), "", Load},
		"store that misses":         {dataSrc(store, miss|0x08, 1, miss|0x10, 0, 0), "", Store},
		"not a memory event":        {dataSrc(1, 1, 1, 1, 15, 0), "", 0},
		"Zen 2 L3, from the kernel": {dataSrc(load, hit|0x440, 1, 0, 11, 0) | 1<<43, "L3", Load | l3},
		"Zen 4 near CCX":            {dataSrc(load, hit|0x400, 1, 0, 11, 1) | 1<<43, "peer cache", Load | beyond},
		"Zen 4 far CCX":             {dataSrc(load, hit|0x800, 1, 0, 11, 1) | 2<<43, "remote cache", Load | beyond},
	} {
		s := Sample{IP: 1, Addr: 2, Latency: 3, DataSource: c.bits}
		want := Operation{IP: 1, Addr: 2, Latency: 3, Source: c.source, Outcome: c.outcome | Timed}
		if got, ok := s.Operation(OpMemory); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

const (
	zen2Caps = 0x3ff
	zen4Caps = 0xbff
)

func ibsRaw(caps uint32, registers ...uint64) []byte {
	raw, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, caps), binary.LittleEndian, registers)
	return raw
}

func bitsAt(positions ...int) (word uint64) {
	for _, position := range positions {
		word |= 1 << position
	}
	return word
}

// Bit numbers are those of arch/x86/include/asm/amd-ibs.h.
func TestIBSOps(t *testing.T) {
	const missed = Load | Timed | L1Miss | L2Miss
	l2Miss := bitsAt(0, 7, 17, 20)
	for name, c := range map[string]struct {
		caps               uint32
		data, data2, data3 uint64
		source             string
		outcome            Outcome
	}{
		"arithmetic":         {zen4Caps, 0, 0, 0, "", 0},
		"branch":             {zen4Caps, bitsAt(35, 37), 0, 0, "", BranchOp},
		"mispredicted":       {zen4Caps, bitsAt(36, 37), 0, 0, "", BranchOp | BranchMiss},
		"store that misses":  {zen4Caps, 0, 3, bitsAt(1, 7, 17, 20), "", Store},
		"L1":                 {zen4Caps, 0, 0, bitsAt(0, 17), "L1", Load | L1Hit},
		"L2 TLB hit":         {zen4Caps, 0, 0, bitsAt(0, 2, 17), "L1", Load | L1Hit},
		"page walk":          {zen4Caps, 0, 0, bitsAt(0, 2, 3, 17), "L1", Load | L1Hit | DTLBMiss},
		"L2":                 {zen4Caps, 0, 0, bitsAt(0, 7, 17), "L2", Load | Timed | L1Miss | L2Hit},
		"prefetch":           {zen4Caps, 0, 0, bitsAt(0, 7, 17, 21), "L2", Load | L1Miss | L2Hit},
		"uncached":           {zen4Caps, 0, 3, l2Miss | bitsAt(14), "uncached", Load},
		"uncached IO":        {zen4Caps, 0, 7, l2Miss | bitsAt(14), "IO", Load},
		"Zen 4 L3":           {zen4Caps, 0, 1 | bitsAt(5), l2Miss, "L3", missed | L3Hit},
		"Zen 4 modified":     {zen4Caps, 0, 1, l2Miss, "HITM", missed | L3Hit},
		"Zen 4 near CCX":     {zen4Caps, 0, 2 | bitsAt(5), l2Miss, "peer cache", missed | L3Miss},
		"Zen 4 far modified": {zen4Caps, 0, 5, l2Miss, "remote HITM", missed | L3Miss},
		"Zen 4 DRAM":         {zen4Caps, 0, 3, l2Miss, "DRAM", missed | L3Miss},
		"Zen 4 remote DRAM":  {zen4Caps, 0, 3 | bitsAt(4), l2Miss, "remote DRAM", missed | L3Miss},
		"Zen 4 CXL":          {zen4Caps, 0, bitsAt(6), l2Miss, "CXL", missed | L3Miss},
		"Zen 4 joined, DRAM": {zen4Caps, 0, 3, l2Miss | bitsAt(16), "DRAM", missed | L3Miss},
		"Zen 4 joined":       {zen4Caps, 0, 0, l2Miss | bitsAt(16), "LFB", missed},
		"Zen 2 L3":           {zen2Caps, 0, 2, l2Miss, "L3", missed | L3Hit},
		"Zen 2 remote cache": {zen2Caps, 0, 4, l2Miss, "remote cache", missed | L3Miss},
		"Zen 2 high bits":    {zen2Caps, 0, 3 | bitsAt(6), l2Miss, "DRAM", missed | L3Miss},
		"erratum 1293":       {zen2Caps, 0, 3, bitsAt(0, 7, 16, 17), "LFB", Load | Timed | L1Miss},
		"no validity check":  {0x7f, bitsAt(38), 0, 0, "", 0},
	} {
		s := Sample{IP: 0x99, Raw: ibsRaw(c.caps, 0, 0x1000, c.data, c.data2, c.data3|250<<32, 0x2000, 0x3000)}
		want := Operation{IP: 0x1000, Source: c.source, Outcome: c.outcome}
		if c.outcome&(Load|Store) != 0 {
			want.Addr = 0x2000
		}
		if c.outcome&Timed != 0 {
			want.Latency = 250
		}
		if got, ok := s.Operation(OpIBS); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}

	s := Sample{Raw: ibsRaw(zen2Caps, 0, 1, 0, 2, l2Miss, 0, 0), DataSource: dataSrc(2, 0, 0x10, 0, 0, 0)}
	if got, _ := s.Operation(OpIBS); got.Source != "HITM" {
		t.Errorf("before Zen 4, the kernel's word on a modified line gave %+v", got)
	}
}

func TestIBSFetches(t *testing.T) {
	for control, want := range map[uint64]Operation{
		bitsAt(50) | 7<<32:                 {IP: 9, Outcome: Timed, Latency: 7},
		bitsAt(50, 51, 55) | 40<<32:        {IP: 9, Outcome: Timed | ICacheMiss, Latency: 40},
		bitsAt(55, 56) | uint64(0xfff)<<32: {IP: 9, Outcome: ITLBMiss},
	} {
		s := Sample{Raw: ibsRaw(zen4Caps, control, 9, 0)}
		if got, ok := s.Operation(OpIBSFetch); !ok || got != want {
			t.Errorf("control %#x: got %+v, want %+v", control, got, want)
		}
	}
}

func TestUnusableIBSSamples(t *testing.T) {
	for name, c := range map[string]struct {
		format OpFormat
		raw    []byte
	}{
		"invalid address": {OpIBS, ibsRaw(zen4Caps, 0, 1, bitsAt(38), 0, 1, 0, 0)},
		"too short":       {OpIBS, ibsRaw(zen4Caps, 0, 1, 0)},
		"no registers":    {OpIBS, nil},
		"erratum 1197":    {OpIBSFetch, ibsRaw(zen2Caps, bitsAt(51), 0, 0)},
	} {
		s := Sample{Raw: c.raw}
		if got, ok := s.Operation(c.format); ok {
			t.Errorf("%s gave %+v", name, got)
		}
	}
}

// Whatever the hardware says, events read from one stream obey the identities between them.
func TestOutcomesAreConsistent(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		words := make([]uint64, 7)
		for i := range words { // rapid's own numbers are mostly small
			words[i] = rapid.Uint64().Draw(t, "word") * 0x9e3779b97f4a7c15
		}
		s := Sample{DataSource: words[0], Raw: ibsRaw(rapid.SampledFrom([]uint32{zen2Caps, zen4Caps}).Draw(t, "caps"), words...)}
		for _, format := range []OpFormat{OpMemory, OpIBS} {
			op, _ := s.Operation(format)
			has := func(o Outcome) bool { return op.Outcome&o != 0 }
			if has(L1Hit) && has(L1Miss) || has(L2Hit) && has(L2Miss) || has(L3Hit) && has(L3Miss) ||
				has(L3Hit|L3Miss) && !has(L2Miss) || has(L2Hit|L2Miss) && !has(L1Miss) ||
				(has(L1Hit|L1Miss|DTLBMiss) || op.Source != "") && !has(Load) || has(BranchMiss) && !has(BranchOp) {
				t.Fatalf("format %d: outcome %b from %q", format, op.Outcome, op.Source)
			}
		}
	})
}
