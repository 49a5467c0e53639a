package spe

import (
	"bytes"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

const neoverseV2 = "0x00000000410fd4f0"

func decodeAll(cpu string, pieces ...io.Reader) (ops []record.Operation, damage Damage) {
	trace := NewTrace(Config{Period: 1024, CPU: cpu})
	for _, piece := range pieces {
		trace.Append(0, 1, piece)
	}
	trace.YieldBefore(EndOfTime, func(s *record.Sample) {
		op, _ := s.Operation(record.OpSPE)
		ops = append(ops, op)
	})
	return ops, trace.Damage
}

func TestOperations(t *testing.T) {
	const hit = fakekernel.SPERetired | fakekernel.SPEL1Access
	const miss = hit | fakekernel.SPEL1Refill | fakekernel.SPELLCAccess | fakekernel.SPELLCMiss
	const load, missed = record.Load | record.Timed, record.Load | record.Timed | record.L1Miss | record.L3Miss
	for name, c := range map[string]struct {
		cpu  string
		in   fakekernel.SPERecord
		want record.Operation
	}{
		"tagged pointer": {neoverseV2, fakekernel.SPERecord{Kind: fakekernel.SPELoad, Events: hit, Addr: 0x0b00_ffff_0000_1000, Latency: 4},
			record.Operation{Outcome: load, Addr: 0xffff_0000_1000, Latency: 4, Source: "L1"}},
		"kernel": {neoverseV2, fakekernel.SPERecord{Kind: fakekernel.SPEStore, Events: miss, PC: 0xffff_8000_0000_0010, Addr: 0x00ff_0000_0000_0020, Latency: 4},
			record.Operation{IP: 0xffff_8000_0000_0010, Outcome: record.Store, Addr: 0xffff_0000_0000_0020}},
		"wrong path": {neoverseV2, fakekernel.SPERecord{Kind: fakekernel.SPELoad, Events: miss &^ fakekernel.SPERetired, Source: 0xe},
			record.Operation{Source: "DRAM"}},
		"AmpereOne's memory": {"0xc00fac40", fakekernel.SPERecord{Kind: fakekernel.SPELoad, Events: miss, Source: 0x7},
			record.Operation{Outcome: missed, Source: "DRAM"}},
		"a design whose codes are unknown": {"0x480fd010", fakekernel.SPERecord{Kind: fakekernel.SPELoad, Events: miss, Source: 0x8},
			record.Operation{Outcome: missed, Source: "beyond L3"}},
	} {
		ops, _ := decodeAll(c.cpu, bytes.NewReader(c.in.AppendTo(nil)))
		if !slices.Equal(ops, []record.Operation{c.want}) {
			t.Errorf("%s: got %+v, want %+v", name, ops, c.want)
		}
	}
}

func seededRecords(seed uint64, count int) (records []fakekernel.Buffer) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		r := fakekernel.RandomSPERecord(random, 0x400000, 64, 0x800000)
		r.Timestamp = random.Uint64N(2) * random.Uint64()
		records = append(records, r.AppendTo(nil))
	}
	return records
}

func TestUnknownPacketsAndShortReadsChangeNothing(t *testing.T) {
	unknown := [][]byte{
		{0x02}, {0x20, 0x00}, {0x4c, 0x01}, {0x9e, 0x71, 0x01}, {0x6f, 0xb0, 0x01, 0x71, 0x01}, {0xb4, 1, 1, 1, 1, 1, 1, 1, 1},
		{0x21, 0x98, 0x01, 0x71}, {0x21, 0xb0, 1, 1, 1, 1, 1, 1, 1, 1}, {0x3f, 0x71, 1, 1, 1, 1, 1, 1, 1, 1},
	}
	property.Check(t, func(t *rapid.T) {
		const pcPacket = 9
		records := seededRecords(rapid.Uint64().Draw(t, "seed"), 8)
		var mixed []byte
		for _, r := range records {
			mixed = slices.Concat(mixed, r[:pcPacket], rapid.SampledFrom(unknown).Draw(t, "packet"), r[pcPacket:], make([]byte, rapid.IntRange(0, 9).Draw(t, "padding")))
		}
		want, _ := decodeAll(neoverseV2, bytes.NewReader(slices.Concat(records...)))
		got, damage := decodeAll(neoverseV2, iotest.OneByteReader(bytes.NewReader(mixed)))
		if len(got) != len(records) || !slices.Equal(got, want) || damage != (Damage{}) {
			t.Fatalf("got %+v and %+v, want %+v", got, damage, want)
		}
	})
}

func TestDamageCostsOnlyItsOwnRecord(t *testing.T) {
	r := seededRecords(1, 3)
	want, _ := decodeAll(neoverseV2, bytes.NewReader(r[0]), bytes.NewReader(r[2]))
	for name, c := range map[string]struct {
		pieces []fakekernel.Buffer
		want   Damage
	}{
		"a piece ends in a packet": {[]fakekernel.Buffer{slices.Concat(r[0], r[1][:5]), r[2]}, Damage{CutOff: 1}},
		"a record has no end":      {[]fakekernel.Buffer{slices.Concat(r[0], r[1][:14], r[2])}, Damage{Records: 1}},
		"a record has no start":    {[]fakekernel.Buffer{slices.Concat(r[0], r[1][9:], r[2])}, Damage{Records: 1}},
		"zeros follow a start":     {[]fakekernel.Buffer{slices.Concat(r[0], r[1][:14], make([]byte, 1<<16), r[2])}, Damage{Records: 1}},
	} {
		var pieces []io.Reader
		for _, piece := range c.pieces {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		if got, damage := decodeAll(neoverseV2, pieces...); !slices.Equal(got, want) || damage != c.want {
			t.Errorf("%s: got %+v and %+v, want %+v and %+v", name, got, damage, want, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(slices.Concat(seededRecords(1, 4)...)))
	f.Add([]byte{0x20, 0xb0, 1, 2, 3, 4, 5, 6, 7, 8, 0x49, 0, 0x72, 2, 0, 0, 0, 0, 0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		const shortestRecord = 9 + 2 + 1
		ops, _ := decodeAll(neoverseV2, bytes.NewReader(data))
		again, _ := decodeAll(neoverseV2, iotest.HalfReader(bytes.NewReader(data)))
		if len(ops) > len(data)/shortestRecord || len(data) < maxRecordSize && !reflect.DeepEqual(ops, again) {
			t.Fatalf("%d bytes gave %+v, and in shorter reads %+v", len(data), ops, again)
		}
	})
}
