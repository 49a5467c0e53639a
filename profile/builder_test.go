package profile

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func oneEvent(attr event.Attr) *Builder {
	attr.User = true
	b := NewBuilder(&event.Plan{Events: []event.Event{{Name: "E", Unit: "count", Attrs: []int{0}}}, Attrs: []event.Attr{attr}}, Options{})
	b.Add(&record.Comm{PID: 1, TID: 1, Name: "app", Exec: true})
	b.Add(&record.Mmap{PID: 1, TID: 1, Executable: true, Start: 0x1000, Len: 0x1000, Path: "/absent/app"})
	return b
}

func sampleAt(offset, period uint64) *record.Sample {
	ip := 0x1000 + offset
	return &record.Sample{PID: 1, TID: 1, Mode: record.ModeUser, IP: ip, Period: period, Callchain: []uint64{record.ContextUser, ip, 0x1800, 0x1900}}
}

func total(p *Profile) (sum int64) {
	for _, s := range p.Pprof.Sample {
		sum += s.Value[0]
	}
	return sum
}

func TestAKnownStackAllocatesNothing(t *testing.T) {
	b := oneEvent(event.Attr{Period: 100})
	samples := []*record.Sample{sampleAt(1, 100), sampleAt(2, 100), sampleAt(3, 100)}
	if n := testing.AllocsPerRun(100, func() {
		for _, s := range samples {
			b.Add(s)
		}
	}); n != 0 {
		t.Errorf("%v allocations for three samples", n)
	}
	if rows := len(b.Finish(Run{}).Pprof.Sample); rows != len(samples) {
		t.Errorf("%d rows for three stacks", rows)
	}
}

func TestAccounts(t *testing.T) {
	for name, c := range map[string]struct {
		attr      event.Attr
		count     record.Count
		throttled bool
		total     int64
		kind      CountKind
		gap       Unattributed
	}{
		"a remainder":     {count: record.Count{Value: 1042}, total: 1042, kind: Exact, gap: Unattributed{BelowSAV: 42}},
		"lost samples":    {count: record.Count{Value: 1342, Lost: 3, LostKnown: true}, total: 1342, kind: Exact, gap: Unattributed{BelowSAV: 42, Lost: 300}},
		"a low count":     {count: record.Count{Value: 900}, total: 1000, kind: Exact},
		"multiplexed":     {count: record.Count{Value: 1050, Running: 40, Wanted: 100}, total: 2625, kind: Scaled, gap: Unattributed{BelowSAV: 125}},
		"throttled":       {count: record.Count{Value: 1000}, throttled: true, total: 1000, kind: LowerBound},
		"a user's clock":  {attr: event.Attr{Clock: true}, count: record.Count{Value: 5000}, total: 5000, kind: Exact, gap: Unattributed{BelowSAV: 100, KernelTime: 3900}},
		"a clock for all": {attr: event.Attr{Clock: true, Kernel: true}, count: record.Count{Value: 1070}, total: 1070, kind: Exact, gap: Unattributed{BelowSAV: 70}},
		"a late timer":    {attr: event.Attr{Clock: true, Kernel: true}, count: record.Count{Value: 1700}, total: 1700, kind: Exact, gap: Unattributed{BelowSAV: 100, SkippedTicks: 600}},
	} {
		t.Run(name, func(t *testing.T) {
			c.attr.Period = 100
			b := oneEvent(c.attr)
			for i := range uint64(10) {
				b.Add(sampleAt(i%3, 100))
			}
			if c.throttled {
				b.Add(&record.Throttle{})
			}
			b.Add(&c.count)
			p := b.Finish(Run{})
			if e := p.Runs[0].Events[0]; total(p) != c.total || e.CountKind != c.kind || e.Unattributed != c.gap {
				t.Errorf("total %d, %s, %+v; want %d, %s, %+v", total(p), e.CountKind, e.Unattributed, c.total, c.kind, c.gap)
			}
		})
	}
}

// The kernel's own count of lost samples leaves out those that collided in the PEBS buffer.
func TestSamplesLostInHardwareAddToTheKernelsCount(t *testing.T) {
	b := oneEvent(event.Attr{Period: 100, Hardware: true})
	b.Add(sampleAt(0, 100))
	b.Add(&record.Lost{Records: 2, Samples: true, InHardware: true})
	b.Add(&record.Count{Value: 642, Running: 1, Wanted: 1, Lost: 3, LostKnown: true})
	e := b.Finish(Run{}).Runs[0].Events[0]
	if e.Lost != 5 || e.LostOutsideRing != 2 || e.Unattributed != (Unattributed{Lost: 500, BelowSAV: 42}) {
		t.Errorf("%+v", e)
	}
}

func TestKernelTimeIsNoMoreThanTheSchedulerCharged(t *testing.T) {
	const ms = 1_000_000
	b := oneEvent(event.Attr{Clock: true, Period: ms})
	for range 1000 {
		b.Add(sampleAt(0, ms))
	}
	b.Add(&record.Status{TimesKnown: true, UserTime: 1094 * ms, SystemTime: 7 * ms})
	b.Add(&record.Count{Value: 1101 * ms})
	want := Unattributed{BelowSAV: ms, KernelTime: 7 * ms, SkippedTicks: 93 * ms}
	if got := b.Finish(Run{}).Runs[0].Events[0].Unattributed; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// Each run has 1,000 ms in samples and 1 ms below the SAV, of a count of 1,101 ms.
func TestStolenTimeNeedsTheSchedulerAndTheMachineToAgree(t *testing.T) {
	const ms = 1_000_000
	for name, c := range map[string]struct {
		status          record.Status
		stolen, skipped uint64
	}{
		"all of it":              {record.Status{TimesKnown: true, UserTime: 900 * ms, SystemTime: 80 * ms, StolenTime: 500 * ms}, 100, 0},
		"some was charged":       {record.Status{TimesKnown: true, UserTime: 991 * ms, SystemTime: 80 * ms, StolenTime: 500 * ms}, 30, 70},
		"stolen from others":     {record.Status{TimesKnown: true, UserTime: 1200 * ms, StolenTime: 500 * ms}, 0, 100},
		"the machine lost less":  {record.Status{TimesKnown: true, UserTime: 950 * ms, StolenTime: 10 * ms}, 10, 90},
		"a child not waited for": {record.Status{TimesKnown: true, UserTime: 200 * ms, StolenTime: 500 * ms}, 0, 100},
		"no times":               {record.Status{StolenTime: 500 * ms}, 0, 100},
	} {
		b := oneEvent(event.Attr{Clock: true, Kernel: true, Period: ms})
		for range 1000 {
			b.Add(sampleAt(0, ms))
		}
		b.Add(&c.status)
		b.Add(&record.Count{Value: 1101 * ms})
		want := Unattributed{BelowSAV: ms, StolenTime: c.stolen * ms, SkippedTicks: c.skipped * ms}
		if got := b.Finish(Run{}).Runs[0].Events[0].Unattributed; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAnEventThatNeverRanHasNoCount(t *testing.T) {
	b := oneEvent(event.Attr{Period: 100, Hardware: true})
	b.Add(&record.Count{Wanted: 1000})
	if e := b.Finish(Run{}).Runs[0].Events[0]; !e.NeverRan || e.Counted != nil {
		t.Errorf("%+v", e)
	}
}

func TestScaledRowsAddUpToTheScaledCount(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		sav, percent := rapid.Uint64Range(1, 1e7).Draw(t, "sav"), rapid.Uint64Range(1, 99).Draw(t, "percent")
		b, count := oneEvent(event.Attr{Period: sav}), rapid.Uint64Range(1, sav).Draw(t, "remainder")
		for _, offset := range rapid.SliceOf(rapid.Uint64Range(0, 50)).Draw(t, "offsets") {
			b.Add(sampleAt(offset, sav))
			count += sav
		}
		b.Add(&record.Count{Value: count, Running: percent, Wanted: 100})
		if got, want := total(b.Finish(Run{})), float64(count)*100/float64(percent); math.Abs(float64(got)-want) > 0.5001 {
			t.Fatalf("total %d, want %v", got, want)
		}
	})
}

func TestCutsAddUpToTheWhole(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const sav = 100
		b := oneEvent(event.Attr{Period: sav})
		var count, delivered uint64
		var sum int64
		for _, events := range rapid.SliceOf(rapid.Uint64Range(0, 3*sav)).Draw(t, "periods") {
			count += events
			pending := rapid.Uint64Range(0, count/sav-delivered).Draw(t, "pending")
			for ; delivered+pending < count/sav; delivered++ {
				b.Add(sampleAt(0, sav))
			}
			b.Add(&record.Count{Value: events, Pending: pending})
			sum += total(b.Cut(Run{})())
		}
		for ; delivered < count/sav; delivered++ {
			b.Add(sampleAt(0, sav))
		}
		if sum += total(b.Finish(Run{})); sum != int64(count) {
			t.Fatalf("the profiles add up to %d of %d", sum, count)
		}
	})
}
