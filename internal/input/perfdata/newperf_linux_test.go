package perfdata

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/sampler/record"
)

// samplesOf returns a recording's samples, and how many of them came before an exit.
func samplesOf(t *testing.T, p *fakekernel.PerfData) (samples []record.Sample, beforeExit int) {
	t.Helper()
	beforeExit = -1
	r := newReader(machineOf, func(Header) func(record.Record) {
		return func(r record.Record) {
			switch r := r.(type) {
			case *record.Sample:
				samples = append(samples, record.Sample{TID: r.TID, IP: r.IP, Period: r.Period, Truncated: r.Truncated, Callchain: slices.Clone(r.Callchain)})
			case *record.Exit:
				beforeExit = len(samples)
			}
		}
	})
	defer r.close()
	if err := r.readFile(sectionOf(p.File())); err != nil {
		t.Fatal(err)
	}
	if _, err := r.finish(); err != nil {
		t.Fatal(err)
	}
	return samples, beforeExit
}

func warned(got *tally, rule, words string) bool {
	return len(got.Warnings) == 1 && got.Warnings[0].Rule == rule && strings.Contains(got.Warnings[0].Message, words)
}

func TestDeferredCallChainsJoinTheirSamples(t *testing.T) {
	const kernel, user, deferred = record.ContextKernel, record.ContextUser, 1<<64 - 640
	p := faults(0)
	sample := func(time uint64, tid int32, chain ...uint64) {
		p.Add(0, &record.Sample{Time: time, PID: 1, TID: tid, IP: time, Callchain: chain})
	}
	chain := func(time uint64, tid uint32, cookie uint64, ips ...uint64) {
		body := fakekernel.Buffer{}.U64(cookie, uint64(len(ips))).U64(ips...).U32(1, tid).U64(time, 1)
		p.Records = append(p.Records, body.Record(22, 0)...)
	}
	sample(1, 1, kernel, 0xa, deferred, 100)
	sample(2, 2, deferred, 200)
	sample(3, 1, kernel, 0xb, deferred, 100)
	chain(4, 2, 200, 0x21, 0x22)
	chain(5, 1, 100, 0x11, 0x12)
	sample(6, 1, deferred, 101) // its chain is lost
	sample(7, 1, deferred, 102)
	chain(8, 1, 102, 0x13)
	sample(9, 2, kernel, 0xc, deferred, 201) // it never returns to user space
	p.Add(0, &record.Exit{Time: 10, PID: 1, TID: 2})

	want := []record.Sample{
		{TID: 2, IP: 2, Period: 100, Callchain: []uint64{user, 0x21, 0x22}},
		{TID: 1, IP: 1, Period: 100, Callchain: []uint64{kernel, 0xa, user, 0x11, 0x12}},
		{TID: 1, IP: 3, Period: 100, Callchain: []uint64{kernel, 0xb, user, 0x11, 0x12}},
		{TID: 1, IP: 6, Period: 100, Callchain: []uint64{}, Truncated: true},
		{TID: 1, IP: 7, Period: 100, Callchain: []uint64{user, 0x13}},
		{TID: 2, IP: 9, Period: 100, Callchain: []uint64{kernel, 0xc}, Truncated: true},
	}
	if got, beforeExit := samplesOf(t, p); !reflect.DeepEqual(got, want) || beforeExit != len(want) {
		t.Errorf("got %+v, %d of them before the exit", got, beforeExit)
	}
	if got := mustRead(t, p.File()); !warned(got, "deferred-callers", "2 samples") {
		t.Errorf("got %+v", got.Warnings)
	}
}

func TestOffCPUSamplesWeighTheirWait(t *testing.T) {
	const end, wait = 1<<64 - 1<<32, 2_000_000_000
	chain := []uint64{record.ContextUser, 0x2000, 0x3000}
	raw := fakekernel.Buffer{}.U32(7, 8).U64(wait, 3).U64(chain...).U64(0).U32(0)
	for name, c := range map[string]struct {
		fields uint64
		sample record.Sample
	}{
		"in the sample":   {unix.PERF_SAMPLE_CALLCHAIN, record.Sample{Time: end + 1, PID: 7, TID: 8, IP: 0x2000, Period: wait, Callchain: chain}},
		"in its raw data": {unix.PERF_SAMPLE_RAW, record.Sample{Time: end, Raw: raw}},
	} {
		p := faults(2)
		p.Attrs = append(p.Attrs, sampling(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_BPF_OUTPUT, 1, unix.PERF_SAMPLE_PERIOD|c.fields))
		p.Names = append(p.Names, "offcpu-time")
		p.Add(0, &record.Exit{Time: 3, PID: 7, TID: 8})
		p.Add(1, &c.sample)

		samples, beforeExit := samplesOf(t, p)
		want := record.Sample{TID: 8, IP: 0x2000, Period: wait, Callchain: chain}
		if !reflect.DeepEqual(samples[2:], []record.Sample{want}) || beforeExit == 2 {
			t.Errorf("%s: got %+v; the process's mappings must outlast it", name, samples[2:])
		}
		if got := mustRead(t, p.File()); got.Elapsed != 1 || got.Plan.Events[1].Unit != "nanoseconds" || got.Plan.Attrs[1].Period != 0 {
			t.Errorf("%s: it lasts %v, with %+v", name, got.Elapsed, got.Plan)
		}
	}
}

func TestWhatIsUnknownGetsAWarning(t *testing.T) {
	for words, change := range map[string]func(*fakekernel.PerfData){
		"1 record of type 23":   func(p *fakekernel.PerfData) { p.Records = append(p.Records, fakekernel.Buffer{}.Record(23, 0)...) },
		"1 record of type 200":  func(p *fakekernel.PerfData) { p.Records = append(p.Records, fakekernel.Buffer{}.Record(200, 0)...) },
		"sample_type 0x2000000": func(p *fakekernel.PerfData) { p.Attrs[0].Sample_type |= 1 << 25 },
	} {
		p := faults(2)
		change(p)
		if got := mustRead(t, p.File()); got.attrs[0].samples != 2 || !warned(got, "unknown-records", words) {
			t.Errorf("%s: got %+v", words, got.Warnings)
		}
	}

	p := faults(2)
	p.Attrs, p.Names = append(p.Attrs, sampling(unix.PERF_TYPE_HARDWARE, 0, 0, 0)), append(p.Names, "cycles")
	p.Add(1, &record.Sample{Time: 3})
	if got := mustRead(t, p.File()); !warned(got, "damaged-input", "an event that has no period") {
		t.Errorf("with a sample of an event that only counts, got %+v", got.Warnings)
	}

	p = faults(0)
	p.Attrs[0].Sample_type, p.Attrs[0].Sample_regs_user = unix.PERF_SAMPLE_REGS_USER, 1
	p.Records = fakekernel.Buffer{}.U64(2|4, 0x1000, 0).Record(unix.PERF_RECORD_SAMPLE, 0)
	if _, err := readBytes(p.File()); err == nil || !strings.Contains(err.Error(), "newer than hwprof") {
		t.Errorf("with a new kind of registers, got %v", err)
	}
}

func TestSamplesWithoutPeriods(t *testing.T) {
	p := &fakekernel.PerfData{Names: []string{"cpu-clock:uX", "cycles"}, Attrs: []unix.PerfEventAttr{
		sampling(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CPU_CLOCK, 4000, 0), sampling(unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES, 4000, 0),
	}}
	for i := range p.Attrs {
		p.Attrs[i].Bits |= unix.PerfBitFreq
		p.Add(i, &record.Sample{Time: 1})
	}
	got := mustRead(t, p.File())
	if got.names() != "cpu-clock:u cycles" || got.attrs[0].period != 250_000 {
		t.Errorf("got %s and %+v; a tick at 4,000 Hz is 250,000 ns", got.names(), got.attrs)
	}
	if got.attrs[1].period != 1 || got.Plan.Events[1].Unit != "samples" || got.Plan.Notes[0].Rule != "no-period" {
		t.Errorf("got %+v and %+v; nothing says how many cycles a sample stands for", got.attrs, got.Plan)
	}
}
