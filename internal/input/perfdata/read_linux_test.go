package perfdata

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

func sampling(kind uint32, config, period, fields uint64) unix.PerfEventAttr {
	return unix.PerfEventAttr{
		Type: kind, Config: config, Sample: period, Bits: unix.PerfBitSampleIDAll | unix.PerfBitMmap2,
		Sample_type: unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | fields,
	}
}

// faults returns a recording of page faults at a period of 100, with that many samples.
func faults(samples int) *fakekernel.PerfData {
	p := &fakekernel.PerfData{
		Attrs:    []unix.PerfEventAttr{sampling(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS, 100, unix.PERF_SAMPLE_CALLCHAIN)},
		Names:    []string{"faults:u"},
		BuildIDs: map[string][]byte{"/app": {0xab, 0, 0, 0, 0, 0, 0, 0}},
	}
	p.Add(0, &record.Mmap{Path: "/app", Executable: true})
	for i := range samples {
		p.Add(0, &record.Sample{Time: uint64(i + 1), Callchain: []uint64{1, 2}})
	}
	return p
}

func sectionOf(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func readBytes(content []byte) (*tally, error) {
	got := &tally{}
	r := newReader(machineOf, got.receive)
	defer r.close()
	err := r.readFile(sectionOf(content))
	if err == nil {
		got.Summary, err = r.finish()
	}
	return got, err
}

func mustRead(t *testing.T, content []byte) *tally {
	t.Helper()
	got, err := readBytes(content)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// compressor packs records as perf does: one frame, never closed, in records of any size.
type compressor struct {
	pending bytes.Buffer
	zstd    *zstd.Encoder
}

func (c *compressor) pack(records []byte, piece int, padded bool) (packed []byte) {
	if c.zstd == nil {
		c.zstd, _ = zstd.NewWriter(&c.pending, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = c.zstd.Write(records)
	_ = c.zstd.Flush()
	for c.pending.Len() > 0 {
		payload := c.pending.Next(piece)
		if padded {
			body := append(fakekernel.Buffer{}.U64(uint64(len(payload))), payload...)
			packed = append(packed, append(body, make([]byte, -len(body)&7)...).Record(typeCompressed2, 0)...)
		} else {
			packed = append(packed, fakekernel.Buffer(payload).Record(typeCompressed, 0)...)
		}
	}
	return packed
}

func TestEveryFormGivesEverySampleInOrder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		p := faults(0)
		compress, padded, rounds := rapid.Bool().Draw(t, "zstd"), rapid.Bool().Draw(t, "padded"), rapid.Bool().Draw(t, "rounds")
		var c compressor
		var now, samples uint64
		var rings [3][]record.Record
		for range rapid.IntRange(1, 6).Draw(t, "round count") {
			for cpu := range rings { // the other CPUs go on while perf drains one
				for _, busy := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 9).Draw(t, "work") {
					now++
					rings[busy] = append(rings[busy], &record.Sample{Time: now})
				}
				start := len(p.Records)
				p.Add(0, rings[cpu]...)
				p.Records = append(p.Records, fakekernel.Buffer{1, 2, 3}.Record(82, 0)...) // FINISHED_INIT, of no use to us
				samples, rings[cpu] = samples+uint64(len(rings[cpu])), nil
				if compress {
					p.Records = append(p.Records[:start:start], c.pack(p.Records[start:], rapid.IntRange(1, 99).Draw(t, "piece"), padded)...)
				}
			}
			if rounds {
				p.EndRound()
			}
		}
		for _, content := range [][]byte{p.File(), p.Pipe()} {
			got, err := readBytes(content)
			if err != nil {
				t.Fatal(err)
			}
			if got.attrs[0].period != 100*samples || got.backward > 0 || len(got.Warnings) > 0 || got.names() != "faults:u" || got.mmaps[0].BuildID != "ab00000000000000" {
				t.Fatalf("got %+v %+v, want %d samples", got, got.Warnings, samples)
			}
		}
	})
}

func TestCutFileGivesWhatIsLeft(t *testing.T) {
	const sampleSize = 64
	p := faults(5)
	whole := p.File()
	firstSample := bytes.Index(whole, p.Records) + len(p.Records) - 5*sampleSize
	for size := range len(whole) - 8 { // the last section is one that we skip
		got, err := readBytes(whole[:size])
		want := min(max(size-firstSample, 0)/sampleSize, 5)
		if want == 0 && err == nil || want > 0 && (err != nil || got.attrs[0].samples != uint64(want) || len(got.Warnings) != 1) {
			t.Fatalf("%d of %d bytes: got %+v, error %v; want %d samples and a warning", size, len(whole), got, err, want)
		}
	}
}

func TestCutCompressedPipeWarns(t *testing.T) {
	p := faults(500)
	p.Records = new(compressor).pack(p.Records, 300, false)
	pipe := p.Pipe()
	got := mustRead(t, pipe[:len(pipe)-50])
	if n := got.attrs[0].samples; n < 250 || n >= 500 || len(got.Warnings) != 1 {
		t.Errorf("%d samples, warnings %v", n, got.Warnings)
	}
}

func TestFileOfAKilledPerf(t *testing.T) {
	p := faults(5)
	file := p.File()
	file = file[:bytes.Index(file, p.Records)+len(p.Records)]
	clear(file[48:56]) // the size of the data
	got := mustRead(t, file)
	if got.attrs[0].samples != 5 || got.names() != "page-faults" || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0].Message, "did not finish") {
		t.Errorf("got %+v %+v", got, got.Warnings)
	}
}

func TestDamagedRecords(t *testing.T) {
	for damage, c := range map[string]struct {
		raw     []byte
		samples uint64
	}{
		"1 record could not be decoded": {fakekernel.Buffer{}.U64(1).Record(typeSample, 0), 4},
		"hides all those after it":      {make([]byte, 8), 3},
		"in the middle of a record":     {fakekernel.Buffer{}.U64(1<<63).Record(typeAuxTrace, 0), 3},
		"compressed records are damage": {fakekernel.Buffer("not zstd").Record(typeCompressed, 0), 3},
	} {
		p := faults(3)
		p.Records = append(p.Records, c.raw...)
		p.Add(0, &record.Sample{Time: 9})
		if got := mustRead(t, p.File()); got.attrs[0].samples != c.samples || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0].Message, damage) {
			t.Errorf("%s: %d samples, warnings %v", damage, got.attrs[0].samples, got.Warnings)
		}
	}
}

func TestImpossibleWeightsAreDamage(t *testing.T) {
	p := faults(0)
	p.Attrs[0].Sample_type |= unix.PERF_SAMPLE_PERIOD | unix.PERF_SAMPLE_WEIGHT
	for _, weights := range [][2]uint64{{100, 5}, {1 << 63, 0}, {100, 1 << 40}, {1 << 40, 1 << 30}, {200, 0}} {
		p.Add(0, &record.Sample{Time: 1, Period: weights[0], Latency: weights[1]})
	}
	if got := mustRead(t, p.File()); got.attrs[0].period != 300 || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0].Message, "3 records") {
		t.Errorf("got %+v %+v", got.attrs, got.Warnings)
	}
}

func TestNoSizeFieldMakesUsAllocate(t *testing.T) {
	allocated := func() uint64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.TotalAlloc
	}
	for _, whole := range [][]byte{faults(2).File(), faults(2).Pipe()} {
		for at := 8; at+4 <= len(whole); at += 4 {
			damaged := slices.Clone(whole)
			le.PutUint32(damaged[at:], 1<<30)
			before := allocated()
			_, _ = readBytes(damaged)
			if used := allocated() - before; used > 4<<20 {
				t.Fatalf("a large number at byte %d took %d bytes", at, used)
			}
		}
	}
}

func TestFolderOfThreads(t *testing.T) {
	dir, header := t.TempDir(), faults(0)
	files := map[string][]byte{"data": header.File()}
	for i, name := range []string{"data.0", "data.1"} {
		thread := fakekernel.PerfData{Attrs: header.Attrs}
		thread.Add(0, &record.Sample{Time: uint64(2 - i)}, &record.Sample{Time: uint64(4 - i)})
		files[name] = new(compressor).pack(thread.Records, 1000, false)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := readPath(t, dir); got.attrs[0].samples != 4 || got.backward > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestLossIsCountedOnce(t *testing.T) {
	p := faults(1)
	p.Attrs[0].Read_format = unix.PERF_FORMAT_ID | unix.PERF_FORMAT_LOST
	p.Add(0, &record.Lost{Time: 5, Records: 40})
	if got := mustRead(t, p.File()); got.lost != 40 {
		t.Errorf("lost %d, want 40", got.lost)
	}
	p.Add(0, &record.Lost{Records: 42, Samples: true})
	if got := mustRead(t, p.File()); got.lost != 42 {
		t.Errorf("with perf's own count, lost %d, want 42", got.lost)
	}
}

func FuzzRead(f *testing.F) {
	p := faults(2)
	f.Add(p.File())
	f.Add(p.Pipe())
	p.Records = new(compressor).pack(p.Records, 40, true)
	f.Add(p.Pipe())
	f.Add(ibsRecording(unix.PERF_SAMPLE_RAW|unix.PERF_SAMPLE_READ, 0).File())
	p = fakekernel.NewSPEData(1024)
	p.Add(1, &fakekernel.SwitchIn{OnCPU: fakekernel.OnCPU{Time: 1, PID: 7, TID: 7}})
	p.AddTrace(0, 7, speLoads(2, 3))
	f.Add(p.File())
	f.Fuzz(func(t *testing.T, content []byte) {
		if got, err := readBytes(content); err == nil && (len(got.Plan.Events) == 0 || got.Elapsed < 0) {
			t.Fatalf("got %+v", got)
		}
	})
}
