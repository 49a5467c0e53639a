package record_test

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

func layoutOf(attr *unix.PerfEventAttr) record.Layout {
	return record.Layout{
		SampleType: attr.Sample_type, ReadFormat: attr.Read_format, BranchSampleType: attr.Branch_sample_type,
		RegsUser: attr.Sample_regs_user, RegsIntr: attr.Sample_regs_intr, Period: attr.Sample,
		SampleIDAll: attr.Bits&unix.PerfBitSampleIDAll != 0,
	}
}

// idOf spaces ids so that they collide in any small table.
func idOf(attr int) uint64 { return 7 + uint64(attr)<<20 }

// drawAttrs draws attrs that the kernel can tell apart: by IDENTIFIER, or by ID in one layout.
func drawAttrs(t *rapid.T) ([]unix.PerfEventAttr, *record.Decoder) {
	attrs := make([]unix.PerfEventAttr, rapid.IntRange(1, 3).Draw(t, "attrs"))
	identifier := rapid.Bool().Draw(t, "identifier")
	layouts := make([]record.Layout, len(attrs))
	for i := range attrs {
		a := &attrs[i]
		for bit := range 25 {
			if rapid.Bool().Draw(t, "field") {
				a.Sample_type |= 1 << bit
			}
		}
		if a.Sample_type&unix.PERF_SAMPLE_WEIGHT != 0 {
			a.Sample_type &^= unix.PERF_SAMPLE_WEIGHT_STRUCT
		}
		a.Bits = unix.PerfBitSampleIDAll | unix.PerfBitMmap2
		switch {
		case len(attrs) == 1:
			a.Bits &= rapid.SampledFrom([]uint64{a.Bits, unix.PerfBitMmap2}).Draw(t, "bits")
		case identifier:
			a.Sample_type |= unix.PERF_SAMPLE_IDENTIFIER
		default:
			a.Sample_type = attrs[0].Sample_type&^unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_ID
		}
		a.Sample = rapid.Uint64().Draw(t, "period")
		a.Read_format = rapid.Uint64Range(0, 31).Draw(t, "read format") | unix.PERF_FORMAT_ID
		a.Branch_sample_type = rapid.Uint64Range(0, 7).Draw(t, "branch type") << 17
		a.Sample_regs_user, a.Sample_regs_intr = rapid.Uint64Min(1).Draw(t, "regs"), rapid.Uint64().Draw(t, "interrupt regs")
		a.Sample_stack_user = 64
		layouts[i] = layoutOf(a)
	}
	d := record.NewDecoder(layouts)
	for i := range attrs {
		d.AddID(idOf(i), i)
	}
	return attrs, d
}

// drawSample fills the fields that an attr asks for, and leaves the others as Sample promises.
func drawSample(t *rapid.T, attrs []unix.PerfEventAttr, index int) *record.Sample {
	attr := &attrs[index]
	has := func(field uint64) bool { return attr.Sample_type&field != 0 }
	word := func(field, otherwise uint64) uint64 {
		if has(field) {
			return rapid.Uint64().Draw(t, "word")
		}
		return otherwise
	}
	s := &record.Sample{
		Attr: index, Mode: record.Mode(rapid.IntRange(0, 5).Draw(t, "mode")), Exact: rapid.Bool().Draw(t, "exact"),
		IP: word(unix.PERF_SAMPLE_IP, 0), Time: word(unix.PERF_SAMPLE_TIME, 0), Addr: word(unix.PERF_SAMPLE_ADDR, 0),
		PID: int32(word(unix.PERF_SAMPLE_TID, 0)), TID: int32(word(unix.PERF_SAMPLE_TID, 0)), CPU: int32(word(unix.PERF_SAMPLE_CPU, 1<<32-1)),
		Period: word(unix.PERF_SAMPLE_PERIOD, attr.Sample), DataSource: word(unix.PERF_SAMPLE_DATA_SRC, 0),
		Latency: word(unix.PERF_SAMPLE_WEIGHT, word(unix.PERF_SAMPLE_WEIGHT_STRUCT, 0)&(1<<32-1)),
	}
	if !has(unix.PERF_SAMPLE_WEIGHT) {
		s.InstructionLatency = word(unix.PERF_SAMPLE_WEIGHT_STRUCT, 0) & (1<<16 - 1)
	}
	if has(unix.PERF_SAMPLE_READ) {
		for i := range attrs {
			if i == index || attr.Read_format&unix.PERF_FORMAT_GROUP != 0 {
				s.Readings = append(s.Readings, record.Reading{ID: idOf(i), Attr: i, Value: word(unix.PERF_SAMPLE_READ, 0)})
			}
		}
	}
	if has(unix.PERF_SAMPLE_CALLCHAIN) {
		s.Callchain = rapid.SliceOfN(rapid.Uint64(), 0, 9).Draw(t, "callchain")
	}
	if has(unix.PERF_SAMPLE_RAW) {
		size := 4 + 8*rapid.IntRange(0, 3).Draw(t, "raw words")
		s.Raw = rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "raw")
	}
	if has(unix.PERF_SAMPLE_BRANCH_STACK) {
		for _, from := range rapid.SliceOfN(rapid.Uint64Min(1), 0, 4).Draw(t, "branches") {
			s.Branches = append(s.Branches, record.Branch{From: from, To: ^from})
		}
	}
	if count := bits.OnesCount64(attr.Sample_regs_user); has(unix.PERF_SAMPLE_REGS_USER) && rapid.Bool().Draw(t, "has regs") {
		s.RegsMask, s.Regs = attr.Sample_regs_user, rapid.SliceOfN(rapid.Uint64(), count, count).Draw(t, "regs")
	}
	if has(unix.PERF_SAMPLE_STACK_USER) {
		s.Stack = rapid.SliceOfN(rapid.Byte(), 0, 64).Draw(t, "stack")
	}
	return s
}

// drawRecord returns a record of any kind, and the time that its bytes show without decoding.
func drawRecord(t *rapid.T, attrs []unix.PerfEventAttr, index int) (record.Record, uint64) {
	if rapid.Bool().Draw(t, "sample") {
		s := drawSample(t, attrs, index)
		return s, s.Time
	}
	word := func() uint64 { return rapid.Uint64().Draw(t, "word") }
	id := func() int32 { return rapid.Int32().Draw(t, "id") }
	yes := func() bool { return rapid.Bool().Draw(t, "flag") }
	name := strings.ReplaceAll(rapid.StringN(0, 20, -1).Draw(t, "name"), "\x00", "")
	var time uint64
	if a := attrs[index]; a.Bits&unix.PerfBitSampleIDAll != 0 && a.Sample_type&unix.PERF_SAMPLE_TIME != 0 {
		time = word()
	}
	var throttled int32
	if a := attrs[index]; a.Bits&unix.PerfBitSampleIDAll != 0 && a.Sample_type&unix.PERF_SAMPLE_TID != 0 {
		throttled = id()
	}
	mmap := &record.Mmap{Time: time, PID: id(), TID: id(), Kernel: yes(), Executable: yes(), Start: word(), Len: word(), Offset: word(), Path: name}
	if mmap.BuildID = hex.EncodeToString(rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "build id")); mmap.BuildID == "" {
		mmap.Inode = word()
	}
	return rapid.SampledFrom([]record.Record{
		mmap,
		&record.Comm{Time: time, PID: id(), TID: id(), Exec: yes(), Name: name},
		&record.Fork{Time: time, PID: id(), TID: id(), ParentPID: id(), ParentTID: id()},
		&record.Exit{Time: time, PID: id(), TID: id()},
		&record.Lost{Attr: index, Time: time, Records: word(), Samples: yes()},
		&record.Throttle{Attr: index, Time: time, Resumed: yes(), Stream: word(), TID: throttled},
	}).Draw(t, "record"), time
}

// normal makes a sample's empty slices nil.
func normal(r record.Record) record.Record {
	s, ok := r.(*record.Sample)
	if !ok {
		return r
	}
	c := *s
	c.Callchain, c.Branches, c.Regs = append([]uint64(nil), s.Callchain...), append([]record.Branch(nil), s.Branches...), append([]uint64(nil), s.Regs...)
	c.Stack, c.Readings = append([]byte(nil), s.Stack...), append([]record.Reading(nil), s.Readings...)
	return &c
}

func TestEveryLayoutDecodesToWhatWasWritten(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		attrs, d := drawAttrs(t)
		for range 8 { // a reused sample must keep nothing of the one before
			index := rapid.IntRange(0, len(attrs)-1).Draw(t, "attr")
			want, time := drawRecord(t, attrs, index)
			raw := fakekernel.Encode(&attrs[index], idOf(index), want)
			if got := d.Time(raw); got != time {
				t.Fatalf("time %d, want %d", got, time)
			}
			got, err := d.Decode(raw)
			if err != nil || !reflect.DeepEqual(normal(got), normal(want)) {
				t.Fatalf("error %v\n got %+v\nwant %+v", err, got, want)
			}
		}
	})
}

func TestShortSampleIsAnError(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		attrs, d := drawAttrs(t)
		whole := fakekernel.Encode(&attrs[0], idOf(0), drawSample(t, attrs, 0))
		for size := range len(whole) {
			cut := slices.Clone(whole[:size])
			if size >= 8 {
				binary.LittleEndian.PutUint16(cut[6:], uint16(size))
			}
			if got, err := d.Decode(cut); err == nil {
				t.Fatalf("%d of %d bytes gave %+v", size, len(whole), got)
			}
		}
	})
}

var usual = unix.PerfEventAttr{
	Sample_type: unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CALLCHAIN,
	Bits:        unix.PerfBitSampleIDAll | unix.PerfBitMmap2,
}

func usualDecoder() (*record.Decoder, []byte) {
	d := record.NewDecoder([]record.Layout{layoutOf(&usual), layoutOf(&usual)})
	d.AddID(5, 1)
	return d, fakekernel.Encode(&usual, 5, &record.Sample{Callchain: make([]uint64, 10)})
}

func TestBadRecords(t *testing.T) {
	d, sample := usualDecoder()
	words := func(w ...uint64) fakekernel.Buffer { return fakekernel.Buffer{}.U64(w...) }
	for want, raw := range map[string][]byte{
		"the id 6":                fakekernel.Encode(&usual, 6, &record.Sample{}),
		"claims to have":          sample[:len(sample)-8],
		"type 9 has 48 bytes":     words(5, 0, 0, 0, 1<<61).Record(unix.PERF_RECORD_SAMPLE, 0), // 8 × the count overflows to 0
		"type 10 has 40 bytes":    words(0, 0, 0, 5).Record(unix.PERF_RECORD_MMAP2, 0),
		"type 3 has 48 bytes":     words(1, 1<<64-1, 0, 0, 5).Record(unix.PERF_RECORD_COMM, 0), // the name never ends
		"throttle record belongs": fakekernel.Encode(&usual, 6, &record.Throttle{}),
	} {
		if got, err := d.Decode(raw); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v, %v; want an error with %q", got, err, want)
		}
	}
	for what, raw := range map[string][]byte{
		"a type of the future": words(1, 2, 3).Record(63, 0),
		"filtered samples":     words(9, 0, 0, 5).Record(unix.PERF_RECORD_LOST_SAMPLES, 1<<15),
	} {
		if got, err := d.Decode(raw); got != nil || err != nil {
			t.Errorf("%s gave %+v, %v", what, got, err)
		}
	}
}

func TestEmptyBranchesAreDropped(t *testing.T) {
	attr := unix.PerfEventAttr{Sample_type: unix.PERF_SAMPLE_BRANCH_STACK}
	branches := []record.Branch{{From: 1, To: 2}, {}, {}}
	got, err := record.NewDecoder([]record.Layout{layoutOf(&attr)}).Decode(fakekernel.Encode(&attr, 0, &record.Sample{Branches: branches}))
	if err != nil || !slices.Equal(got.(*record.Sample).Branches, branches[:1]) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSamplesDoNotAllocate(t *testing.T) {
	d, raw := usualDecoder()
	allocations := testing.AllocsPerRun(100, func() {
		d.Time(raw)
		r, _ := d.Decode(raw)
		r.(*record.Sample).Operation(record.OpMemory)
	})
	if allocations != 0 {
		t.Errorf("%v allocations for a sample", allocations)
	}
}

func BenchmarkDecodeSample(b *testing.B) {
	d, raw := usualDecoder()
	for b.Loop() {
		d.Time(raw)
		_, _ = d.Decode(raw)
	}
}

func FuzzDecode(f *testing.F) {
	_, sample := usualDecoder()
	f.Add(usual.Sample_type, uint64(0), uint64(0), byte(unix.PERF_RECORD_SAMPLE), uint16(2), sample[8:])
	f.Add(uint64(1<<25-1), uint64(31), uint64(1<<64-1), byte(unix.PERF_RECORD_SAMPLE), uint16(1), make([]byte, 400))
	f.Add(usual.Sample_type, uint64(0), uint64(0), byte(unix.PERF_RECORD_MMAP2), uint16(1<<14), make([]byte, 120))
	f.Fuzz(func(t *testing.T, fields, readFormat, masks uint64, kind byte, misc uint16, body []byte) {
		layout := record.Layout{SampleType: fields, ReadFormat: readFormat, BranchSampleType: masks, RegsUser: masks, RegsIntr: masks, SampleIDAll: true}
		d := record.NewDecoder([]record.Layout{layout, layoutOf(&usual)})
		d.AddID(0, 0)
		d.AddID(5, 1)
		raw := fakekernel.Buffer(body).Record(uint32(kind), misc)
		time := d.Time(raw)
		got, _ := d.Decode(raw)
		if s, ok := got.(*record.Sample); ok {
			if held := 8*(len(s.Callchain)+len(s.Regs)+len(s.Readings)) + 24*len(s.Branches) + len(s.Raw) + len(s.Stack); held > len(body) || s.Time != time {
				t.Fatalf("%d bytes at time %d gave %+v", len(body), time, s)
			}
			for format := range record.OpIBSFetch + 1 {
				s.Operation(format)
			}
		}
	})
}
